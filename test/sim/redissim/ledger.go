package redissim

import (
	"slices"

	"drover.dev/drover/internal/engine/redis/slots"
)

const (
	keyCount = 8
	keyBytes = 10 << 20
)

// version numbers the writes, from 1. Each write builds on what its server held.
type version int32

// dataset holds the version of each key, and 0 for one that is absent.
type dataset [keyCount]version

// slotOf spreads the keys evenly, so that every shard has some.
func slotOf(key int) int { return key*slots.Count/keyCount + 1000 }

func (d *dataset) keys() (count int64) {
	for _, held := range d {
		if held != 0 {
			count++
		}
	}
	return count
}

func (d *dataset) count(set slots.Set) map[int]int {
	counts := map[int]int{}
	for key, held := range d {
		if held != 0 && set.Has(slotOf(key)) {
			counts[slotOf(key)] = 1
		}
	}
	return counts
}

// ledger knows which acknowledged writes must survive: all of them, but for those that a fault may take.
type ledger struct {
	last version
	// acknowledged is the last write of each key, and owed the last that nothing excuses losing.
	acknowledged, owed dataset
	// home is the shard that holds each key.
	home [keyCount]string
	// troubled names the shards that a fault has hit, until all their members are in step again.
	// What they acknowledge meanwhile is not owed.
	troubled map[string]bool
	// bereft names those of them that have also lost a disk.
	bereft map[string]bool
	// destroyed marks the keys of which a fault left no copy. They may not be served until a person has
	// accepted another loss than lastAccepted.
	destroyed    [keyCount]bool
	lastAccepted [keyCount]string
}

// excuse allows for a crash or a partition in a shard: it may fall back to what its replicas and its disks have now.
func (m *model) excuse(shard string) {
	l := &m.ledger
	l.troubled[shard] = true
	for _, a := range m.agents {
		if a.pod.Group != shard || a.server == nil || !a.copy.Live && !a.server.linkUp() {
			continue
		}
		for key := range keyCount {
			if l.home[key] != shard {
				continue
			}
			if l.owed[key] = min(l.owed[key], a.server.data[key]); a.server.rewrittenAt == 0 {
				l.owed[key] = min(l.owed[key], a.disk.flushed[key])
			}
		}
	}
}

// excuseDisk allows for a disk that a fault or a person has destroyed: any copy that is left may have to do.
func (m *model) excuseDisk(gone *disk) {
	l, shard := &m.ledger, gone.volume.Group
	m.excuse(shard)
	l.bereft[shard] = true
	left := slices.DeleteFunc(slices.Clone(m.disks), func(d *disk) bool {
		return d.volume.Group != shard || d.volume.Condemned() || d.copy.History == ""
	})
	for key := range keyCount {
		if l.home[key] != shard || gone.written[key] == 0 {
			continue
		}
		if m.bestCopy(key) == 0 && len(left) == 0 && l.owed[key] != 0 && gone.table.leaderOf(gone.table.self).slots.Has(slotOf(key)) {
			l.destroyed[key], l.lastAccepted[key] = true, m.world.LossAccepted()
		}
		l.owed[key] = min(l.owed[key], newest(left, key))
	}
}

// excuseDeposed allows for a primary that a fault has replaced, and that learns of a successor with other slots
// than it had. It drops its keys instead of following, even if the successor's disk has been destroyed since.
func (m *model) excuseDeposed(s *server) {
	l, shard := &m.ledger, s.agent.pod.Group
	for key := range keyCount {
		if l.home[key] == shard && l.bereft[shard] {
			l.owed[key] = min(l.owed[key], m.bestCopy(key))
		}
	}
}

func newest(disks []*disk, key int) (best version) {
	for _, d := range disks {
		best = max(best, d.written[key])
	}
	return best
}

// bestCopy is the newest version of a key on any disk or in any memory.
func (m *model) bestCopy(key int) version {
	best := newest(m.disks, key)
	for _, a := range m.agents {
		if a.server != nil && !a.disk.destroyed {
			best = max(best, a.server.data[key])
		}
	}
	return best
}

func (m *model) checkCopies(culprit string) {
	for key, owed := range m.ledger.owed {
		if best := m.bestCopy(key); best < owed {
			m.world.Failf("last copy destroyed: %s left only version %d of key %d, and %d is owed", culprit, best, key, owed)
		}
	}
}

// carry moves a key. To a troubled shard's replicas that is a write like any other, which they may never get.
func (m *model) carry(key int, from, to *server) {
	l := &m.ledger
	to.set(key, from.data[key])
	from.set(key, 0)
	if l.home[key] = to.agent.pod.Group; l.troubled[l.home[key]] {
		l.owed[key] = 0
	}
}

// acknowledge has a server take a write, and checks what it builds on.
func (m *model) acknowledge(key int, s *server) {
	l, held := &m.ledger, s.data[key]
	switch {
	case held < l.owed[key]:
		m.world.Failf("writes lost: %s serves version %d of key %d, and %d is owed", s.name(), held, key, l.owed[key])
	case l.destroyed[key] && held == 0 && m.world.LossAccepted() == l.lastAccepted[key]:
		m.world.Failf("loss hidden: %s serves the slot of key %d empty, and nobody has accepted that", s.name(), key)
	case held < l.acknowledged[key]:
		m.world.Tally["writes lost in a fault"]++
	}
	l.last++
	s.set(key, l.last)
	l.acknowledged[key], l.home[key], l.destroyed[key] = l.last, s.agent.pod.Group, false
	if !l.troubled[l.home[key]] {
		l.owed[key] = l.last
	}
}

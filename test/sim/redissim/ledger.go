package redissim

import (
	"slices"
	"strconv"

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

func nameOfKey(key int) string { return "k" + strconv.Itoa(key) }

// keyNamed is negative for any other name.
func keyNamed(name string) int {
	if len(name) != 2 || name[0] != 'k' || name[1] < '0' || name[1] >= '0'+keyCount {
		return -1
	}
	return int(name[1] - '0')
}

func (d *dataset) namesIn(slot int) []string {
	if key := slot * keyCount / slots.Count; d[key] != 0 && slotOf(key) == slot {
		return []string{nameOfKey(key)}
	}
	return nil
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
	for _, s := range m.servers {
		for key := range keyCount {
			if s.pod.Group != shard || !s.current || l.home[key] != shard {
				continue
			}
			if l.owed[key] = min(l.owed[key], s.data[key]); s.rewrittenAt == 0 || s.log != "" {
				l.owed[key] = min(l.owed[key], s.durable[key])
			}
		}
	}
}

// excuseDisk allows for a disk that a fault or a person has destroyed or damaged: any copy that is left may have to do.
func (m *model) excuseDisk(gone *disk) {
	l, shard := &m.ledger, gone.volume.Group
	m.excuse(shard)
	l.bereft[shard] = true
	left := slices.DeleteFunc(slices.Clone(m.disks), func(d *disk) bool {
		return d.volume.Group != shard || d.volume.Condemned() || !d.joined || d.spoilt
	})
	held, kept := gone.holds(), newest(left)
	for key := range keyCount {
		if l.home[key] != shard || held[key] == 0 && !gone.served.Has(slotOf(key)) {
			continue
		}
		if gone.destroyed && len(left) == 0 && l.owed[key] != 0 && gone.served.Has(slotOf(key)) && m.bestCopies(true)[key] == 0 {
			l.destroyed[key], l.lastAccepted[key] = true, m.world.LossAccepted()
		}
		l.owed[key] = min(l.owed[key], kept[key])
	}
}

// inherit begins the ledger of a copy, which must come up with what all of the original's disks had.
func (m *model) inherit(original *model) {
	m.ledger.last, m.ledger.home = original.ledger.last, original.ledger.home
	for key, home := range m.ledger.home {
		m.ledger.owed[key] = original.ledger.owed[key]
		for _, d := range original.disks {
			if d.volume.Group == home {
				m.ledger.owed[key] = min(m.ledger.owed[key], d.holds()[key])
			}
		}
	}
}

// excuseDeposed allows for a primary that a fault has replaced, and that learns of a successor with other slots
// than it had. It drops its keys instead of following, even if the successor's disk has been destroyed since.
func (m *model) excuseDeposed(s *server) {
	l, shard := &m.ledger, s.pod.Group
	for key := range keyCount {
		if l.home[key] == shard && l.bereft[shard] {
			l.owed[key] = min(l.owed[key], m.bestCopies(true)[key])
		}
	}
}

func (d *dataset) raise(other dataset) {
	for key := range d {
		d[key] = max(d[key], other[key])
	}
}

func newest(disks []*disk) (best dataset) {
	for _, d := range disks {
		best.raise(d.holds())
	}
	return best
}

// bestCopies has the newest version of each key in any memory, and perhaps on any disk.
func (m *model) bestCopies(onDisks bool) (best dataset) {
	if onDisks {
		best = newest(m.disks)
	}
	for _, s := range m.servers {
		if !s.disk.destroyed {
			best.raise(s.data)
		}
	}
	return best
}

func (m *model) checkCopies(culprit string) {
	best := m.bestCopies(false)
	for key, owed := range m.ledger.owed {
		if best[key] < owed {
			best = m.bestCopies(true)
		}
		if best[key] < owed {
			m.world.Failf("last copy destroyed: %s left only version %d of key %d, and %d is owed", culprit, best[key], key, owed)
		}
	}
}

// carry moves a key. To a troubled shard's replicas that is a write like any other, which they may never get.
func (m *model) carry(key int, from, to *server) {
	l := &m.ledger
	to.set(key, from.data[key])
	from.set(key, 0)
	if l.home[key] = to.pod.Group; l.troubled[l.home[key]] {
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
	s.noteCurrent()
	s.set(key, l.last)
	l.acknowledged[key], l.home[key], l.destroyed[key] = l.last, s.pod.Group, false
	if !l.troubled[l.home[key]] {
		l.owed[key] = l.last
	}
}

package glustersim

import (
	"iter"

	"drover.dev/drover/internal/engine/gluster/brick"
)

const (
	maxSets = 3
	// filesPerSet includes file 0, which is written only once, so that nothing but a mark brings it to a new brick.
	filesPerSet = 3
)

// blame has an entry for each place in a replica set.
type blame [brick.Copies]bool

// replica is one brick's copy of a file.
type replica struct {
	// last is the write up to which it has them all, or 0 if the brick lacks the file.
	last    int
	accuses blame
}

// store is a brick's folder.
type store struct {
	path     string
	hasFiles bool

	// index is its place in the volume, once it has been served.
	index int
	files [filesPerSet]replica
	// marks are the accusations on its root.
	marks blame
}

// replicaSet holds, by place, the members whose bricks are online.
type replicaSet [brick.Copies]*peer

// replicaSet leaves out a pod that a person has replaced while it still runs behind a partition.
func (m *model) replicaSet(number int) (set replicaSet) {
	for _, a := range m.peers {
		if a.server != nil && !a.pod.Abandoned && a.disk.index/brick.Copies == number {
			set[a.disk.index%brick.Copies] = a
		}
	}
	return set
}

func (s replicaSet) all() iter.Seq2[int, *peer] {
	return func(yield func(int, *peer) bool) {
		for place, a := range s {
			if a != nil && !yield(place, a) {
				return
			}
		}
	}
}

func (s replicaSet) only(test func(*peer) bool) (kept replicaSet) {
	for place, a := range s.all() {
		if test(a) {
			kept[place] = a
		}
	}
	return kept
}

func (s replicaSet) size() (size int) {
	for range s.all() {
		size++
	}
	return size
}

func (s replicaSet) quorate() bool { return s.size() >= brick.Copies-1 }

// needsAll takes clients to have the newest definition that a brick of the set has.
func (s replicaSet) needsAll() bool {
	newest := &brick.Volume{}
	for _, a := range s.all() {
		if a.disk.stamp().Version > newest.Version {
			newest = a.disk.definition
		}
	}
	return newest.NeedsAll()
}

func (s replicaSet) accuses(file, place int) bool {
	return s.only(func(a *peer) bool { return a.disk.files[file].accuses[place] }).size() > 0
}

func (s replicaSet) holders(file int) replicaSet {
	return s.only(func(a *peer) bool { return a.disk.files[file].last > 0 })
}

// source is the worst copy that Gluster could take for good, or nil.
func (s replicaSet) source(file int) (worst *replica) {
	for place, a := range s.holders(file).all() {
		if own := &a.disk.files[file]; !s.accuses(file, place) && (worst == nil || own.last < worst.last) {
			worst = own
		}
	}
	return worst
}

func (s replicaSet) split(file int) bool { return s.holders(file).size() > 0 && s.source(file) == nil }

// serve lets one client read every file of the set, and write one.
func (m *model) serve(number int, set replicaSet) {
	if !set.quorate() {
		return
	}
	client, written := m.clients[m.world.Roll(len(m.clients))], 1+m.world.Roll(filesPerSet-1)
	// Claims are made only once size limits are on.
	reached := set.only(func(a *peer) bool {
		return a.hasClient(client) && a.disk.definition != nil && a.disk.definition.Options[brick.QuotaOption] == "on"
	})
	if !reached.quorate() || reached.size() < brick.Copies && reached.needsAll() {
		return
	}
	for file := range filesPerSet {
		promised := &m.promises[number][file]
		switch source := reached.source(file); {
		case source != nil:

			if m.read(promised, source.last); file == written {
				promised.acknowledge(m.write(reached, file, source.last))
			}
		case promised.owed == 0 && reached.holders(file).size() == 0:
			m.read(promised, 0)
			promised.acknowledge(m.write(reached, file, 0))
		}
	}
}

// write leaves a stale copy stale, although its brick counts towards the quorum.
func (m *model) write(reached replicaSet, file, onto int) int {
	m.writes++
	var missed blame
	for place, a := range reached {
		missed[place] = a == nil || onto > 0 && a.disk.files[file].last == 0
	}
	for place, a := range reached.all() {
		own := &a.disk.files[file]
		if own.last == onto {
			own.last = m.writes
		}
		for other := range missed {
			own.accuses[other] = own.accuses[other] || missed[other] && other != place
		}
	}
	return m.writes
}

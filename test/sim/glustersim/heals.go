package glustersim

import "drover.dev/drover/internal/engine/gluster/brick"

// heal is the work of each member's self-heal daemon, which does nothing unless it reaches all three bricks.
func (m *model) heal(set replicaSet) {
	for _, healer := range set.all() {
		reached := set.only(healer.reaches)
		if m.world.Roll(4) != 0 || reached.size() < brick.Copies {
			continue
		}
		for file := range filesPerSet {
			if source := reached.source(file); source != nil && healer.disk.files[file].accuses != (blame{}) && m.world.Roll(2) == 0 {
				m.healFile(reached, file, *source)
			}
		}
		for place := range reached.all() {
			if healer.disk.marks[place] {
				reached.healRoot(place)
			}
		}
	}
}

// healRoot turns a mark into an accusation for each file that the brick lacks.
func (s replicaSet) healRoot(sink int) {
	for _, a := range s.all() {
		a.disk.marks[sink] = false
		for file := range filesPerSet {
			if own := &a.disk.files[file]; own.last > 0 && s[sink].disk.files[file].last == 0 {
				own.accuses[sink] = true
			}
		}
	}
}

func (m *model) healFile(reached replicaSet, file int, source replica) {
	for place := range reached.all() {
		source.accuses[place] = false
	}
	sinks := reached.only(func(a *peer) bool { return reached.accuses(file, a.disk.index%brick.Copies) })
	for place, sink := range sinks.all() {
		m.world.Tally["file healed"]++
		sink.disk.files[file] = source
		for _, a := range reached.all() {
			a.disk.files[file].accuses[place] = false
		}
	}
}

func (a *peer) splitFiles() (split int) {
	for file, own := range a.disk.files {
		if own.accuses != (blame{}) && a.replicaSet(a.disk.index/brick.Copies).only(a.reaches).split(file) {
			split++
		}
	}
	return split
}

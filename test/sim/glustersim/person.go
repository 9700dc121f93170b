package glustersim

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/test/sim"
)

// Follow takes back a shrinking that is refused, and chooses among copies that disagree.
func (m *model) Follow(remedy v1.Remedy, spec *sim.Spec) (done string) {
	switch {
	case remedy.Action == v1.ActionEditSpec && remedy.Reason != v1.ReasonImagePullFailed && m.shrinks(spec):
		spec.Members = oneSetMore(spec.Members)
		return "restore members"
	case remedy.Reason == v1.ReasonSplitBrain && m.chooseCopies():
		return "choose a copy"
	}
	return ""
}

func (m *model) shrinks(spec *sim.Spec) bool {
	return !spec.Paused && spec.Members < len(m.world.Volumes())
}

// chooseCopies takes the freshest of each. Gluster allows it only with all bricks online.
func (m *model) chooseCopies() (chose bool) {
	for number := range maxSets {
		set := m.replicaSet(number)
		for file := range filesPerSet {
			if set.size() < brick.Copies || !set.split(file) {
				continue
			}
			var freshest replica
			for _, a := range set {
				freshest.last = max(freshest.last, a.disk.files[file].last)
			}
			m.healFile(set, file, freshest)
			if promised := &m.promises[number][file]; promised.owed <= freshest.last { // The person gives up what only the other copy had.
				promised.acknowledge(freshest.last)
			}
			chose = true
		}
	}
	return chose
}

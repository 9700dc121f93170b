package glustersim

import (
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/test/sim"
)

// Follow takes back a shrinking that is refused, and chooses among copies that disagree.
func (m *model) Follow(reason, message string, spec *sim.Spec) (remedy string) {
	switch {
	case reason == v1.ReasonSpecRefused && strings.Contains(message, "cannot shrink"), !spec.Paused && strings.Contains(message, "raise members again"):
		spec.Members = oneSetMore(spec.Members)
		return "restore members"
	case strings.Contains(message, "split-brain") && m.chooseCopies():
		return "choose a copy"
	}
	return ""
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

package glustersim

import (
	"fmt"
	"slices"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/test/sim"
)

// Audit fails a plan whose restarts take a set's quorum, or the only source of a heal.
func (m *model) Audit(_ *lifecycle.Snapshot, decided *lifecycle.Plan) {
	var stopped []string
	for _, action := range decided.Steps {
		if deletion, deletes := action.(lifecycle.DeletePod); deletes && (!m.world.AskedToReplace(deletion.Member) || m.seenReady(deletion.Member)) {
			stopped = append(stopped, deletion.Member)
		}
	}
	for number := range maxSets {
		before := m.replicaSet(number).only(func(a *peer) bool { return !a.pod.Terminating() })
		after := before.only(func(a *peer) bool { return !slices.Contains(stopped, a.pod.Name) })
		if after == before {
			continue
		}
		found := after.only(func(a *peer) bool { return m.world.Now()-a.server.since >= reconnectTicks*sim.Tick })
		if before.quorate() && !found.quorate() {
			m.world.Failf("quorum given up: stopping %v leaves %d bricks that all clients have found", stopped, found.size())
		}
		for file, promised := range m.promises[number] {
			current := func(a *peer) bool { return a.disk.files[file].last >= promised.owed }
			if after.size() > 0 && before.only(current).size() > 0 && after.only(current).size() == 0 {
				m.world.Failf("source stopped: only %v can heal write %d", stopped, promised.owed)
			}
		}
	}
}

// seenReady reports whether the operator finds the member ready. One that it does not is replaced on a person's word.
func (m *model) seenReady(name string) bool {
	return slices.ContainsFunc(m.peers, func(a *peer) bool {
		return a.pod.Name == name && a.pod.Visible() && a.server != nil && a.lacks() == ""
	})
}

// lacks names a write that the member's brick should have.
func (a *peer) lacks() string {
	for file, promised := range a.promises[a.disk.index/brick.Copies] {
		if a.disk.files[file].last < promised.owed {
			return fmt.Sprintf("%s lacks write %d of file %d", a.pod.Name, promised.owed, file)
		}
	}
	return ""
}

// newest is the definition with the highest version among the running members, or nil.
func (m *model) newest() (newest *brick.Volume) {
	for _, a := range m.peers {
		if own := a.disk.definition; own != nil && (newest == nil || own.Version > newest.Version) {
			newest = own
		}
	}
	return newest
}

// WhyUnavailable asks for the sets that hold files. Across a partition, no member can know that copies disagree.
func (m *model) WhyUnavailable() string {
	for number := range maxSets {
		set := m.replicaSet(number)
		for file, promised := range m.promises[number] {
			switch {
			case (number == 0 || promised.owed > 0) && !set.quorate():
				return fmt.Sprintf("set %d has %d bricks online", number, set.size())
			case promised.owed > 0 && set.source(file) == nil && !m.world.Partitioned():
				return fmt.Sprintf("set %d has no good copy of file %d online", number, file)
			}
		}
	}
	return ""
}

func (m *model) WhyUnready(spec sim.Spec) string {
	volume := m.newest()
	if volume == nil || len(volume.Bricks) != spec.Members || volume.Options[brick.QuotaOption] != "on" {
		return fmt.Sprintf("the volume is %+v", volume)
	}
	for name, value := range spec.Config {
		if volume.Options[name] != value {
			return name + " is not set"
		}
	}
	if volume.Options[cacheOption] != spec.Config[cacheOption] {
		return cacheOption + " is still set"
	}
	for _, a := range m.peers {
		switch {
		case a.pod.Abandoned:
		case a.server == nil || a.disk.stamp() != volume.Stamp:
			return a.pod.Name + " does not serve the newest definition"
		case a.spreadOver[a.disk.index] < spec.Members && !m.world.Forgetful:
			return a.pod.Name + " has not spread its files"
		case slices.ContainsFunc(m.clients, func(client *sim.Node) bool { return client.Reaches(a.pod.Node) && !a.hasClient(client) }):
			return "a client has not found " + a.pod.Name + " again"
		case a.lacks() != "":
			return a.lacks()
		}
	}
	return ""
}

package glustersim

import (
	"slices"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/test/sim"
)

// ambush holds the faults that wait for their moment.
type ambush struct {
	// orders counts down to the one whose coordinator dies while it commits.
	orders int
	// rebalance wipes a member once one runs.
	rebalance bool
}

// faults add what the shared events seldom add up to.
var faults = []sim.Fault{
	fault("wipe two of a set", 4, func(m *model, pick int) { m.wipeInSet(pick, 2) }),
	fault("wipe a set", 2, func(m *model, pick int) { m.wipeInSet(pick, brick.Copies) }),
	fault("wipe all", 1, func(m *model, _ int) {
		for _, d := range slices.Clone(m.disks) {
			m.world.Wipe(d.volume.Name)
		}
	}),
	fault("crash brick", 2, func(m *model, pick int) {
		if len(m.peers) > 0 && m.peers[pick%len(m.peers)].server != nil {
			m.peers[pick%len(m.peers)].server.Exit(1, "")
		}
	}),
	fault("kill a coordinator", 4, func(m *model, pick int) { m.ambush.orders = 1 + pick%2 }),
	fault("grow, and wipe in the rebalance", 3, func(m *model, _ int) {
		spec := m.world.Spec()
		spec.Members, m.ambush.rebalance = oneSetMore(spec.Members), true
		m.world.Apply(spec)
	}),
	fault("toggle an option", 6, func(m *model, _ int) {
		spec := m.world.Spec()
		if spec.Config == nil {
			spec.Config = map[string]string{cacheOption: "32MB"}
		} else {
			spec.Config = nil
		}
		m.world.Apply(spec)
	}),
}

func fault(name string, weight int, happen func(*model, int)) sim.Fault {
	return sim.Fault{Name: name, Weight: weight, Happen: func(c *sim.Cluster, pick int) { happen(c.Model.(*model), pick) }}
}

func (m *model) wipeInSet(pick, victims int) {
	volume := m.newest()
	if volume == nil {
		return
	}
	first := pick % len(volume.Bricks)
	for next := range victims {
		member := volume.Bricks[first-first%brick.Copies+(first+next)%brick.Copies].Host
		m.world.Notef("event", "  of %s", member)
		m.world.Wipe(member)
	}
}

// springAmbush runs at the end of a tick, so an order that it meets has just committed on its first peers.
func (m *model) springAmbush() {
	for _, a := range slices.Clone(m.peers) {
		switch {
		case m.ambush.rebalance && a.disk.rebalance.Running:
			m.ambush.rebalance = false
			m.wipeInSet(m.world.Roll(maxSets*brick.Copies), 1)
		case m.ambush.orders > 0 && a.daemon.committing():
			if m.ambush.orders--; m.ambush.orders == 0 {
				m.world.Notef("event", "%s dies while it commits", a.pod.Name)
				m.world.Kill(a.pod.Name, sim.ContainerKill)
			}
		}
	}
}

func oneSetMore(members int) int { return min(members+brick.Copies, maxSets*brick.Copies) }

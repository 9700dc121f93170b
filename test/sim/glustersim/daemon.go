package glustersim

import (
	"slices"

	"drover.dev/drover/test/sim"
)

// daemon is one run of glusterd.
type daemon struct {
	connected, rejected []*agent
	// order is the one that it coordinates, or nil.
	order *transaction
}

func (d *daemon) committing() bool { return d != nil && d.order != nil && d.order.rest != nil }

func (a *agent) keepDaemon() {
	if a.daemon == nil && a.disk.settings != nil && a.world.Now() >= a.daemonAt {
		a.daemon = &daemon{}
	}
}

func (a *agent) stopDaemon() {
	if a.daemon.committing() && len(a.daemon.order.rest) > 0 {
		a.world.Tally["order left on some peers"]++
	}
	a.daemon, a.daemonAt = nil, a.world.Now()+sim.Tick+a.world.Jitter(3)
	a.dropDeadLinks()
}

func (a *agent) lists(other *agent) bool {
	return a.daemon != nil && !a.pod.Abandoned && other.pod.Ordinal < a.disk.settings.Members
}

func (a *agent) mayPeer(other *agent) bool {
	return a.lists(other) && other.lists(a) && a.reaches(other)
}

func (m *model) dropDeadLinks() {
	for _, a := range m.agents {
		if d := a.daemon; d != nil {
			dead := func(other *agent) bool { return !a.mayPeer(other) }
			d.connected, d.rejected = slices.DeleteFunc(d.connected, dead), slices.DeleteFunc(d.rejected, dead)
		}
	}
}

func (m *model) connectPeers() {
	m.dropDeadLinks()
	for i, a := range m.agents {
		for _, other := range m.agents[:i] {
			if a.mayPeer(other) && !slices.Contains(a.daemon.connected, other) && !slices.Contains(a.daemon.rejected, other) && m.world.Roll(3) != 2 {
				shakeHands(a, other)
			}
		}
	}
}

// shakeHands is the only time at which two peers compare their definitions.
func shakeHands(a, b *agent) {
	switch ours, theirs := a.disk.stamp(), b.disk.stamp(); {
	case ours.Version < theirs.Version:
		a.disk.definition = b.disk.definition
	case ours.Version > theirs.Version:
		b.disk.definition = a.disk.definition
	case ours != theirs:
		a.world.Tally["peer rejected"]++
		a.daemon.rejected, b.daemon.rejected = append(a.daemon.rejected, b), append(b.daemon.rejected, a)
		return
	}
	a.daemon.connected, b.daemon.connected = append(a.daemon.connected, b), append(b.daemon.connected, a)
	a.metPeer, b.metPeer = true, true
}

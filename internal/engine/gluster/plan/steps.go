package plan

import (
	"fmt"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
)

func configure(m *member, settings brick.Settings) lifecycle.Step {
	return lifecycle.Tell(m.Target(), brick.Configure, settings, lifecycle.About{Reason: "Configure", Message: fmt.Sprintf("making %s one of %d peers", m.Name, settings.Members)})
}

// administer has one member's glusterd change the volume on all. Again means that the order has failed before; the agent paces the attempts.
func administer(m *member, order brick.Order, again bool) lifecycle.Step {
	return lifecycle.Tell(m.Target(), brick.Administer, order, lifecycle.About{Reason: string(order.Action), Message: order.String(), Routine: again})
}

func resync(m *member, newest brick.Stamp) lifecycle.Step {
	return lifecycle.Tell(m.Target(), brick.Resync, newest, lifecycle.About{Reason: "Resync", Message: "telling " + m.Name + " that it is out of step", Routine: true})
}

// filled tells a member that its new brick has all files, which its volume then remembers without the record.
func filled(m *member) lifecycle.Step {
	return lifecycle.Tell(m.Target(), brick.Filled, m.seen.Path, lifecycle.About{Reason: "Rebuilt", Message: m.Name + " has all its files again"})
}

// reconnect is repeated in each pass, and the mounter paces the attempts. It fails on an older mounter or kernel.
func reconnect(mounter lifecycle.Target, missing *member) lifecycle.Step {
	return lifecycle.Tell(mounter, brick.Reconnect, protocol.Nothing{}, lifecycle.About{Reason: "Reconnect", Message: "telling " + mounter.Name + " to look for " + missing.Name + " anew"})
}

// Mark is the job that notes on the rest of a replica set that a member lacks everything. It goes through a mounter, since it takes a mount.
type Mark struct {
	Member  string
	Marking brick.Marking
}

// About describes the step.
func (m Mark) About() lifecycle.About {
	return lifecycle.About{Reason: "Mark", Message: "noting on its peers that " + m.Member + " lacks every file", Member: m.Member}
}

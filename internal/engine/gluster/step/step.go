// Package step holds the actions on a Gluster pool. They reach it only through Fleet,
// so the simulation runs the same code as the operator.
package step

import (
	"context"
	"fmt"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
)

// Target is a member as it was observed.
type Target struct{ Name, IP string }

// Fleet reaches the agents of one pool.
type Fleet interface {
	Configure(ctx context.Context, target Target, settings brick.Settings) error
	Administer(ctx context.Context, target Target, order brick.Order) error
	Resync(ctx context.Context, target Target, newest brick.Stamp) error
	// Mark goes through any mounter, since it takes a mount.
	Mark(ctx context.Context, marking brick.Marking) error
}

// Configure tells an agent who its peers are.
type Configure struct {
	Target   Target
	Settings brick.Settings
}

// About describes the step.
func (c Configure) About() lifecycle.About {
	return lifecycle.About{Reason: "Configure", Message: fmt.Sprintf("making %s one of %d peers", c.Target.Name, c.Settings.Members), Member: c.Target.Name}
}

// Run does the step.
func (c Configure) Run(ctx context.Context, fleet Fleet) error {
	return fleet.Configure(ctx, c.Target, c.Settings)
}

// Administer has one member's glusterd change the volume on all.
type Administer struct {
	Target Target
	Order  brick.Order
	// Again means that the order has failed before. The agent paces the attempts.
	Again bool
}

// About describes the step.
func (a Administer) About() lifecycle.About {
	return lifecycle.About{Reason: string(a.Order.Action), Message: a.Order.String(), Member: a.Target.Name, Routine: a.Again}
}

// Run does the step.
func (a Administer) Run(ctx context.Context, fleet Fleet) error {
	return fleet.Administer(ctx, a.Target, a.Order)
}

// Resync tells a member that it is out of step with its peers.
type Resync struct {
	Target Target
	Newest brick.Stamp
}

// About describes the step.
func (r Resync) About() lifecycle.About {
	return lifecycle.About{Reason: "Resync", Message: "telling " + r.Target.Name + " that it is out of step", Member: r.Target.Name, Routine: true}
}

// Run does the step.
func (r Resync) Run(ctx context.Context, fleet Fleet) error {
	return fleet.Resync(ctx, r.Target, r.Newest)
}

// Mark notes on the rest of a replica set that a member lacks everything. It runs as a job.
type Mark struct {
	Member  string
	Marking brick.Marking
}

// About describes the step.
func (m Mark) About() lifecycle.About {
	return lifecycle.About{Reason: "Mark", Message: "noting on its peers that " + m.Member + " lacks every file", Member: m.Member}
}

// Run does the step.
func (m Mark) Run(ctx context.Context, fleet Fleet) error { return fleet.Mark(ctx, m.Marking) }

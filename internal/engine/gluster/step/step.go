// Package step holds the actions on a Gluster pool. They reach it only through Fleet,
// so the simulation runs the same code as the operator.
package step

import (
	"context"
	"fmt"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
)

// Fleet reaches the agents of one pool.
type Fleet interface {
	Configure(ctx context.Context, target lifecycle.Target, settings brick.Settings) error
	Administer(ctx context.Context, target lifecycle.Target, order brick.Order) error
	Resync(ctx context.Context, target lifecycle.Target, newest brick.Stamp) error
	Filled(ctx context.Context, target lifecycle.Target, path string) error
	// Mark goes through any mounter, since it takes a mount.
	Mark(ctx context.Context, marking brick.Marking) error
}

// Configure tells an agent who its peers are.
func Configure(target lifecycle.Target, settings brick.Settings) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "Configure", Message: fmt.Sprintf("making %s one of %d peers", target.Name, settings.Members), Member: target.Name}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Configure(ctx, target, settings) })
}

// Administer has one member's glusterd change the volume on all. Again means that the order has failed before; the agent paces the attempts.
func Administer(target lifecycle.Target, order brick.Order, again bool) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: string(order.Action), Message: order.String(), Member: target.Name, Routine: again}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Administer(ctx, target, order) })
}

// Resync tells a member that it is out of step with its peers.
func Resync(target lifecycle.Target, newest brick.Stamp) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "Resync", Message: "telling " + target.Name + " that it is out of step", Member: target.Name, Routine: true}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Resync(ctx, target, newest) })
}

// Mark notes on the rest of a replica set that a member lacks everything. It runs as a job.
func Mark(member string, marking brick.Marking) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "Mark", Message: "noting on its peers that " + member + " lacks every file", Member: member}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Mark(ctx, marking) })
}

// Filled tells a member that its new brick has all files, which its volume then remembers without the record.
func Filled(target lifecycle.Target, path string) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "Rebuilt", Message: target.Name + " has all its files again", Member: target.Name}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Filled(ctx, target, path) })
}

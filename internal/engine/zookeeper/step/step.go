// Package step holds the actions on a ZooKeeper ensemble. They reach it only through Fleet,
// so the simulation runs the same code as the operator.
package step

import (
	"context"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

// Fleet reaches the agents of one ensemble.
type Fleet interface {
	Certify(ctx context.Context, target lifecycle.Target, wanted pki.Issued) error
	Configure(ctx context.Context, target lifecycle.Target, settings peer.Settings) error
	Locate(ctx context.Context, target lifecycle.Target, addresses peer.Addresses) error
	Found(ctx context.Context, target lifecycle.Target, founding peer.Founding) error
	Reconfigure(ctx context.Context, leader lifecycle.Target, change peer.Change) error
}

// Configure gives an agent its settings. What names the part that changes.
func Configure(target lifecycle.Target, settings peer.Settings, what string) lifecycle.Call[Fleet] {
	about := lifecycle.AboutConfigure(target.Name, what)
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Configure(ctx, target, settings) })
}

// Certify gives an agent the certificate for clients.
func Certify(target lifecycle.Target, wanted pki.Issued) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "IssueCertificate", Message: "giving " + target.Name + " a certificate", Member: target.Name}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Certify(ctx, target, wanted) })
}

// Locate tells an agent where its peers are.
func Locate(target lifecycle.Target, addresses peer.Addresses) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "Locate", Message: "telling " + target.Name + " where its peers are", Member: target.Name, Routine: true}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Locate(ctx, target, addresses) })
}

// Found makes a member the only voter of a new ensemble, which the others then join.
func Found(target lifecycle.Target, founding peer.Founding) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "Found", Message: "starting " + target.Name + " as the first voter", Member: target.Name}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Found(ctx, target, founding) })
}

// Reconfigure commits one change of membership.
type Reconfigure struct {
	Leader lifecycle.Target
	// Member is the pod of the server that the change is about.
	Member string
	Change peer.Change
}

// About describes the step.
func (r Reconfigure) About() lifecycle.About {
	message := "taking " + r.Member + " out of the ensemble"
	switch r.Change.Seat {
	case peer.Voter:
		message = "making " + r.Member + " a voter"
	case peer.Observer:
		message = "making " + r.Member + " an observer"
	case peer.NoSeat:
	}
	return lifecycle.About{Reason: "Reconfigure", Message: message, Member: r.Leader.Name, Subject: r.Member + "/" + string(r.Change.Seat)}
}

// Run does the step. The leader refuses it if the membership has changed since, or the new one would have no quorum.
func (r Reconfigure) Run(ctx context.Context, fleet Fleet) error {
	return fleet.Reconfigure(ctx, r.Leader, r.Change)
}

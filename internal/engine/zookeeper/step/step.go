// Package step holds the actions on a ZooKeeper ensemble. They reach it only through Fleet,
// so the simulation runs the same code as the operator.
package step

import (
	"context"
	"fmt"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

// Target is a member as it was observed.
type Target struct{ Name, IP string }

// Fleet reaches the agents of one ensemble.
type Fleet interface {
	Certify(ctx context.Context, target Target, wanted pki.Issued) error
	Configure(ctx context.Context, target Target, settings peer.Settings) error
	Locate(ctx context.Context, target Target, addresses peer.Addresses) error
	Found(ctx context.Context, target Target, founding peer.Founding) error
	Reconfigure(ctx context.Context, leader Target, change peer.Change) error
}

// Configure gives an agent its settings.
type Configure struct {
	Target   Target
	Settings peer.Settings
	// What names the part that changes.
	What string
}

// About describes the step.
func (c Configure) About() lifecycle.About {
	return lifecycle.About{Reason: "Configure", Message: fmt.Sprintf("giving %s %s", c.Target.Name, c.What), Member: c.Target.Name}
}

// Run does the step.
func (c Configure) Run(ctx context.Context, fleet Fleet) error {
	return fleet.Configure(ctx, c.Target, c.Settings)
}

// Locate tells an agent where its peers are.
type Locate struct {
	Target    Target
	Addresses peer.Addresses
}

// About describes the step.
func (l Locate) About() lifecycle.About {
	return lifecycle.About{Reason: "Locate", Message: "telling " + l.Target.Name + " where its peers are", Member: l.Target.Name, Routine: true}
}

// Run does the step.
func (l Locate) Run(ctx context.Context, fleet Fleet) error {
	return fleet.Locate(ctx, l.Target, l.Addresses)
}

// Found makes a member the only voter of a new ensemble, which the others then join.
type Found struct {
	Target   Target
	Founding peer.Founding
}

// About describes the step.
func (f Found) About() lifecycle.About {
	return lifecycle.About{Reason: "Found", Message: "starting " + f.Target.Name + " as the first voter", Member: f.Target.Name}
}

// Run does the step.
func (f Found) Run(ctx context.Context, fleet Fleet) error {
	return fleet.Found(ctx, f.Target, f.Founding)
}

// Reconfigure commits one change of membership.
type Reconfigure struct {
	Leader Target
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
	return lifecycle.About{Reason: "Reconfigure", Message: message, Member: r.Leader.Name}
}

// Run does the step. The leader refuses it if the membership has changed since, or the new one would have no quorum.
func (r Reconfigure) Run(ctx context.Context, fleet Fleet) error {
	return fleet.Reconfigure(ctx, r.Leader, r.Change)
}

// Certify gives an agent the certificate for clients.
type Certify struct {
	Target Target
	Wanted pki.Issued
}

// About describes the step.
func (c Certify) About() lifecycle.About {
	return lifecycle.About{Reason: "IssueCertificate", Message: "giving " + c.Target.Name + " a certificate", Member: c.Target.Name}
}

// Run does the step.
func (c Certify) Run(ctx context.Context, fleet Fleet) error {
	return fleet.Certify(ctx, c.Target, c.Wanted)
}

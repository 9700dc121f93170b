package step

import (
	"context"
	"fmt"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

// Configure gives an agent its settings.
type Configure struct {
	Peer     Peer
	Settings node.Settings
	// What names the part that changes.
	What string
}

// About describes the step.
func (c Configure) About() lifecycle.About {
	return lifecycle.About{Reason: "Configure", Message: fmt.Sprintf("giving %s %s", c.Peer.Name, c.What), Member: c.Peer.Name}
}

// Run does the step.
func (c Configure) Run(ctx context.Context, fleet Fleet) error {
	return fleet.Configure(ctx, c.Peer, c.Settings)
}

// Certify gives an agent a certificate.
type Certify struct {
	Peer   Peer
	Wanted pki.Issued
}

// About describes the step.
func (c Certify) About() lifecycle.About {
	return lifecycle.About{Reason: "IssueCertificate", Message: "giving " + c.Peer.Name + " a certificate", Member: c.Peer.Name}
}

// Run does the step.
func (c Certify) Run(ctx context.Context, fleet Fleet) error {
	return fleet.Certify(ctx, c.Peer, c.Wanted)
}

// Grant renews a primary's lease, or opens one that has started closed.
type Grant struct {
	Peer  Peer
	Token node.Token
	Opens bool
}

// About describes the step.
func (g Grant) About() lifecycle.About {
	return lifecycle.About{Reason: "ConfirmPrimary", Message: "confirming " + g.Peer.Name + " as primary", Member: g.Peer.Name, Routine: !g.Opens}
}

// Run does the step.
func (g Grant) Run(ctx context.Context, fleet Fleet) error { return fleet.Grant(ctx, g.Peer, g.Token) }

// Switchover makes a primary hand over to a replica, losing no write.
type Switchover struct{ From, To Peer }

// About describes the step.
func (s Switchover) About() lifecycle.About {
	return lifecycle.AboutHandOver(s.From.Name, s.To.Name)
}

// Run does the step.
func (s Switchover) Run(ctx context.Context, fleet Fleet) error {
	return fleet.HandOver(ctx, s.From, s.To.ID)
}

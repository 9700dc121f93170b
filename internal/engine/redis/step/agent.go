package step

import (
	"context"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

// Configure gives an agent its settings. What names the part that changes.
func Configure(peer Peer, settings node.Settings, what string) lifecycle.Call[Fleet] {
	about := lifecycle.AboutConfigure(peer.Name, what)
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Configure(ctx, peer, settings) })
}

// Certify gives an agent a certificate.
func Certify(peer Peer, wanted pki.Issued) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "IssueCertificate", Message: "giving " + peer.Name + " a certificate", Member: peer.Name}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Certify(ctx, peer, wanted) })
}

// Grant renews a primary's lease, or opens one that has started closed.
func Grant(peer Peer, token node.Token, opens bool) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "ConfirmPrimary", Message: "confirming " + peer.Name + " as primary", Member: peer.Name, Routine: !opens}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Grant(ctx, peer, token) })
}

// Switchover makes a primary hand over to a replica, losing no write.
func Switchover(from, to Peer) lifecycle.Call[Fleet] {
	about := lifecycle.AboutHandOver(from.Name, to.Name)
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.HandOver(ctx, from, to.ID) })
}

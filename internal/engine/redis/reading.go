package redis

import (
	"context"
	"encoding/json"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/internal/engine/redis/server"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/workload"
)

// wish holds what both kinds ask. Hosts returns what a member's certificate must name beyond its pod and the client Service.
func (f *family) wish(site *engine.Site, snapshot *lifecycle.Snapshot, hosts func(*lifecycle.Member) []string) plan.Wish {
	wish := plan.Wish{Config: f.configAt(site), Logins: f.logins(site), TLS: f.TLS.Enabled, Addresses: map[string]node.Announce{}}
	wish.Certificate = func(m *lifecycle.Member) pki.Issued {
		return site.Certificates.Wanted(append(site.MemberHosts(m.Name), hosts(m)...), snapshot.Now)
	}
	return wish
}

// outsideAddress is zero until the member's Service has one of the type that the spec asks for.
func outsideAddress(site *engine.Site, m *lifecycle.Member, expose *v1.Expose) (address node.Announce) {
	if service := site.Services[m.Name]; service != nil && expose != nil && service.Spec.Type == expose.Type {
		address.Host, address.Port = workload.OutsideAddress(service, m)
	}
	return address
}

func parse(facts json.RawMessage) (*plan.Observed, error) {
	observed := &plan.Observed{}
	if err := json.Unmarshal(facts, &observed.Facts); err != nil {
		return nil, err
	}
	observed.Server = node.ParseInfo(observed.Info)
	var err error
	if observed.Roster == nil {
		observed.Peers, observed.Handshakes, err = node.ParseNodes(observed.Nodes)
	} else if observed.Info != "" {
		observed.Peers = observed.Roster.View()
	}
	return observed, err
}

// fleet implements step.Fleet for real members.
type fleet struct{ site *engine.Site }

func (f fleet) Configure(ctx context.Context, peer step.Peer, settings node.Settings) error {
	return channel.Tell(ctx, f.site.Agents, peer.IP, node.Configure, settings)
}

func (f fleet) Certify(ctx context.Context, peer step.Peer, wanted pki.Issued) error {
	identity, err := f.site.Certificates.Issue(peer.Name, "redis", wanted)
	if err != nil {
		return err
	}
	return channel.Tell(ctx, f.site.Agents, peer.IP, node.Certify, identity)
}

func (f fleet) Grant(ctx context.Context, peer step.Peer, token node.Token) error {
	return channel.Tell(ctx, f.site.Agents, peer.IP, node.Grant, token)
}

func (f fleet) HandOver(ctx context.Context, peer step.Peer, heirID string) error {
	return channel.Tell(ctx, f.site.Agents, peer.IP, node.HandOver, heirID)
}

func (f fleet) Amend(ctx context.Context, peer step.Peer, change node.Amendment) error {
	return channel.Tell(ctx, f.site.Agents, peer.IP, node.Amend, change)
}

func (f fleet) Server(ctx context.Context, peer step.Peer) (step.Server, error) {
	options := server.Options{Network: f.site.Network, Port: node.Port, PeerPort: node.Port, BusPort: node.BusPort, Key: f.site.Key}
	if hasPrivateBus(f.site) {
		options.PeerPort = node.PeerPort
	}
	if f.site.Certificates != nil {
		options.Trust = f.site.Certificates.Trust
	}
	return server.Dial(ctx, peer, options)
}

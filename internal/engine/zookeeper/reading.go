package zookeeper

import (
	"context"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/engine/zookeeper/plan"
	"drover.dev/drover/internal/engine/zookeeper/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

// Read needs no calls of its own, since the agents' reports hold the servers' words.
func (b *blueprint) Read(_ context.Context, site *engine.Site, snapshot *lifecycle.Snapshot) (engine.Reading, error) {
	seen := engine.FactsOf(snapshot, engine.Decode[peer.Facts])
	wish := plan.Wish{Voters: int(b.spec.Members), Config: b.config, Namespace: site.Namespace, Subdomain: site.MembersName(), Login: b.login(site)}
	if b.spec.TLS.Enabled {
		wish.Certificate = func(m *lifecycle.Member) pki.Issued {
			hosts := slices.Concat(site.MemberHosts(m.Name), site.ServiceHosts(m.Name), site.OutsideHosts(site.BaseName(), m))
			return site.Certificates.Wanted(hosts, snapshot.Now)
		}
	}
	ensemble, err := plan.Read(snapshot, wish, seen)
	if err != nil {
		return nil, err
	}
	return reading{ensemble, fleet{site.Agents, site.Certificates}}, nil
}

type reading struct {
	*plan.Ensemble
	fleet step.Fleet
}

func (r reading) Act(ctx context.Context, action lifecycle.Step) error {
	return lifecycle.RunStep(ctx, action, r.fleet)
}

func (r reading) Status(cluster v1.Cluster) {
	status := &cluster.(*v1.ZooKeeper).Status
	status.Replicas, status.Leader, status.Quorum = int32(r.Voters()), r.Leader(), r.Leader() != ""
}

// fleet implements step.Fleet for real members.
type fleet struct {
	agents *channel.Client
	source *pki.Source
}

func (f fleet) Certify(ctx context.Context, target lifecycle.Target, wanted pki.Issued) error {
	identity, err := f.source.Issue(target.Name, "zookeeper", wanted)
	if err != nil {
		return err
	}
	return channel.Tell(ctx, f.agents, target.IP, peer.Certify, identity)
}

func (f fleet) Configure(ctx context.Context, target lifecycle.Target, settings peer.Settings) error {
	return channel.Tell(ctx, f.agents, target.IP, peer.Configure, settings)
}

func (f fleet) Locate(ctx context.Context, target lifecycle.Target, addresses peer.Addresses) error {
	return channel.Tell(ctx, f.agents, target.IP, peer.Locate, addresses)
}

func (f fleet) Found(ctx context.Context, target lifecycle.Target, founding peer.Founding) error {
	return channel.Tell(ctx, f.agents, target.IP, peer.Found, founding)
}

func (f fleet) Reconfigure(ctx context.Context, leader lifecycle.Target, change peer.Change) error {
	return channel.Tell(ctx, f.agents, leader.IP, peer.Reconfigure, change)
}

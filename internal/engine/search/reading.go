package search

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/bcrypt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/engine/search/plan"
	"drover.dev/drover/internal/engine/search/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

// Read needs no calls of its own, since the elected master's agent reports on the whole cluster.
func (b *blueprint) Read(_ context.Context, site *engine.Site, snapshot *lifecycle.Snapshot) (engine.Reading, error) {
	wish := plan.Wish{
		Distribution: b.dialect.Name, Launches: map[string]node.Launch{}, Secure: b.secure(),
		ClusterName: site.Namespace + "." + site.Name, SeedHost: site.MembersName(),
	}
	for _, set := range b.sets {
		wish.Launches[set.Name] = set.launch
	}
	if wish.Secure {
		wish.PasswordID = site.Key.Password("search/" + site.Password)[:16]
		wish.Certificate = func(member string) pki.Issued {
			return site.Certificates.Wanted(site.MemberHosts(member), snapshot.Now)
		}
	}
	seen := engine.FactsOf(snapshot, engine.Decode[node.Facts])
	cluster, err := plan.Read(snapshot, wish, seen)
	if err != nil {
		return nil, err
	}
	return reading{cluster, fleet{site.Agents, site.Certificates, site.Password}}, nil
}

type reading struct {
	*plan.Cluster
	fleet step.Fleet
}

func (r reading) Act(ctx context.Context, action lifecycle.Step) error {
	return lifecycle.RunStep(ctx, action, r.fleet)
}

func (r reading) Status(cluster v1.Cluster) {
	status := &cluster.(*v1.SearchCluster).Status
	status.Replicas, status.Health, status.Master = int32(len(status.Members)), r.Colour(), r.Master()
	_, draining := r.Draining()
	status.DrainingShards = int32(draining)
	for i := range status.Members {
		status.Members[i].Group = strings.TrimPrefix(status.Members[i].Group, groupPrefix)
	}
}

// fleet implements step.Fleet for real members.
type fleet struct {
	agents   *channel.Client
	source   *pki.Source
	password string
}

func (f fleet) Configure(ctx context.Context, target lifecycle.Target, settings node.Settings) error {
	if settings.Secure {
		hash, err := bcrypt.GenerateFromPassword([]byte(f.password), bcrypt.DefaultCost)
		if err != nil {
			return fmt.Errorf("the password cannot be used: %w", err)
		}
		settings.Password.Hash = string(hash)
	}
	return channel.Tell(ctx, f.agents, target.IP, node.Configure, settings)
}

func (f fleet) Certify(ctx context.Context, target lifecycle.Target, wanted pki.Issued) error {
	own, ownErr := f.source.Issue(target.Name, node.NodeUnit, wanted)
	agent, agentErr := f.source.Issue(node.AgentName, node.AgentUnit, pki.Issued{At: wanted.At, Until: wanted.Until})
	if err := errors.Join(ownErr, agentErr); err != nil {
		return err
	}
	certificates := node.Certificates{Issued: wanted, Authority: own.Trust, Node: own.Pair, Agent: agent.Pair}
	return channel.Tell(ctx, f.agents, target.IP, node.Certify, certificates)
}

func (f fleet) Locate(ctx context.Context, target lifecycle.Target, seeds []string) error {
	return channel.Tell(ctx, f.agents, target.IP, node.Locate, seeds)
}

func (f fleet) Allocate(ctx context.Context, master lifecycle.Target, allocation node.Allocation) error {
	return channel.Tell(ctx, f.agents, master.IP, node.Allocate, allocation)
}

func (f fleet) ExcludeVoters(ctx context.Context, master lifecycle.Target, ids []string) error {
	return channel.Tell(ctx, f.agents, master.IP, node.ExcludeVoters, ids)
}

func (f fleet) ReadmitVoters(ctx context.Context, master lifecycle.Target) error {
	return channel.Tell(ctx, f.agents, master.IP, node.ReadmitVoters, protocol.Nothing{})
}

func (f fleet) Abandon(ctx context.Context, master lifecycle.Target, shard node.Abandonment) error {
	return channel.Tell(ctx, f.agents, master.IP, node.Abandon, shard)
}

func (f fleet) Condemn(ctx context.Context, target lifecycle.Target, failed node.FailedCopy) error {
	return channel.Tell(ctx, f.agents, target.IP, node.Condemn, failed)
}

func (f fleet) Rescue(ctx context.Context, target lifecycle.Target, lost []node.LostShard) error {
	return channel.Tell(ctx, f.agents, target.IP, node.Rescue, lost)
}

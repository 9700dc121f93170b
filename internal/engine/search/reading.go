package search

import (
	"context"
	"errors"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/engine/search/plan"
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
		wish.LoginsID = loginsID(site, b.logins(site))
		wish.NeedsNewAgents = len(b.spec.Users)+len(b.spec.Roles) > 0 || b.overlap() > 0 || site.Certificates.Given()
		wish.Certificates = func(m *lifecycle.Member) (own, given pki.Issued) {
			hosts := site.MemberHosts(m.Name)
			if b.spec.Expose != nil {
				hosts = append(hosts, outsideHosts(site, snapshot)...)
			}
			if site.Certificates.Given() {
				given = site.Certificates.Wanted(nil, snapshot.Now)
			}
			return site.OwnCertificates.Wanted(hosts, snapshot.Now), given
		}
	}
	seen := engine.FactsOf(snapshot, engine.Decode[node.Facts])
	cluster, err := plan.Read(snapshot, wish, seen)
	if err != nil {
		return nil, err
	}
	return reading{cluster, site, b}, nil
}

// outsideHosts holds every member's, since a node port leads to any of them.
func outsideHosts(site *engine.Site, snapshot *lifecycle.Snapshot) (hosts []string) {
	for _, m := range snapshot.Members {
		hosts = append(hosts, site.OutsideHosts(site.BaseName(), m)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}

type reading struct {
	*plan.Cluster
	site *engine.Site
	spec *blueprint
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

func (r reading) Act(ctx context.Context, step lifecycle.Step) (err error) {
	switch step := step.(type) {
	case plan.Configure:
		return r.configure(ctx, step)
	case plan.Certify:
		return r.certify(ctx, step)
	case plan.Rescue:
		for i := 0; err == nil && i < len(step.Holders); i++ {
			err = channel.Tell(ctx, r.site.Agents, step.Holders[i].IP, node.Rescue, step.Lost)
		}
		return err
	case plan.Abandon:
		if err := step.Consent.Allows(step.Shard.String()); err != nil {
			return err
		}
		return channel.Tell(ctx, r.site.Agents, step.Master.IP, node.Abandon, step.Shard)
	}
	return r.site.Do(ctx, step)
}

func (r reading) configure(ctx context.Context, step plan.Configure) error {
	if step.Settings.Secure {
		step.Settings.Logins = r.spec.logins(r.site)
		step.Settings.Password.Hash = step.Settings.Logins.AdminHash()
	}
	return channel.Tell(ctx, r.site.Agents, step.IP, node.Configure, step.Settings)
}

func (r reading) certify(ctx context.Context, step plan.Certify) error {
	own, ownErr := r.site.OwnCertificates.Issue(step.Name, node.NodeUnit, step.Wanted)
	agent, agentErr := r.site.OwnCertificates.Issue(node.AgentName, node.AgentUnit, pki.Issued{At: step.Wanted.At, Until: step.Wanted.Until})
	if err := errors.Join(ownErr, agentErr); err != nil {
		return err
	}
	certificates := node.Certificates{Issued: step.Wanted, Authority: own.Trust, Node: own.Pair, Agent: agent.Pair}
	if r.site.Certificates.Given() {
		var err error
		if certificates.Given, err = r.site.Certificates.Issue(step.Name, node.NodeUnit, step.Given); err != nil {
			return err
		}
	}
	return channel.Tell(ctx, r.site.Agents, step.IP, node.Certify, certificates)
}

package zookeeper

import (
	"context"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/engine/zookeeper/plan"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

// Read needs no calls of its own, since the agents' reports hold the servers' words.
func (b *blueprint) Read(_ context.Context, site *engine.Site, snapshot *lifecycle.Snapshot) (engine.Reading, error) {
	seen := engine.FactsOf(snapshot, engine.Decode[peer.Facts])
	wish := plan.Wish{Voters: int(b.spec.Members), Config: b.Settings, Namespace: site.Namespace, Subdomain: site.MembersName(), Login: b.login(site)}
	if site.TLS.HasCertificates() {
		wish.Certificate = func(m *lifecycle.Member) pki.Issued {
			hosts := slices.Concat(site.MemberHosts(m.Name), site.ServiceHosts(m.Name), site.OutsideHosts(site.BaseName(), m))
			return site.Certificates.Wanted(hosts, snapshot.Now)
		}
	}
	ensemble, err := plan.Read(snapshot, wish, seen)
	if err != nil {
		return nil, err
	}
	return reading{ensemble}, nil
}

type reading struct{ *plan.Ensemble }

func (r reading) Status(cluster v1.Cluster) {
	status := &cluster.(*v1.ZooKeeper).Status
	status.Replicas, status.Leader, status.Quorum = int32(r.Voters()), r.Leader(), r.Leader() != ""
}

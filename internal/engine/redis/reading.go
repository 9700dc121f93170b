package redis

import (
	"context"
	"encoding/json"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/internal/engine/redis/server"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

// Read needs no calls of its own, since the agents' reports hold the servers' words.
func (b *blueprint) Read(_ context.Context, site *engine.Site, snapshot *lifecycle.Snapshot) (engine.Reading, error) {
	wish := plan.Wish{Config: b.config, Exposed: b.spec.Expose != nil, Addresses: map[string]node.Announce{}}
	if site.Password != "" {
		wish.PasswordHash = node.HashPassword(site.Password)
	}
	for _, m := range snapshot.Members {
		if service := site.Services[m.Name]; service != nil && wish.Exposed && service.Spec.Type == b.spec.Expose.Type {
			// The server announces the address as a host name, which an IPv6 address cannot be.
			if host, port := workload.OutsideAddress(service, m); host != "" && !strings.Contains(host, ":") {
				wish.Addresses[m.Name] = node.Announce{Host: host, Port: port}
			}
		}
	}
	cluster, err := plan.Read(snapshot, wish, engine.FactsOf(snapshot, parse))
	if err != nil {
		return nil, err
	}
	return reading{cluster, fleet{site.Agents, site.Key}}, nil
}

func parse(facts json.RawMessage) (*plan.Observed, error) {
	observed := &plan.Observed{}
	err := json.Unmarshal(facts, &observed.Facts)
	if err == nil {
		observed.Server = node.ParseInfo(observed.Info)
		observed.Peers, err = node.ParseView(observed.Nodes)
	}
	return observed, err
}

type reading struct {
	*plan.Cluster
	fleet step.Fleet
}

func (r reading) Act(ctx context.Context, action lifecycle.Step) error {
	return lifecycle.RunStep(ctx, action, r.fleet)
}

func (r reading) Status(cluster v1.Cluster) {
	status := &cluster.(*v1.RedisCluster).Status
	status.Replicas, status.SlotMove = int32(r.Shards()), r.Progress()
}

// fleet implements step.Fleet for real members.
type fleet struct {
	agents *channel.Client
	key    channel.Key
}

func (f fleet) Configure(ctx context.Context, peer step.Peer, settings node.Settings) error {
	return channel.Tell(ctx, f.agents, peer.IP, node.Configure, settings)
}

func (f fleet) Grant(ctx context.Context, peer step.Peer, token node.Token) error {
	return channel.Tell(ctx, f.agents, peer.IP, node.Grant, token)
}

func (f fleet) HandOver(ctx context.Context, peer step.Peer, heirID string) error {
	return channel.Tell(ctx, f.agents, peer.IP, node.HandOver, heirID)
}

func (f fleet) Server(ctx context.Context, peer step.Peer) (step.Server, error) {
	return server.Dial(ctx, peer, server.Options{Port: node.Port, BusPort: node.BusPort, Key: f.key})
}

package redis

import (
	"context"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/internal/engine/redis/server"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

var innerPorts = []corev1.ContainerPort{{Name: "bus", ContainerPort: node.BusPort}, {Name: "peers", ContainerPort: node.PeerPort}}

// ClusterDriver runs the RedisCluster kind.
var ClusterDriver = engine.Driver{
	Kind: "RedisCluster", ShortName: "drc", Suffix: "rediscluster", Continuous: true, Images: images,
	New: func() v1.Cluster { return &v1.RedisCluster{} }, Blueprint: newSharded,
}

func newSharded(cluster v1.Cluster, images engine.Images) (engine.Blueprint, error) {
	spec := &cluster.(*v1.RedisCluster).Spec
	shared, err := readFamily(&spec.ClusterSpec, &spec.RedisFamilySpec, images, "membersPerShard", spec.MembersPerShard)
	if err != nil {
		return nil, err
	}
	return &sharded{shared, spec}, shared.stampLog(spec.Backup)
}

type sharded struct {
	family
	spec *v1.RedisClusterSpec
}

func (b *sharded) Desired() lifecycle.Desired {
	desired := lifecycle.Desired{Ephemeral: b.spec.Storage.Ephemeral, TLS: b.tlsStage()}
	for index := range int(b.spec.Shards) {
		desired.Groups = append(desired.Groups, lifecycle.DesiredGroup{
			Name: plan.ShardName(index), Members: int(b.spec.MembersPerShard), Pod: b.pod, Memory: b.memory(), VolumeSize: b.spec.Storage.Size.Value(),
			LiveLimits: liveLimits,
		})
	}
	return desired
}

// PiecesOf leaves the slots to be found from the keys.
func (*sharded) PiecesOf(restore *v1.Restore) (pieces []backup.Piece, err error) {
	for index, path := range restore.Paths {
		pieces = append(pieces, backup.Piece{Group: plan.ShardName(index), Paths: []string{path}})
	}
	return pieces, nil
}

func (b *sharded) Storage(string) v1.Storage { return b.spec.Storage }

func (b *sharded) Access(site *engine.Site) engine.Access {
	access := b.access(site.Host(site.BaseName()))
	access.Mutual = true // The bus always asks for a certificate.
	return access
}

func (b *sharded) Policy(site *engine.Site) *networkingv1.NetworkPolicy {
	return site.OptionalPolicy(b.NetworkPolicy, !b.Auth.Disabled || b.spec.Expose != nil, node.Port)
}

func (b *sharded) Pod(_ string, inputs *lifecycle.PodInputs) workload.Engine {
	return workload.Engine{
		Name: strings.ToLower(inputs.Release.Distribution) + "-cluster", User: imageUser, Role: plan.RoleReplica,
		Ports: append([]corev1.ContainerPort{clientPort}, innerPorts...),
	}
}

func (b *sharded) Connections(site *engine.Site, record *lifecycle.Record) ([]*corev1.Service, *corev1.Secret) {
	services := []*corev1.Service{site.ClientService(clientPort, b.spec.Expose), site.MembersService(clientPort, innerPorts...)}
	if b.addressed() {
		services = append(services, memberServices(site, record, b.spec.Expose)...)
	}
	entries := b.binding(site)
	entries["cluster.nodes"] = net.JoinHostPort(entries["host"], entries["port"])
	return services, site.Binding("redis", entries)
}

// Read needs no calls of its own, since the agents' reports hold the servers' words.
func (b *sharded) Read(_ context.Context, site *engine.Site, snapshot *lifecycle.Snapshot) (engine.Reading, error) {
	wish := b.wish(site, snapshot, func(m *lifecycle.Member) []string {
		// Redirects lead to pod IPs until every member has announced its address.
		return slices.Concat([]string{m.Pod.IP, site.Host(m.Name)}, site.OutsideHosts(site.BaseName(), m), site.OutsideHosts(m.Name, m))
	})
	wish.Addressed, wish.Exposed, wish.TLSBus = b.addressed(), b.spec.Expose != nil, site.Production
	for _, m := range snapshot.Members {
		if address := b.address(site, m); wish.Addressed && address.Host != "" && !strings.Contains(address.Host, ":") {
			wish.Addresses[m.Name] = address
		}
	}
	cluster, err := plan.Read(snapshot, wish, engine.FactsOf(snapshot, parse))
	if err != nil {
		return nil, err
	}
	return shardedReading{cluster, site}, nil
}

func (b *sharded) addressed() bool { return b.spec.Announce != v1.AnnouncePodIP }

// address is announced as a host name, which an IPv6 address cannot be. Where it can, it is an IP, so that clients need no DNS.
func (b *sharded) address(site *engine.Site, m *lifecycle.Member) node.Announce {
	service := site.Services[m.Name]
	switch {
	case service == nil || b.spec.Expose != nil:
		return outsideAddress(site, m, b.spec.Expose)
	case strings.Contains(service.Spec.ClusterIP, ":"):
		return node.Announce{Host: site.Host(m.Name), Port: node.Port, Inside: true}
	}
	return node.Announce{Host: service.Spec.ClusterIP, Port: node.Port, Inside: true}
}

type shardedReading struct {
	*plan.Cluster
	site *engine.Site
}

func (r shardedReading) Act(ctx context.Context, action lifecycle.Step) error {
	options := server.Options{Network: r.site.Network, Port: node.Port, PeerPort: node.Port, BusPort: node.BusPort, Key: r.site.Key}
	if r.site.TLS.UsesTLS() {
		options.Trust = r.site.Certificates.Trust
	} else if r.PrivateBus() {
		options.PeerPort = node.PeerPort
	}
	return action.(step.Commands).Run(ctx, func(ctx context.Context, peer step.Peer) (step.Server, error) { return server.Dial(ctx, peer, options) })
}

func (r shardedReading) Status(cluster v1.Cluster) {
	status := &cluster.(*v1.RedisCluster).Status
	status.Replicas, status.SlotMove = int32(r.Shards()), r.Progress()
	status.Selector += "," + v1.LabelRole + "=" + plan.RolePrimary
}

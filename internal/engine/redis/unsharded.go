package redis

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

var (
	sentinelPort = corev1.ContainerPort{Name: "sentinel", ContainerPort: node.SentinelPort}
	// sentinelVolume holds a few notes, with which a Sentinel restarts while no operator runs. Many providers make none smaller.
	sentinelVolume = resource.MustParse("1Gi")
)

// Driver runs the Redis kind.
var Driver = engine.Driver{
	Kind: "Redis", ShortName: "dredis", Suffix: "redis", Continuous: true, Images: images,
	New: func() v1.Cluster { return &v1.Redis{} }, Blueprint: newUnsharded,
}

func newUnsharded(cluster v1.Cluster, images engine.Images) (engine.Blueprint, error) {
	spec := &cluster.(*v1.Redis).Spec
	shared, err := readFamily(&spec.ClusterSpec, &spec.RedisFamilySpec, images, "members", spec.Members)
	if err != nil {
		return nil, err
	}
	return &unsharded{shared, spec}, shared.stampLog(spec.Backup)
}

type unsharded struct {
	family
	spec *v1.RedisSpec
}

func (b *unsharded) Desired() lifecycle.Desired {
	desired := lifecycle.Desired{Distinct: true, Ephemeral: b.spec.Storage.Ephemeral, TLS: b.tlsStage(), Groups: []lifecycle.DesiredGroup{
		{Name: node.DataGroup, Members: int(b.spec.Members), Pod: b.pod, Memory: b.memory(), VolumeSize: b.spec.Storage.Size.Value(), LiveLimits: liveLimits},
	}}
	if sentinel := b.spec.Sentinel; sentinel != nil {
		pod := b.pod
		if pod.Resources = sentinel.Resources; sentinel.PodTemplate != nil {
			pod.GroupTemplate = sentinel.PodTemplate.Raw
		}
		desired.Groups = append(desired.Groups, lifecycle.DesiredGroup{
			Name: node.SentinelGroup, Members: int(sentinel.Members), Pod: pod, Memory: sentinelMemory, VolumeSize: sentinelVolume.Value(),
			VolumeFallback: b.spec.Storage.Size.Value(), LiveLimits: liveLimits,
		})
	}
	return desired
}

func (*unsharded) PiecesOf(restore *v1.Restore) ([]backup.Piece, error) {
	if len(restore.Paths) > 1 {
		return nil, errors.New("a Redis takes one RDB file; those of a cluster's shards go into a RedisCluster")
	}
	return []backup.Piece{{Group: node.DataGroup, Paths: restore.Paths}}, nil
}

func (b *unsharded) Storage(group string) v1.Storage {
	storage := b.spec.Storage
	if group == node.SentinelGroup {
		storage.Size, storage.AutoGrow = new(sentinelVolume.DeepCopy()), nil
	}
	return storage
}

func replicasName(site *engine.Site) string  { return site.BaseName() + "-replicas" }
func sentinelsName(site *engine.Site) string { return site.SetName(node.SentinelGroup) }

func (b *unsharded) Access(site *engine.Site) engine.Access {
	if b.spec.Sentinel == nil {
		return b.access(site.Host(site.BaseName()))
	}
	return b.access(site.Host(site.BaseName()), site.Host(sentinelsName(site)))
}

func (b *unsharded) Policy(site *engine.Site) *networkingv1.NetworkPolicy {
	return site.OptionalPolicy(b.NetworkPolicy, !b.Auth.Disabled || b.spec.Expose != nil, node.Port, node.SentinelPort)
}

func (b *unsharded) Pod(group string, inputs *lifecycle.PodInputs) workload.Engine {
	pod := workload.Engine{Name: strings.ToLower(inputs.Release.Distribution), User: imageUser, Ports: []corev1.ContainerPort{portOf(group)}}
	if group == node.DataGroup {
		pod.Role = plan.RoleReplica
	}
	return pod
}

func portOf(group string) corev1.ContainerPort {
	if group == node.SentinelGroup {
		return sentinelPort
	}
	return clientPort
}

func (b *unsharded) Connections(site *engine.Site, record *lifecycle.Record) ([]*corev1.Service, *corev1.Secret) {
	// The primary is selected by its name, which a restart keeps even while no operator runs.
	primary := site.ClientService(clientPort, b.spec.Expose)
	primary.Spec.Selector[appsv1.StatefulSetPodNameLabel] = cmp.Or(plan.PrimaryOf(record), "none")
	replicas := site.Service(replicasName(site), clientPort, b.spec.Expose)
	replicas.Spec.Selector[v1.LabelRole] = plan.RoleReplica
	services, entries := []*corev1.Service{primary, replicas, site.MembersService(clientPort)}, b.binding(site)
	if b.spec.Sentinel != nil {
		entries["sentinel.master"], entries["sentinel.nodes"] = site.Name, net.JoinHostPort(site.Host(sentinelsName(site)), strconv.Itoa(node.SentinelPort))
	} else if record.Group(node.SentinelGroup).Members == 0 {
		return services, site.Binding("redis", entries)
	}

	sentinels := site.Service(sentinelsName(site), sentinelPort, b.spec.Expose)
	sentinels.Spec.Selector = site.Selector(node.SentinelGroup)
	services = append(services, sentinels)
	// Sentinels know everyone by a Service's address, which no restart changes and no other pod inherits.
	return append(services, memberServices(site, record, b.spec.Expose)...), site.Binding("redis", entries)
}

// Read needs no calls of its own, since the agents' reports hold the servers' words.
func (b *unsharded) Read(_ context.Context, site *engine.Site, snapshot *lifecycle.Snapshot) (engine.Reading, error) {
	wish := b.wish(site, snapshot, func(m *lifecycle.Member) []string {
		if m.Group == node.SentinelGroup {
			return slices.Concat(site.ServiceHosts(sentinelsName(site)), site.OutsideHosts(sentinelsName(site), m), site.OutsideHosts(m.Name, m))
		}
		return slices.Concat(site.ServiceHosts(replicasName(site)), site.OutsideHosts(site.BaseName(), m), site.OutsideHosts(replicasName(site), m), site.OutsideHosts(m.Name, m))
	})
	if service := site.Services[site.BaseName()]; service != nil {
		wish.Front = service.Spec.Selector[appsv1.StatefulSetPodNameLabel]
	}
	wish.Addressed = b.spec.Sentinel != nil
	for _, m := range snapshot.Members {
		address := outsideAddress(site, m, b.spec.Expose)
		if service := site.Services[m.Name]; service != nil && b.spec.Expose == nil {
			address = node.Announce{Host: service.Spec.ClusterIP, Port: int(portOf(m.Group).ContainerPort)}
		}
		if address.Host != "" {
			wish.Addresses[m.Name] = address
		}
	}
	redis, err := plan.ReadUnsharded(snapshot, wish, engine.FactsOf(snapshot, parse))
	if err != nil {
		return nil, err
	}
	return unshardedReading{redis, site}, nil
}

type unshardedReading struct {
	*plan.Unsharded
	site *engine.Site
}

func (r unshardedReading) Act(ctx context.Context, action lifecycle.Step) error {
	peer, change, err := step.Amendment(action)
	if err != nil {
		return err
	}
	change.ID = peer.ID
	return channel.Tell(ctx, r.site.Agents, peer.IP, node.Amend, change)
}

func (r unshardedReading) Status(cluster v1.Cluster) {
	status := &cluster.(*v1.Redis).Status
	status.Replicas, status.Primary, status.Selector = int32(r.Members()), r.Primary(), labels.FormatLabels(r.site.Selector(node.DataGroup))
}

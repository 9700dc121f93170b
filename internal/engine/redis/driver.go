// Package redis runs Redis and Valkey.
package redis

import (
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

// imageUser is the uid in the stock images of both distributions.
const imageUser = 999

var clientPort = corev1.ContainerPort{Name: "redis", ContainerPort: node.Port}

var (
	oldest = map[v1.RedisDistribution]lifecycle.Release{v1.DistributionRedis: {Version: "7.0"}, v1.DistributionValkey: {Version: "7.2"}}
	// fork is the last series whose files both distributions read.
	fork = lifecycle.Release{Version: "7.2"}
)

// ClusterDriver runs the RedisCluster kind.
type ClusterDriver struct{}

// Kind names the kind.
func (ClusterDriver) Kind() string { return "RedisCluster" }

// Suffix ends the name of the client Service.
func (ClusterDriver) Suffix() string { return "rediscluster" }

// New returns an empty RedisCluster.
func (ClusterDriver) New() v1.Cluster { return &v1.RedisCluster{} }

// Blueprint checks a spec.
func (ClusterDriver) Blueprint(cluster v1.Cluster, images engine.Images) (engine.Blueprint, error) {
	spec := &cluster.(*v1.RedisCluster).Spec
	pod := engine.PodInputs(&spec.ClusterSpec, string(spec.Distribution), images)
	if err := engine.RefuseOlder(pod.Release, oldest[spec.Distribution]); err != nil {
		return nil, err
	}
	config, err := spellConfig(spec.Config)
	if err != nil {
		return nil, err
	}
	if needed := node.ReplicasNeeded(config); needed >= int64(spec.MembersPerShard) {
		return nil, fmt.Errorf(`config: "min-replicas-to-write" of %d would refuse every write; it needs a membersPerShard of %d`, needed, needed+1)
	}
	return &blueprint{spec: spec, pod: pod, config: config}, nil
}

type blueprint struct {
	spec   *v1.RedisClusterSpec
	pod    lifecycle.PodInputs
	config map[string]string
}

func (b *blueprint) Desired() lifecycle.Desired {
	desired := lifecycle.Desired{Ephemeral: b.spec.Storage.Ephemeral}
	for index := range int(b.spec.Shards) {
		desired.Groups = append(desired.Groups, lifecycle.DesiredGroup{
			Name: plan.ShardName(index), Members: int(b.spec.MembersPerShard), Pod: b.pod, VolumeSize: b.spec.Storage.Size.Value(),
		})
	}
	return desired
}

func (b *blueprint) Auth() *v1.Auth                    { return &b.spec.Auth }
func (*blueprint) UsesTLS() bool                       { return false }
func (*blueprint) CheckRecord(*lifecycle.Record) error { return nil }
func (b *blueprint) Storage(string) v1.Storage         { return b.spec.Storage }

func (b *blueprint) CheckRelease(ran lifecycle.Release) error {
	wanted := b.pod.Release
	if wanted.Distribution != ran.Distribution && ran.CompareSeries(fork) > 0 {
		return fmt.Errorf("distribution: %s has run here, and %s cannot read its data; they share a format only up to %s", ran, wanted.Distribution, fork.Version)
	}
	return engine.RefuseDowngrade(wanted, ran)
}

func (b *blueprint) Pod(inputs *lifecycle.PodInputs) workload.Engine {
	return workload.Engine{
		Name: strings.ToLower(inputs.Release.Distribution) + "-cluster", User: imageUser,
		Ports: []corev1.ContainerPort{clientPort, {Name: "bus", ContainerPort: node.BusPort}},
	}
}

func (b *blueprint) Connections(site *engine.Site, record *lifecycle.Record) ([]*corev1.Service, *corev1.Secret) {
	services := []*corev1.Service{site.ClientService(clientPort, b.spec.Expose), site.MembersService(clientPort)}
	if b.spec.Expose != nil {
		for _, group := range record.Groups {
			for ordinal := range group.Members {
				services = append(services, site.MemberService(lifecycle.MemberName(site.Name, group.Name, ordinal), clientPort, b.spec.Expose))
			}
		}
	}

	host, port := site.Host(site.BaseName()), strconv.Itoa(node.Port)
	uri := url.URL{Scheme: "redis", Host: net.JoinHostPort(host, port)}
	entries := map[string]string{"host": host, "port": port, "cluster.nodes": uri.Host}
	if site.Password != "" {
		entries["username"], entries["password"] = "default", site.Password
		uri.User = url.UserPassword("default", site.Password)
	}
	entries["uri"] = uri.String()
	return services, site.Binding("redis", entries)
}

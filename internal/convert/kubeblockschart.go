package convert

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis"
)

var kubeBlocksChart = &chart{
	name: "kubeblocks/redis", convert: (*conversion).kubeBlocksValues,
	keys: strings.Fields(`version mode replicas cpu memory requests storage storageClassName twemproxy sentinel redisCluster extra prometheus
		nodePortEnabled loadBalancerEnabled hostNetworkEnabled fixedPodIPEnabled podAntiAffinityEnabled tlsEnable customSecretName customSecretNamespace`),
	marks:   []string{"redisCluster/shardCount", "redisCluster/customSecretName"},
	hints:   []string{"twemproxy mode"},
	product: "redis",
	defaults: `{version: 7.2.4, mode: replication, replicas: 2, cpu: 0.5, memory: 0.5, storage: 20, redisCluster: {shardCount: 3},
 sentinel: {replicas: 3, cpu: 0.2, memory: 0.2}, extra: {terminationPolicy: Delete}}`,
}

func (c *conversion) kubeBlocksValues(s *source) {
	values := s.root
	mode := values.at("mode").choice("standalone", "replication", "replication-twemproxy", "cluster")
	if mode == "cluster" {
		c.kubeBlocksShardedValues(values)
		return
	}
	d := c.start(redis.Driver, c.releaseName(s), values.at("namespace"), "redis")
	spec := &d.cluster.(*v1.Redis).Spec
	c.avoid(d, c.Name+"-redis")
	spec.Members, spec.Expose = 1, kubeBlocksServerValues(d, &spec.RedisFamilySpec, values)
	d.answersAt(c.Name, "-redis-redis", redisPort)
	if c.Name != "" && d.old.SecretName == "" {
		d.hasPassword(c.Name+"-redis-account-default", passwordKey)
	}
	if mode == "standalone" {
		return
	}
	replicas := values.at("replicas")
	spec.Members = replicas.within(max(replicas.count(0), 2), 1, maxRedisMembers) // The chart makes no fewer.
	if sentinel := values.at("sentinel"); sentinel.at("enabled").flag(true) {
		size := sentinel.at("replicas")
		spec.Sentinel = &v1.Sentinel{Members: size.within(size.count(0), minSentinels, maxSentinels), Resources: kubeBlocksResources(sentinel)}
	}
	if mode == "replication-twemproxy" {
		values.at("mode").note(Dropped, "Drover runs no twemproxy, so clients reach the primary directly")
	}
}

func (c *conversion) kubeBlocksShardedValues(values *field) {
	d := c.start(redis.ClusterDriver, c.releaseName(values.source), values.at("namespace"), "redis")
	spec := &d.cluster.(*v1.RedisCluster).Spec
	shards, replicas := values.at("redisCluster", "shardCount"), values.at("replicas")
	spec.Shards, spec.MembersPerShard = shards.within(shards.count(0), 1, maxShards), replicas.within(replicas.count(0), 1, maxPerShard)
	spec.Expose = kubeBlocksServerValues(d, &spec.RedisFamilySpec, values.at("redisCluster"))
	d.old.UnknownAddress = unknownShards
}

// kubeBlocksServerValues reads what all modes share. Each names the password's Secret in a mapping of its own.
func kubeBlocksServerValues(d *draft, family *v1.RedisFamilySpec, secret *field) *v1.Expose {
	values := d.source.root
	version := values.at("version")
	family.Distribution = v1.DistributionRedis
	d.setVersion(version, strings.TrimPrefix(version.word(), "redis-"), fallbackRedis)
	d.spec.Resources = kubeBlocksResources(values)
	d.spec.Storage = v1.Storage{Size: new(gibibytes(values.at("storage"))), ClassName: values.at("storageClassName").reference()}
	d.setTermination(values.at("extra", "terminationPolicy"))

	name, namespace := secret.at("customSecretName"), secret.at("customSecretNamespace")
	// The chart takes the Secret only if it has both.
	if name.filled && namespace.filled {
		family.Auth.SecretName = name.reference()
		d.expectBeside(namespace)
		d.hasPassword(family.Auth.SecretName, passwordKey)
	} else {
		name.guess("names no Secret that the chart uses, so Drover generates a new password")
	}
	family.TLS.Enabled = values.at("tlsEnable").flag(false)
	d.old.TLS = family.TLS.Enabled

	switch {
	case values.peek("nodePortEnabled").flag(false):
		return &v1.Expose{Type: corev1.ServiceTypeNodePort}
	case values.peek("loadBalancerEnabled").flag(false):
		return &v1.Expose{Type: corev1.ServiceTypeLoadBalancer}
	}
	return nil
}

// kubeBlocksResources reads limits, which are the requests too unless those are given.
func kubeBlocksResources(section *field) v1.Resources {
	amounts := func(cpu, memory *field) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: cpu.quantity(""), corev1.ResourceMemory: gibibytes(memory)}
	}
	cpu, memory, requests := section.at("cpu"), section.at("memory"), section.at("requests")
	return v1.Resources{Limits: amounts(cpu, memory), Requests: amounts(first(requests.at("cpu"), cpu), first(requests.at("memory"), memory))}
}

// gibibytes reads a bare number of them, and rounds it up to whole mebibytes.
func gibibytes(from *field) resource.Quantity {
	const most = 1 << 20
	number, err := strconv.ParseFloat(cmp.Or(from.word(), "0"), 64)
	if inRange := number > 0 && number <= most; err != nil || !inRange {
		from.fail("it must be a number of Gi above 0, with no unit")
		return resource.Quantity{}
	}
	return *resource.NewQuantity(int64(math.Ceil(number*1024))<<20, resource.BinarySI)
}

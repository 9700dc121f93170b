package convert

import (
	"fmt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis"
)

var bitnamiRedisClusterChart = &chart{
	name: "bitnami/redis-cluster", convert: (*conversion).bitnamiRedisCluster,
	keys: bitnamiKeys(`cluster redis usePassword password existingSecret existingSecretPasswordKey usePasswordFile usePasswordFiles tls service
		persistence persistentVolumeClaimRetentionPolicy updateJob networkPolicy serviceAccount rbac pdb podDisruptionBudget sysctlImage
		podSecurityContext containerSecurityContext podSecurityPolicy serviceBindings`),
	marks: []string{"cluster redis/useAOFPersistence"},
	// Bitnami's valkey-cluster has cluster/nodes too.
	hints:  []string{"cluster/nodes redis", "cluster/nodes global/redis"},
	images: bitnamiImages("redis-cluster"), product: "redis",
	defaults: `
image: {tag: 8.2.1}
usePassword: true
tls: {authClients: true}
cluster: {nodes: 6, replicas: 1, externalAccess: {service: {type: LoadBalancer}}}
persistence: {enabled: true, size: 8Gi}
redis: {resourcesPreset: nano}`,
}

func (c *conversion) bitnamiRedisCluster(s *source) {
	b := c.startBitnami(redis.ClusterDriver, s, fallbackRedis)
	spec, values, section := &b.cluster.(*v1.RedisCluster).Spec, b.values, b.values.at("redis")
	spec.Distribution = v1.DistributionRedis
	nodes, replicas := values.at("cluster", "nodes"), values.at("cluster", "replicas")
	pods, perShard := nodes.count(0), 1+replicas.count(0)
	spec.Shards, spec.MembersPerShard = nodes.within(pods/perShard, 1, maxShards), replicas.within(perShard, 1, maxPerShard)
	if pods%perShard != 0 {
		nodes.guess(fmt.Sprintf("%d nodes do not divide into shards of %d, so there are %d shards", pods, perShard, spec.Shards))
	}
	b.redisAccess(&spec.RedisFamilySpec, "redis", values.at("usePassword"), values)
	b.spec.Resources, b.spec.Storage = bitnamiResources(section), b.storage(values.at("persistence"))
	b.retention(values.at("persistentVolumeClaimRetentionPolicy"))

	if logged := section.at("useAOFPersistence"); !logged.flag(true) {
		b.settings = append(b.settings, setting{logged, spec.Config, "appendonly", "no"})
	}
	b.redisDirectives(section.at("defaultConfigOverride"))
	b.redisDirectives(section.at("configmap"))
	b.pod(&spec.PodTemplate, "", section).chartAccount(values.at("serviceAccount"))

	service := values.at("service")
	b.answersAt(b.fullname, "", first(service.at("ports", "redis"), service.at("port")).port(redisPort))
	if external := values.at("cluster", "externalAccess"); external.enabled() {
		service = external.at("service")
	}
	spec.Expose = exposeService(service)
}

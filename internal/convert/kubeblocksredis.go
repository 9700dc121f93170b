package convert

import (
	"cmp"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis"
	"drover.dev/drover/internal/engine/redis/node"
)

const unknownShards = "KubeBlocks gives each shard, and so its Service, a random name"

func (c *conversion) kubeBlocksRedis(s *source, addon string) {
	spec := s.root.at("spec")
	if shardings := shardingsOf(spec); len(shardings) > 0 {
		c.kubeBlocksSharded(s, shardings[0], addon)
		return
	}
	var data, sentinel *component
	for _, item := range spec.at("componentSpecs").items() {
		switch role := roleOf(item); {
		case strings.Contains(role, "sentinel") && sentinel == nil:
			sentinel = readComponent(item.at("name"), item)
		case !strings.Contains(role, "sentinel") && !strings.Contains(role, "proxy") && data == nil:
			data = readComponent(item.at("name"), item)
		}
	}
	if data == nil {
		spec.at("componentSpecs").fail("it has no Redis component")
		return
	}
	d := c.startResource(redis.Driver, s)
	target := &d.cluster.(*v1.Redis).Spec
	c.avoid(d, d.sourceName+"-"+data.name)
	d.groups[data.name] = node.DataGroup
	if sentinel != nil {
		d.groups[sentinel.name] = node.SentinelGroup
	}
	target.Expose = c.kubeBlocksServer(d, &target.RedisFamilySpec, addon, data, sentinel)
	data.recordOldRedis(d, target.Distribution)
	target.Members = data.replicas.within(1, maxRedisMembers)
	if sentinel != nil {
		target.Sentinel = &v1.Sentinel{Members: sentinel.replicas.within(minSentinels, maxSentinels), Resources: sentinel.resources}
		sentinel.pod(d.pod(&target.Sentinel.PodTemplate))
	}
}

// recordOldRedis knows the names that the Redis add-on's ComponentDefinitions give.
func (c *component) recordOldRedis(d *draft, distribution v1.RedisDistribution) {
	switch {
	case distribution != v1.DistributionRedis:
		d.old.UnknownAddress = "convert does not know the Services of KubeBlocks' Valkey add-on"
	case definition(c.spec).key == "componentDefRef":
		d.old.UnknownAddress = "with componentDefRef, the names of Services depend on the release of KubeBlocks"
	default:
		d.answersAtName("", "-"+c.name+"-redis", redisPort)
		if d.old.SecretName == "" && d.nameField.filled {
			d.hasPassword(d.sourceName+"-"+c.name+"-account-default", passwordKey)
		}
	}
}

func (c *conversion) kubeBlocksSharded(s *source, sharding *field, addon string) {
	d := c.startResource(redis.ClusterDriver, s)
	target := &d.cluster.(*v1.RedisCluster).Spec
	sharding.at("shardingDef").take()
	shard := readComponent(sharding.at("name"), sharding.at("template"))
	if !sharding.at("shards").filled {
		sharding.at("shards").guess("is absent, so there are 3 shards")
	}
	shard.shards = counted{sharding.at("shards").count(3), sharding.at("shards")}
	target.Expose = c.kubeBlocksServer(d, &target.RedisFamilySpec, addon, shard, nil)
	d.old.UnknownAddress = unknownShards
	target.Shards, target.MembersPerShard = shard.shards.within(1, maxShards), shard.replicas.within(1, maxPerShard)
}

// kubeBlocksServer reads what both shapes share, and folds in the OpsRequests. Sentinel may be nil.
func (c *conversion) kubeBlocksServer(d *draft, family *v1.RedisFamilySpec, addon string, data, sentinel *component) *v1.Expose {
	var fallback string
	family.Distribution, fallback = redisDistribution(cmp.Or(definition(data.spec).value, addon))
	data.version(d, fallback)
	data.readStorage()
	c.foldOpsRequests(d, data, sentinel)
	d.spec.Resources, d.spec.Storage = data.resources, data.storage
	d.setTermination(d.source.root.at("spec", "terminationPolicy"))
	data.access(d, family)
	data.pod(d.pod(&d.spec.PodTemplate))
	return data.expose()
}

func (c *component) access(d *draft, family *v1.RedisFamilySpec) {
	for _, account := range c.spec.at("systemAccounts").items() {
		if secret := account.at("secretRef"); account.at("name").value == "default" && secret.filled {
			account.at("name").take()
			family.Auth.Auth = userPassword(secret.at("name"), secret.at("password"))
			d.hasPassword(family.Auth.SecretName, cmp.Or(family.Auth.Key, passwordKey))
			d.expectBeside(secret.at("namespace"))
		}
	}
	if family.Auth.SecretName == "" {
		c.spec.at("systemAccounts").guess("names no Secret for the user default, so Drover generates a new password")
	}
	if c.spec.at("tls").flag(false) {
		secret := c.spec.at("issuer", "secretRef")
		c.spec.at("issuer", "name").take()
		family.TLS = userTLS(secret.at("name"), secret.at("ca"), secret.at("cert"), secret.at("key"))
		family.TLS.Enabled, d.old.TLS = true, true
	}
}

package convert

import (
	"cmp"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis"
	"drover.dev/drover/internal/engine/redis/node"
)

const unknownShards = "KubeBlocks gives each shard, and so its Service, a random name"

// component is the part of a KubeBlocks Cluster that an OpsRequest can change.
type component struct {
	name string
	// spec is the component, or the template of a sharding.
	spec             *field
	replicas, shards counted
	resources        v1.Resources
	storage          v1.Storage
}

// counted is a count and the field that last changed it.
type counted struct {
	count int32
	from  *field
}

func (c counted) within(least, most int32) int32 { return c.from.within(c.count, least, most) }

func readComponent(name, spec *field) *component {
	spec.at("name").take()
	definition(spec).take()
	return &component{
		name: name.word(), spec: spec, resources: resources(spec.at("resources")),
		replicas: counted{spec.at("replicas").count(1), spec.at("replicas")},
	}
}

func definition(spec *field) *field {
	return first(spec.at("componentDef"), spec.at("componentDefRef"))
}

func (c *conversion) kubeBlocks(s *source) {
	spec := s.root.at("spec")
	addon := first(spec.at("clusterDef"), spec.at("clusterDefinitionRef")).word()
	spec.at("topology").take()
	if shardings := first(spec.at("shardings"), spec.at("shardingSpecs")).items(); len(shardings) > 0 {
		c.kubeBlocksSharded(s, shardings[0], cmp.Or(shardings[0].at("shardingDef").word(), addon))
		return
	}
	var data, sentinel *component
	for _, item := range spec.at("componentSpecs").items() {
		switch role := item.at("name").value + " " + definition(item).value; {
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
		d.answersAtOwnName("-"+c.name+"-redis", redisPort)
		if d.old.SecretName == "" && d.nameField.filled {
			d.hasPassword(d.sourceName+"-"+c.name+"-account-default", passwordKey)
		}
	}
}

func (c *conversion) kubeBlocksSharded(s *source, sharding *field, addon string) {
	d := c.startResource(redis.ClusterDriver, s)
	target := &d.cluster.(*v1.RedisCluster).Spec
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
	cluster, spec := data.spec.source.root.at("spec"), data.spec
	server := cmp.Or(definition(spec).value, addon, spec.at("name").value)
	if !strings.Contains(server, "redis") && !strings.Contains(server, "valkey") {
		definition(spec).fail("convert reads only KubeBlocks' Redis and Valkey clusters")
	}
	var fallback string
	family.Distribution, fallback = redisDistribution(server)
	version := spec.at("serviceVersion")
	series := server[strings.LastIndex(server, "-")+1:]
	if !versionTag.MatchString(series) || strings.Contains(series, ".") {
		series = "" // A longer number is that of the add-on.
	}
	d.setVersion(version, cmp.Or(version.word(), series), fallback)

	templates := spec.at("volumeClaimTemplates")
	if template := dataClaim(templates, func(item *field) *field { return item.at("name") }, "data"); template != nil {
		data.storage = claim(template.at("spec"), "1Gi")
	} else {
		data.storage = noVolume(templates)
	}
	c.foldOpsRequests(d, data, sentinel)
	d.spec.Resources, d.spec.Storage = data.resources, data.storage

	d.setTermination(cluster.at("terminationPolicy"))
	data.access(d, family)
	data.pod(d.pod(&d.spec.PodTemplate))
	for _, service := range append(spec.at("services").items(), cluster.at("services").items()...) {
		if exposed := expose(first(service.at("serviceType"), service.at("spec", "type")), service.at("annotations")); exposed != nil {
			service.at("name").take()
			service.at("podService").take()
			return exposed
		}
	}
	return nil
}

func (d *draft) setTermination(policy *field) {
	chosen := policy.choice("Delete", "WipeOut", "Halt", "DoNotTerminate")
	if d.setDeletion(policy, chosen == "Delete" || chosen == "WipeOut"); chosen == "DoNotTerminate" {
		policy.guess("Drover does not block deletion, so deletionPolicy is Retain")
	}
}

// expectBeside reads the namespace of a Secret.
func (d *draft) expectBeside(namespace *field) {
	if namespace.word() != d.cluster.GetNamespace() {
		namespace.drop("the Secret must be in the cluster's namespace")
	}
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

func (c *component) pod(p *pod) {
	cluster := c.spec.source.root.at("spec")
	p.placement(c.spec.at("schedulingPolicy"), cluster.at("schedulingPolicy"))
	if p.Spec.Tolerations == nil {
		p.tolerations(first(c.spec.at("tolerations"), cluster.at("tolerations")))
	}
	p.metadata(c.spec)
	p.account(c.spec.at("serviceAccountName"))
	p.engineVariables(c.spec.at("env"))
}

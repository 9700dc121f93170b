package convert

import (
	"cmp"
	"fmt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis"
	"drover.dev/drover/internal/engine/redis/node"
)

// The API's bounds.
const (
	maxShards, maxPerShard     = 256, 6
	maxRedisMembers            = 16
	minSentinels, maxSentinels = 3, 9
)

const otherMasterName = "clients must ask Sentinels for the name in Drover's binding Secret"

// otSize is the default of the charts, and of the resources that have one.
const otSize = 3

func (c *conversion) otCluster(s *source) {
	ot := otFieldsOf(s)
	d := ot.start(c, redis.ClusterDriver)
	spec := &d.cluster.(*v1.RedisCluster).Spec
	for _, role := range []string{"leader", "follower"} {
		d.groups[role], d.groups[d.sourceName+"-"+role] = "", ""
	}
	d.groups["cluster"] = ""
	d.answersAtName("", "-leader", redisPort)

	size := ot.main.at("clusterSize")
	leaders, followers := ot.leader.at("replicas"), ot.follower.at("replicas")
	both := size.count(otSize)
	if ot.isChart && both != otSize && (!leaders.filled || !followers.filled) {
		size.guess("is taken for leaders and followers, though some releases of the chart set their replicas to 3")
	}
	spec.Shards = first(leaders, size).within(leaders.count(both), 1, maxShards)
	replicas := followers.count(both)
	perShard := (replicas + spec.Shards - 1) / spec.Shards
	if replicas%spec.Shards != 0 {
		followers.guess(fmt.Sprintf("%d followers do not divide among %d shards, so each has %d", replicas, spec.Shards, perShard))
	}
	spec.MembersPerShard = followers.within(1+perShard, 1, maxPerShard)
	if persistence := ot.main.at("persistenceEnabled"); !persistence.flag(true) {
		d.settings = append(d.settings, setting{persistence, spec.Config, "appendonly", "false"}, setting{persistence, spec.Config, "save", ""})
	}
	for _, key := range []string{"nodeSelector", "tolerations", "affinity", "topologySpreadConstraints", "resources", "redisConfig"} {
		if ofLeaders, ofFollowers := ot.leader.at(key), ot.follower.at(key); string(ofLeaders.raw) == string(ofFollowers.raw) {
			ofFollowers.take()
		} else if ofLeaders.filled {
			ofLeaders.guess("now holds for all members, since any may lead")
		}
	}
	spec.Expose = ot.server(c, d, &spec.RedisFamilySpec)
}

func (c *conversion) otUnsharded(s *source) {
	ot := otFieldsOf(s)
	d := ot.start(c, redis.Driver)
	for _, other := range c.sources {
		if other.kind == kindOTSentinel && other.skipped == "" && other.isBeside(d) {
			c.avoid(d, otFieldsOf(other).sentinelSet())
		}
	}
	spec := otGroupsOf(d)
	spec.Members, spec.Expose = 1, ot.server(c, d, &spec.RedisFamilySpec)
	if s.kind == kindOTSingle {
		d.answersAtName("", "", redisPort)
		return
	}
	d.answersAtName("", "-master", redisPort)
	size := ot.main.at("clusterSize")
	spec.Members = size.within(size.count(otSize), 1, maxRedisMembers)
	if own := ot.top.at("sentinel"); own.filled && own.at("enabled").flag(!ot.isChart) {
		sentinels(d, own.at("size"), own, own)
		return
	}
	c.fold(kindOTSentinel, d, func(other *source) bool {
		watcher := otFieldsOf(other)
		if spec.Sentinel != nil || cmp.Or(watcher.watched().value, otCharts[kindOTReplicas].name) != d.sourceName {
			return false
		}
		watcher.watched().take()
		watcher.sentinels(d)
		return true
	})
}

// otLoneSentinel has to make up the Redis that the Sentinels watch.
func (c *conversion) otLoneSentinel(s *source) {
	ot := otFieldsOf(s)
	d := c.start(redis.Driver, ot.watched(), s.root.at("metadata", "namespace"), otCharts[kindOTReplicas].name)
	c.avoid(d, ot.sentinelSet())
	d.old.UnknownAddress = "the RedisReplication that these Sentinels watch is not in the input"
	spec := otGroupsOf(d)
	spec.Members = otSize
	ot.watched().guess("that RedisReplication is not in the input, so the Redis has 3 members and Drover's defaults; convert both together")
	ot.release(d, &spec.RedisFamilySpec)
	if ot.access(d, &spec.RedisFamilySpec); !ot.secretName.filled {
		d.login.doubtedBy = ot.watched()
	}
	ot.sentinels(d)
}

func otGroupsOf(d *draft) *v1.RedisSpec {
	for _, value := range []string{d.sourceName, "standalone", "replication"} {
		d.groups[value] = node.DataGroup
	}
	for _, value := range []string{d.sourceName + "-s", "sentinel"} {
		d.groups[value] = node.SentinelGroup
	}
	return &d.cluster.(*v1.Redis).Spec
}

func (ot *otFields) watched() *field { return ot.top.at("redisSentinelConfig", "redisReplicationName") }

// sentinelSet is the name of the StatefulSet and the Service of a RedisSentinel.
func (ot *otFields) sentinelSet() string {
	return first(ot.top.source.root.at("metadata", "name"), ot.main.at("name")).value + "-sentinel"
}

func (ot *otFields) sentinels(d *draft) {
	d.groups[ot.sentinelSet()] = node.SentinelGroup
	sentinels(d, ot.main.at("clusterSize"), ot.container, ot.top)
	ot.top.at("redisSentinelConfig", "masterGroupName").drop(otherMasterName)
}

// sentinels adds Sentinels, whose container and pod are described by two mappings.
func sentinels(d *draft, size, container, podSpec *field) {
	sentinel := &v1.Sentinel{Members: size.within(size.count(otSize), minSentinels, maxSentinels), Resources: resources(container.at("resources"))}
	d.cluster.(*v1.Redis).Spec.Sentinel = sentinel
	p := d.pod(&sentinel.PodTemplate)
	p.placement(podSpec, container)
	p.pullPolicy(container.at("imagePullPolicy"))
	p.account(podSpec.at("serviceAccountName"))
	p.engineVariables(podSpec.at("env"))
	p.containers(&p.Spec.Containers, podSpec.at("sidecars").itemOrItems(), "sidecar")
}

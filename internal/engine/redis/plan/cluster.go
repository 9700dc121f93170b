// Package plan is the Redis family's half of the planner. It is pure.
package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

const shardPrefix = "shard-"

// ShardName is the group name of a shard.
func ShardName(index int) string { return shardPrefix + strconv.Itoa(index) }

// Wish is what the spec asks of the servers.
type Wish struct {
	Config map[string]string
	Logins node.Logins
	// Certificate describes the one that a member would get now. It is nil when members are to have none.
	Certificate func(*lifecycle.Member) pki.Issued
	// TLSBus is false for a Redis, and for a cluster from the first release.
	TLSBus bool
	// Timeout is spec.failover.timeout, or 0.
	Timeout time.Duration
	// Addresses holds what each member that has one yet announces: to the clients of a RedisCluster, or to Sentinels.
	// Addressed means that each is to have one, and Exposed that it is outside Kubernetes.
	Addresses          map[string]node.Announce
	Exposed, Addressed bool
	// Unsharded is for a Redis, and Front names the pod that its Service leads to.
	Unsharded bool
	Front     string
}

// Observed is what a member's agent reported.
type Observed struct {
	node.Facts
	// Server and Peers are the parsed Info and Nodes. They are zero when the server gave no answer.
	Server node.Info
	Peers  node.View
	// Handshakes are the IPs that the server has yet to meet.
	Handshakes []string
}

// Cluster is the reading of one Snapshot. It implements lifecycle.Engine.
type Cluster struct {
	snapshot *lifecycle.Snapshot
	wish     Wish
	memory   *memory
	shards   []*shard
	// members leaves out the retired ones.
	members []*member
	byName  map[string]*member
	byID    map[string]*member
	health  *lifecycle.Health
	// revise, if set, has the last word on a member's settings.
	revise func(*member, *node.Settings)
}

// Read works out who is who, and who leads each shard.
func Read(s *lifecycle.Snapshot, wish Wish, seen map[string]*Observed) (*Cluster, error) {
	memory, err := recall(s)
	if err != nil {
		return nil, err
	}
	c := &Cluster{snapshot: s, wish: wish, memory: memory, byName: map[string]*member{}, byID: map[string]*member{}}
	for _, group := range s.Record.Groups {
		if group.Members > 0 {
			c.addShard(group.Name)
		}
	}
	slices.SortFunc(c.shards, func(a, b *shard) int { return cmp.Compare(a.index, b.index) })
	maps.DeleteFunc(memory.Shards, func(name string, _ *shardMemory) bool { return c.shard(name) == nil })
	for _, m := range s.Members {
		c.addMember(m, seen[m.Name])
	}
	for _, shard := range c.shards {
		maps.DeleteFunc(shard.Nodes, func(name string, _ identity) bool { return c.byName[name] == nil && !c.recallable(s.Member(name)) })
		maps.DeleteFunc(shard.Behind, func(name string, _ int64) bool { return c.byName[name] == nil })
		// One whose member has been replaced may still run, and vote, wherever the silent members are.
		if deposed := c.byID[shard.Deposed]; deposed != nil && !deposed.silent() || !slices.ContainsFunc(c.members, (*member).silent) {
			shard.Deposed = ""
		}
		if c.findPrimary(shard); !s.Follows() {
			shard.Heir = ""
		}
	}
	c.learnBus()
	c.health = c.assess()
	return c, nil
}

func (c *Cluster) addShard(name string) {
	if c.memory.Shards[name] == nil {
		c.memory.Shards[name] = &shardMemory{}
	}
	if c.memory.Shards[name].Nodes == nil {
		c.memory.Shards[name].Nodes = map[string]identity{}
	}
	index, _ := strconv.Atoi(strings.TrimPrefix(name, shardPrefix))
	c.shards = append(c.shards, &shard{shardMemory: c.memory.Shards[name], name: name, title: c.word(name, "the cluster"), index: index})
}

func (c *Cluster) addMember(from *lifecycle.Member, seen *Observed) {
	shard, retired := c.shard(from.Group), c.snapshot.Retired(from)
	if shard == nil || retired && from.Pod == nil {
		return
	}
	m := &member{Member: from, shard: shard, seen: seen}
	known, volume := shard.Nodes[m.Name], c.snapshot.Volume(from)
	switch {
	case seen != nil:
		known, m.self = identity{ID: seen.ID, Volume: volume}, seen.Peers.Self()
	case known.Volume != "" && known.Volume != volume:
		known = identity{}
	}
	if m.id = known.ID; m.id == "" && !known.Unknown {
		delete(shard.Nodes, m.Name)
	} else {
		shard.Nodes[m.Name] = known
	}
	c.byName[m.Name] = m
	if retired {
		shard.remains = append(shard.remains, m)
		return
	}
	shard.members, c.members = append(shard.members, m), append(c.members, m)
	if m.id != "" {
		c.byID[m.id] = m
	}
}

func (c *Cluster) shard(name string) *shard {
	for _, s := range c.shards {
		if s.name == name {
			return s
		}
	}
	return nil
}

// word picks the text for the kind, since a Redis shows its users neither shards nor slots.
func (c *Cluster) word(sharded, unsharded string) string {
	if c.wish.Unsharded {
		return unsharded
	}
	return sharded
}

// goal is the number of shards that the spec wants.
func (c *Cluster) goal() int { return len(c.snapshot.Desired.Groups) }

// Shards counts the shards that exist, whatever their state.
func (c *Cluster) Shards() int { return len(c.shards) }

func (c *Cluster) owners() []*shard {
	return slices.DeleteFunc(slices.Clone(c.shards), func(s *shard) bool { return s.slots.Empty() })
}

// Sustain keeps primaries open, and labelled: a Redis's Service for replicas selects by that, and so does an autoscaler of shards.
func (c *Cluster) Sustain(plan *lifecycle.Plan) {
	for _, s := range c.shards {
		c.finishAssignment(s)
		c.noteLaggards(s)
		c.confirm(plan, s)
	}
	for _, m := range c.members {
		role := RoleReplica
		if m == m.shard.primary {
			role = RolePrimary
		}
		if m.Staying() && m.Pod.Role != role {
			plan.Do(lifecycle.LabelPod{Member: m.Name, UID: m.Pod.UID, Role: role})
		}
	}
	lifecycle.Remember(&plan.Record, c.memory)
}

// Converge plans repairs first, then changes of membership and slots.
func (c *Cluster) Converge(plan *lifecycle.Plan) {
	defer lifecycle.Remember(&plan.Record, c.memory)
	if c.snapshot.Follows() {
		c.follow(plan)
		return
	}
	c.giveSource(plan)
	c.noteLostFence(plan)
	c.bootstrap(plan)
	c.mend(plan)
	if plan.Record.Bootstrapped {
		for _, s := range c.shards {
			c.failOver(plan, s)
			c.appoint(plan, s)
		}
		c.rebuild(plan)
		c.adoptOrphans(plan)
		if !c.assign(plan) {
			c.introduce(plan)
		}
		c.attach(plan)
		c.forget(plan)
		c.reshard(plan)
		c.reassert(plan)
		c.vouch(plan)
		c.outbid(plan)
	}
	c.configure(plan)
}

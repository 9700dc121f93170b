// Package plan is the Redis family's half of the planner. It is pure.
package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/engine/redis/step"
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
	// Certificate describes the one that a member would get now, with TLS.
	TLS         bool
	Certificate func(*lifecycle.Member) pki.Issued
	// Addresses holds what each member that has one yet announces: to clients when Exposed, or to Sentinels when Addressed.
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

type shard struct {
	*shardMemory
	name    string
	index   int
	members []*member
	// remains are retired members whose pods still exist.
	remains []*member
	// primary is the member with the recorded node ID; nil if there is none, or its volume is gone.
	primary *member
	// slots are the primary's, by its own word if it answers.
	slots slots.Set
}

type member struct {
	*lifecycle.Member
	shard *shard
	// seen is nil when the agent gave no answer.
	seen *Observed
	id   string
	self node.Entry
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
		c.findPrimary(shard)
	}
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
	c.shards = append(c.shards, &shard{shardMemory: c.memory.Shards[name], name: name, index: index})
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

// findPrimary follows the servers' own rule: of all claims to a shard's slots, the highest epoch wins.
func (c *Cluster) findPrimary(s *shard) {
	candidates := []string{s.Primary}
	for _, m := range s.members {
		candidates = append(candidates, m.id)
		if m.seen != nil && c.byID[m.seen.Follows] == nil && !c.ledAnother(s, m.seen.Follows) {
			candidates = append(candidates, m.seen.Follows)
		}
	}
	var best node.Entry
	for _, id := range candidates {
		if claim, claims := c.claimOf(id); claims && (best.ID == "" || claim.Epoch > best.Epoch) {
			best = claim
		}
	}
	// A recorded primary that is silent may have taken writes that no view knows of.
	recorded := c.byID[s.Primary]
	steppedDown := recorded != nil && recorded.seen != nil && (recorded.seen.Follows != "" || !recorded.seen.HasSlots)
	// While slots are promised, views may still name the lost owner. Only a member's own word counts then.
	credible := s.Claim.Empty() || c.byID[best.ID].leads()
	if best.ID != "" && credible && (best.Epoch > s.Epoch || steppedDown || s.Primary == "" || s.Primary == unknownPrimary) {
		s.lead(best.ID, best.Epoch)
	}
	s.primary = c.byID[s.Primary]
	claim, _ := c.claimOf(s.Primary)
	s.slots = claim.Slots
}

func (c *Cluster) ledAnother(s *shard, id string) bool {
	return slices.ContainsFunc(c.shards, func(other *shard) bool { return other != s && (other.Primary == id || other.Former == id) })
}

// claimOf returns the best knowledge of a node, and whether by that it is a primary with slots.
func (c *Cluster) claimOf(id string) (claim node.Entry, claims bool) {
	m := c.byID[id]
	if id == "" || m.up() {
		if m != nil {
			claim = m.self
		}
		return claim, claim.Follows == "" && !claim.Slots.Empty()
	}
	for _, viewer := range c.members {
		if !viewer.up() {
			continue
		}
		if entry := viewer.seen.Peers.Find(id); entry != nil && entry.Follows == "" && !entry.Slots.Empty() && (claim.ID == "" || entry.Epoch > claim.Epoch) {
			claim = *entry
		}
	}
	if m == nil || m.seen == nil {
		return claim, claim.ID != ""
	}
	// Its agent has read from the disk what the server cannot say.
	if m.seen.Follows != "" || !m.seen.HasSlots {
		return node.Entry{}, false
	}
	claim.ID, claim.Epoch = id, m.seen.Epoch
	return claim, true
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

// Sustain keeps primaries' leases running.
func (c *Cluster) Sustain(plan *lifecycle.Plan) {
	for _, s := range c.shards {
		c.finishClaim(s)
		c.noteLaggards(s)
		c.confirm(plan, s)
	}
	lifecycle.Remember(&plan.Record, c.memory)
}

// Converge plans repairs first, then changes of membership and slots.
func (c *Cluster) Converge(plan *lifecycle.Plan) {
	c.bootstrap(plan)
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
		c.outbid(plan)
	}
	c.configure(plan)
	lifecycle.Remember(&plan.Record, c.memory)
}

// up reports whether the server answered, and has loaded its data.
func (m *member) up() bool {
	return m != nil && m.seen != nil && m.self.ID != "" && !m.seen.Server.Loading
}

// leads reports whether the server is up and a primary.
func (m *member) leads() bool { return m.up() && m.self.Follows == "" }

// serves reports whether it is a primary that clients can use, as far as its role goes.
func (m *member) serves() bool { return m.leads() && m.seen.Writable && m.seen.Server.ClusterOK }

// blank reports whether it is a primary with no slots and no keys.
func (m *member) blank() bool { return m.leads() && m.self.Slots.Empty() && m.seen.Server.Keys == 0 }

func (m *member) holdsCopy() bool { return m.seen.Copy.History != "" || m.seen.Server.Keys > 0 }

func (m *member) peer() step.Peer {
	return step.Peer{Name: m.Name, Shard: m.Group, IP: m.Pod.IP, ID: m.id}
}

// all reports whether every member of the shard passes the test.
func (s *shard) all(test func(*member) bool) bool {
	return !slices.ContainsFunc(s.members, func(m *member) bool { return !test(m) })
}

// primaryLost reports whether the recorded primary is known to be on no member's volume.
func (s *shard) primaryLost() bool {
	return s.Primary != "" && s.primary == nil && s.all(func(m *member) bool { return !s.Nodes[m.Name].Unknown })
}

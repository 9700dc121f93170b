package plan

import (
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
)

// While a cluster follows a source, the primary of each shard is a stand-in, and every member is its replica.
// One of them is the shard's heir: the Service of a Redis leads to it, and the cut-over promotes it.

// follow takes the place of Converge until the opening.
func (c *Cluster) follow(plan *lifecycle.Plan) {
	following := plan.Record.Following
	c.giveSource(plan)
	if c.reportFollowing(plan); following == nil {
		c.adoptShape(plan)
		return
	}
	if c.opens() {
		plan.Report(v1.ReasonCuttingOver, "opening the cluster for writes")
		if c.open(plan) {
			return
		}
	}
	for _, m := range c.members {
		switch {
		case m.damaged(): // Its files are kept, and it copies the source again.
			plan.SetAside(m.Member, proof.Served(m.Name, append(m.shard.othersInStep(m), m.sourceIfReachable()...)))
		case m.blank() && m.seen.Settings.Follow.Copies():
			plan.Discard(m.Member, proof.Empty(m.Name, proof.Look{Taken: true, FoundData: m.holdsCopy()}), false, "it started before the spec had follow")
		}
	}
	c.introduce(plan)
	c.forget(plan)
	if len(c.shards) >= len(following.Groups) {
		c.configure(plan)
	}
}

func (c *Cluster) giveSource(plan *lifecycle.Plan) {
	for _, m := range c.members {
		if m.seen != nil {
			plan.GiveSource(c.snapshot, m.Member, m.seen.Upstream.Sight, c.snapshot.Follows() || c.guards(m))
		}
	}
}

// guards reports whether the member is to keep the source fenced after the opening. The first shard does that for all.
func (c *Cluster) guards(m *member) bool {
	return c.snapshot.Record.Following != nil && c.snapshot.Source != nil && m.shard.index == 0
}

// noteLostFence follows the opening.
func (c *Cluster) noteLostFence(plan *lifecycle.Plan) {
	for _, m := range c.members {
		if following := plan.Record.Following; following != nil && m.seen != nil && m.seen.Upstream.FenceLostAt > following.FenceLostAt {
			plan.ChangeFollowing(func(next *lifecycle.Following) { next.FenceLostAt = m.seen.Upstream.FenceLostAt })
			plan.Do(lifecycle.Notef("FenceSource", "the source was taking writes, which this cluster does not get, and is fenced again"))
		}
	}
}

func (c *Cluster) adoptShape(plan *lifecycle.Plan) {
	for _, m := range c.members {
		seen := c.upstream(m)
		if len(seen.Shards) == 0 || c.refusalOf(seen) != "" {
			continue
		}
		var groups []lifecycle.FollowedGroup
		for index, owned := range seen.Shards {
			groups = append(groups, lifecycle.FollowedGroup{Name: c.word(ShardName(index), node.DataGroup), Share: owned.String()})
		}
		plan.BeginFollowing(groups)
		return
	}
}

// followOrder is a member's Settings.Follow. A fence goes out in the very pass that decides on it, since the record is written first.
func (c *Cluster) followOrder(m *member, following *lifecycle.Following) *node.Follow {
	switch {
	case following == nil:
		return nil
	case following.Stage == lifecycle.StageOpen && c.guards(m):
		return &node.Follow{Open: true, Fence: following.Fence}
	case following.Stage == lifecycle.StageOpen || m.shard.index >= len(following.Groups):
		return nil
	}
	order := &node.Follow{Shards: make([]slots.Set, len(following.Groups)), Shard: m.shard.index, Fence: following.Fence, Lift: following.Lift}
	for i, group := range following.Groups {
		_ = order.Shards[i].UnmarshalText([]byte(group.Share)) // adoptShape has written it.
	}
	return order
}

// opens also holds under a record that is older than a promotion.
func (c *Cluster) opens() bool {
	following := c.snapshot.Record.Following
	return following != nil && (following.Stage == lifecycle.StageOpening || slices.ContainsFunc(c.shards, func(s *shard) bool { return s.primary != nil }))
}

// open promotes the heirs, and reports whether it has planned that.
func (c *Cluster) open(plan *lifecycle.Plan) (promotes bool) {
	following, opened := c.snapshot.Record.Following, true
	for _, s := range c.mirrors() {
		if s.primary != nil {
			continue
		}
		opened = false
		heir := c.byName[s.Heir]
		forced := following.Forced && c.cutOff(s) != nil
		if !heir.holdsSource() || !heir.Staying() || !c.drains(heir) && !forced {
			plan.Report(v1.ReasonCuttingOver, "%s opens once a member is seen to have all of the source's writes", s.title)
			continue
		}
		s.lead(heir.id, c.highestEpoch())
		plan.Do(step.TakeOver{Peer: heir.peer(), Follows: heir.self.Follows, Epoch: s.Epoch + 1, FromSource: true})
		promotes = true
	}
	if opened {
		plan.ChangeFollowing(func(next *lifecycle.Following) { next.Stage = lifecycle.StageOpen })
	}
	return promotes || opened
}

// mirrors leaves out shards that were made before the spec had follow.
func (c *Cluster) mirrors() []*shard {
	return slices.DeleteFunc(slices.Clone(c.shards), func(s *shard) bool { return s.index >= c.goal() })
}

// followerMayStop keeps a copy readable where the spec has room for that, and never gives up the last one.
func (c *Cluster) followerMayStop(m *member) lifecycle.Verdict {
	switch following := c.snapshot.Record.Following; {
	case !m.holdsSource():
		return lifecycle.Verdict{}
	case following != nil && following.Stage != lifecycle.StageFollowing:
		return wait("the cut-over comes first")
	case (c.snapshot.Ephemeral(m.Group) || c.healthOf(m).Volatile) && c.faultOf(m) != nil && !c.upstream(m).Outgrown:
		return wait("it would lose its copy, and the source cannot be followed")
	}
	for _, other := range m.shard.members {
		if other != m && !c.snapshot.Leaving(other.Member) && (!other.Staying() || !other.holdsSource() && c.faultOf(other) == nil) {
			return wait("%s is not ready", other.Name)
		}
	}
	return lifecycle.Verdict{}
}

func (c *Cluster) followerExpendable(from *lifecycle.Member) proof.Proof {
	m, s := c.byName[from.Name], c.shard(from.Group)
	switch {
	case s == nil || s.index >= c.goal() || c.snapshot.Record.Following == nil:
		answers := m != nil && m.seen != nil
		neverRan := c.snapshot.Record.Following == nil || !c.snapshot.Ephemeral(from.Group) && (from.Claim == nil || !from.Claim.Bound)
		return proof.Empty(from.Name, proof.Look{Taken: answers || neverRan, FoundData: answers && m.holdsCopy()})
	case c.opens() || c.upstream(m).Stopped != "": // What it holds, the others may have given up.
		return proof.Proof{}
	}
	return proof.Served(from.Name, s.othersInStep(m)).Or(proof.Empty(from.Name, proof.Look{Taken: m.up(), FoundData: m.up() && m.holdsCopy()}))
}

func (s *shard) othersInStep(m *member) (others proof.Part) {
	for _, other := range s.members {
		if other != m && other.holdsSource() && other.Staying() && other.seen.Upstream.InStep && !other.losesVolume() {
			others = append(others, other.Name)
		}
	}
	return others
}

func (m *member) sourceIfReachable() proof.Part {
	if m.seen == nil || m.seen.Upstream.Given == "" || m.seen.Upstream.Fault != "" || m.seen.Upstream.Stopped != "" {
		return nil
	}
	return proof.Part{"the source"}
}

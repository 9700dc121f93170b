package plan

import (
	"fmt"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
)

// bootstrap shares out the slots, once, when both the record and every disk say that it never happened.
func (c *Cluster) bootstrap(plan *lifecycle.Plan) {
	if plan.Record.Bootstrapped || !c.inShape() || slices.ContainsFunc(c.members, func(m *member) bool { return !m.up() }) {
		return
	}
	if restore := c.snapshot.Record.Restore; restore != nil {
		c.crownSeeds(plan, restore)
		return
	}
	plan.Record.Bootstrapped = true
	if slices.ContainsFunc(c.members, func(m *member) bool { return !m.blank() }) {
		plan.Do(lifecycle.Notef("Adopt", "the volumes already hold a cluster"))
		return
	}
	plan.Do(lifecycle.Notef("Bootstrap", "%s", c.founding(len(c.shards))))
	c.shareOut(slots.All(), c.shards)
}

func (c *Cluster) founding(shards int) string {
	return c.word(fmt.Sprintf("forming a new cluster of %d shards", shards), "starting with no data")
}

// inShape reports whether the record has just the members that the spec wants.
func (c *Cluster) inShape() bool {
	return len(c.shards) == c.goal() && !slices.ContainsFunc(c.shards, func(s *shard) bool {
		return len(s.members) != c.snapshot.Desired.Group(s.name).Members
	})
}

func (c *Cluster) shareOut(free slots.Set, among []*shard) {
	total := free.Len()
	for i, s := range among {
		s.Claim, free = free.Cut(slots.Share(total, len(among), i))
		c.crown(s, c.blankCandidate(s))
	}
}

func (c *Cluster) crown(s *shard, m *member) {
	s.lead(m.id, 0)
	s.primary, s.slots = m, nil
}

// blankCandidate picks the empty member whose node has the fewest primaries, so that losing a node leaves a majority.
func (c *Cluster) blankCandidate(s *shard) (best *member) {
	fewest := 0
	for _, m := range s.members {
		if !m.blank() {
			continue
		}
		neighbours := 0
		for _, other := range c.shards {
			if other != s && other.primary != nil && other.primary.Pod != nil && other.primary.Pod.Node.Name == m.Pod.Node.Name {
				neighbours++
			}
		}
		if best == nil || neighbours < fewest && !c.snapshot.Leaving(m.Member) {
			best, fewest = m, neighbours
		}
	}
	return best
}

// appoint gives a primary to a shard that has no data.
func (c *Cluster) appoint(plan *lifecycle.Plan, s *shard) {
	vacant := s.Primary == "" || s.primaryLost() && (!s.Claim.Empty() || c.orphans().Empty())
	strayed := s.primary.up() && s.primary.self.Follows != "" && s.slots.Empty() && c.unserved().Empty()
	outgrown := s.primary.blank() && c.snapshot.Leaving(s.primary.Member) && s.index < c.goal() && c.idle(s) && c.unserved().Empty()
	if !vacant && !strayed && !outgrown || s.index >= c.goal() && s.Claim.Empty() && !c.moving(s) {
		return
	}
	// Waiting a moment for all members lets primaries spread over the nodes.
	if s.Primary == "" && !s.all(func(m *member) bool { return m.up() || m.UnreadyFor > peerWait }) {
		return
	}
	if candidate := c.blankCandidate(s); candidate != nil && (!outgrown || !c.snapshot.Leaving(candidate.Member)) {
		c.crown(s, candidate)
		plan.Do(lifecycle.Notef("Appoint", "%s is to be the primary of the empty %s", candidate.Name, s.name))
	} else if first := s.members[0]; first.up() && c.Expendable(first.Member) {
		plan.Discard(first.Member, false, "it must start empty to lead "+s.name)
	}
}

// orphans are the slots that no shard's primary owns or is about to.
func (c *Cluster) orphans() slots.Set {
	left := slots.All()
	for _, s := range c.shards {
		if left = left.Minus(s.Claim); !s.primaryLost() {
			left = left.Minus(s.slots)
		}
	}
	return left
}

// lostShards had slots, and have no copy on any volume.
func (c *Cluster) lostShards() []*shard {
	lost := slices.DeleteFunc(slices.Clone(c.shards), func(s *shard) bool {
		return !s.primaryLost() || !s.Claim.Empty() || !s.all(func(m *member) bool { return m.up() && !c.mayInherit(m, true) })
	})
	if len(lost) == 0 || c.orphans().Empty() {
		return nil
	}
	return lost
}

func (c *Cluster) loss() *lifecycle.Loss {
	lost := c.lostShards()
	if len(lost) == 0 {
		return nil
	}
	names, ids := make([]string, len(lost)), []string{c.snapshot.Record.ClusterID}
	for i, s := range lost {
		names[i], ids = s.name, append(ids, s.Primary)
		if s.Primary == unknownPrimary {
			ids = append(ids, s.members[0].id)
		}
	}
	return &lifecycle.Loss{Token: lifecycle.Token(ids...), Groups: names, What: fmt.Sprintf("every copy of %s is gone", c.word(strings.Join(names, ", "), "the data"))}
}

// rebuild starts lost shards empty, once that has been accepted.
func (c *Cluster) rebuild(plan *lifecycle.Plan) {
	loss := c.health.Loss
	if loss == nil || !c.snapshot.Accepts(loss) {
		return
	}
	lost := c.lostShards()
	for _, s := range c.shards {
		if !slices.Contains(lost, s) && s.Primary != "" && !s.primary.up() {
			plan.Hold(v1.ReasonReplacing, "the lost data is given up once the primary of %s says which slots it owns", s.name)
			return
		}
	}
	for _, s := range lost {
		if c.blankCandidate(s) == nil {
			plan.Discard(s.members[0].Member, false, "it must start empty to lead "+s.name)
			return
		}
	}
	if len(lost) > 0 {
		plan.Do(lifecycle.Note{Reason: "Rebuild", Message: loss.What + "; starting empty", Destructive: true})
		c.shareOut(c.orphans(), lost)
	}
}

// adoptOrphans returns slots to the shard that holds their keys, when a failover has left them with no owner.
func (c *Cluster) adoptOrphans(plan *lifecycle.Plan) {
	orphans := c.orphans()
	unsure := func(s *shard) bool {
		return !s.Claim.Empty() || s.Primary != "" && !s.primary.up() || !s.slots.Empty() && !s.primary.leads()
	}
	if orphans.Empty() || c.health.Loss != nil || slices.ContainsFunc(c.shards, unsure) || c.busyWithRoles(plan) {
		return
	}
	for _, s := range c.shards {
		if !s.primary.leads() {
			continue
		}
		if s.Claim = orphans.Intersect(c.heritage(s)); !s.Claim.Empty() {
			orphans = orphans.Minus(s.Claim)
			plan.Do(lifecycle.Note{Reason: "AdoptSlots", Message: c.word(fmt.Sprintf("%d slots with no owner go to %s", s.Claim.Len(), s.name), s.primary.Name+" is to be primary"), Destructive: true})
		}
	}
	if !orphans.Empty() && c.agreed() {
		plan.Hold(v1.ReasonSlotsUnassigned, "no member owns or remembers slots %s; run CLUSTER ADDSLOTS on the primary that holds their keys", orphans)
	}
}

// busyWithRoles reports whether slots may be changing hands just now.
func (c *Cluster) busyWithRoles(plan *lifecycle.Plan) bool {
	for _, state := range c.snapshot.Jobs {
		if state.Running {
			return true
		}
	}
	return slices.ContainsFunc(plan.Steps, func(s lifecycle.Step) bool { return s.About().Destructive }) ||
		slices.ContainsFunc(c.shards, func(s *shard) bool {
			return s.primary.up() && s.primary.self.Follows != "" && c.byID[s.primary.self.Follows].in(s)
		})
}

func (m *member) in(s *shard) bool { return m != nil && m.shard == s }

// heritage is the slots that were on their way to the shard, or that some view ascribes to one of its nodes.
func (c *Cluster) heritage(s *shard) (heritage slots.Set) {
	if len(c.shards) == 1 {
		return slots.All()
	}
	for _, viewer := range c.members {
		if !viewer.up() {
			continue
		}
		for _, entry := range viewer.seen.Peers {
			if entry.ID == s.Former || c.byID[entry.ID].in(s) {
				heritage = heritage.Union(entry.Slots)
			}
		}
	}
	// A source lets go of a slot only after the target has all of its keys.
	for _, move := range c.memory.Moves {
		if move.To == s.name {
			heritage = heritage.Union(move.Slots)
		} else {
			heritage = heritage.Minus(move.Slots)
		}
	}
	return heritage
}

// assign gives primaries the slots that the record promises them. It reports whether one is still alone,
// and so can take its epoch by command rather than by collision.
func (c *Cluster) assign(plan *lifecycle.Plan) (alone bool) {
	for _, s := range c.shards {
		if s.Claim.Empty() {
			continue
		}
		plan.Hold(v1.ReasonForming, "%s", c.word("giving "+s.name+" its slots", "choosing the primary"))
		if !s.primary.leads() {
			continue
		}
		if len(s.primary.seen.Peers) == 1 && s.primary.self.Epoch == 0 {
			alone = true
		} else if s.primary.self.Slots.Empty() && !c.knowsAll(s.primary) {
			continue // It must know the highest epoch in order to pass it.
		}
		plan.Do(step.Assign{Peer: s.primary.peer(), Slots: s.Claim, Epoch: c.highestEpoch() + 1 + uint64(s.index), Primaries: c.mayOwn(s.Claim)})
	}
	return alone
}

// mayOwn lists the primaries that own some of the slots, or cannot say. A view may still ascribe them to one
// that gave them to a node that is gone, and before Redis 7.2 gossip never mends that.
func (c *Cluster) mayOwn(set slots.Set) (ids []string) {
	for _, s := range c.shards {
		if !s.primary.leads() || !s.slots.Intersect(set).Empty() {
			ids = append(ids, s.Primary)
		}
	}
	return ids
}

// finishClaim drops what the primary has got, and what turns out to be another's.
func (c *Cluster) finishClaim(s *shard) {
	left := s.Claim
	for _, owner := range c.shards {
		if owner.primary.leads() {
			left = left.Minus(owner.slots)
		}
	}
	if !s.Claim.Empty() && left.Empty() && s.primary.leads() {
		s.Claim, s.Epoch = nil, s.primary.self.Epoch
	}
}

package plan

import (
	"fmt"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/slots"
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
		s.Promised, free = free.Cut(slots.Share(total, len(among), i))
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
	vacant := s.Primary == "" || s.primaryLost() && (!s.Promised.Empty() || c.orphans().Empty())
	strayed := s.primary.up() && s.primary.self.Follows != "" && s.slots.Empty() && c.unserved().Empty()
	outgrown := s.primary.blank() && c.snapshot.Leaving(s.primary.Member) && s.index < c.goal() && c.idle(s) && c.unserved().Empty()
	if !vacant && !strayed && !outgrown || s.index >= c.goal() && s.Promised.Empty() && !c.moving(s) {
		return
	}
	// Waiting a moment for all members lets primaries spread over the nodes.
	if s.Primary == "" && !s.all(func(m *member) bool { return m.up() || m.UnreadyFor > peerWait }) {
		return
	}
	if candidate := c.blankCandidate(s); candidate != nil && (!outgrown || !c.snapshot.Leaving(candidate.Member)) {
		c.crown(s, candidate)
		plan.Do(lifecycle.Notef("Appoint", "%s is to be the primary of the empty %s", candidate.Name, s.name))
	} else if first := s.members[0]; first.up() {
		plan.Discard(first.Member, c.Expendable(first.Member), false, "it must start empty to lead "+s.title)
	}
}

// lostShards had slots, and have no copy on any volume.
func (c *Cluster) lostShards() []*shard {
	lost := slices.DeleteFunc(slices.Clone(c.shards), func(s *shard) bool {
		return !s.primaryLost() || !s.Promised.Empty() || !s.all(func(m *member) bool { return m.up() && !c.mayInherit(m, true) })
	})
	// Slots that seem to have no owner may be those of a primary that cannot say so.
	mute := func(s *shard) bool { return s.primary != nil && !s.primary.up() && s.slots.Empty() }
	if len(lost) == 0 || c.orphans().Empty() || slices.ContainsFunc(c.shards, mute) {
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
	if loss == nil || !c.snapshot.Accepts(loss) || c.damageLoss() != nil {
		return
	}
	lost := c.lostShards()
	for _, s := range c.shards {
		if !slices.Contains(lost, s) && s.Primary != "" && !s.primary.leads() {
			plan.Report(v1.ReasonReplacing, "the lost data is given up once the primary of %s says which slots it owns", s.title)
			return
		}
	}
	for _, s := range lost {
		if c.blankCandidate(s) == nil {
			plan.Discard(s.members[0].Member, c.snapshot.Consent(loss, s.members[0].Name), false, "it must start empty to lead "+s.title)
			return
		}
	}
	if len(lost) > 0 {
		plan.Do(lifecycle.Note{Reason: "Rebuild", Message: loss.What + "; starting empty", Destructive: true})
		c.shareOut(c.orphans(), lost)
	}
}

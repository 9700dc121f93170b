package plan

import (
	"cmp"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
)

func (m move) id() string { return m.From + ">" + m.To }

func (c *Cluster) moving(s *shard) bool {
	return slices.ContainsFunc(c.memory.Moves, func(m move) bool { return m.From == s.name || m.To == s.name })
}

// idle reports whether the shard has no part in any move, recorded or not.
func (c *Cluster) idle(s *shard) bool {
	// A deposed primary keeps its markers, which mean nothing once it has no slots.
	return !c.moving(s) && s.all(func(m *member) bool { return !m.leads() || !m.self.Open() || m != s.primary && m.self.Slots.Empty() })
}

// Progress tells how far a change in the number of shards has come. It is nil when there is none.
func (c *Cluster) Progress() *v1.SlotMove {
	total := c.memory.Resharding.Total
	if total == 0 {
		return nil
	}
	return &v1.SlotMove{Moved: int32(max(total-c.misplaced()-c.unlocated(), 0)), Total: int32(total)}
}

// unlocated counts the slots whose owner no member that answers can name. They must not pass for moved.
func (c *Cluster) unlocated() int {
	left := slots.All()
	for _, s := range c.shards {
		left = left.Minus(s.slots)
	}
	for _, m := range c.memory.Moves { // These can seem to have left before they have arrived.
		if from := c.shard(m.From); from != nil && from.primary.leads() {
			left = left.Minus(m.Slots)
		}
	}
	return left.Len()
}

func (c *Cluster) surplus(s *shard) int {
	return s.slots.Len() - slots.Share(slots.Count, c.goal(), s.index)
}

func (c *Cluster) misplaced() (count int) {
	for _, s := range c.shards {
		count += max(c.surplus(s), 0)
	}
	return count
}

// reshard evens out the slots. Shards with too many only give and shards with too few only take,
// so no slot moves twice, however often the plan is made anew.
func (c *Cluster) reshard(plan *lifecycle.Plan) {
	c.memory.Moves = slices.DeleteFunc(c.memory.Moves, c.finished)
	c.adoptOpenSlots(plan)
	misplaced, progress := c.misplaced(), &c.memory.Resharding
	if misplaced == 0 && len(c.memory.Moves) == 0 {
		*progress = resharding{}
		return
	}
	if progress.Goal != c.goal() || progress.Total < misplaced {
		*progress = resharding{Goal: c.goal(), Total: misplaced}
	}
	wait := c.beginMoves(plan)
	for _, move := range c.memory.Moves {
		wait = cmp.Or(c.runMove(plan, move), wait)
	}
	if wait != "" {
		wait = ": " + wait
	}
	if c.unlocated() > 0 {
		plan.Report(v1.ReasonMovingSlots, "it is not known how many of %d slots have moved%s", progress.Total, wait)
	} else {
		plan.Report(v1.ReasonMovingSlots, "%d of %d slots have moved%s", progress.Total-misplaced, progress.Total, wait)
	}
}

func (c *Cluster) finished(m move) bool {
	from, to, state := c.shard(m.From), c.shard(m.To), c.snapshot.Jobs[m.id()]
	switch {
	case state.Running:
		return false
	case from == nil || to == nil:
		return true
	case !to.primary.leads():
		return false
	case m.Goal != c.goal() && from.primary.leads() && state.Done && state.Step.ID() == c.moveStep(m).About().ID():
		return c.stillConcerns(m).Minus(from.slots).Minus(to.slots).Empty()
	}
	unfinished := slots.Keys(to.primary.self.Importing).Union(slots.All().Minus(to.slots))
	if from.primary.leads() {
		unfinished = unfinished.Union(from.slots).Union(slots.Keys(from.primary.self.Migrating))
	}
	return c.stillConcerns(m).Intersect(unfinished).Empty()
}

// stillConcerns leaves out of a move the slots that a third shard has come to own, as after a loss.
func (c *Cluster) stillConcerns(m move) slots.Set {
	left := m.Slots
	for _, other := range c.shards {
		if other.name != m.From && other.name != m.To && other.primary.leads() {
			left = left.Minus(other.slots)
		}
	}
	return left
}

func (c *Cluster) moveStep(m move) step.Move {
	source := c.shard(m.From)
	from, to, left := source.primary, c.shard(m.To).primary, source.slots.Intersect(m.Slots).Len()
	return step.Move{
		From: from.peer(), To: to.peer(), Slots: m.Slots, Bytes: source.bytesOf(left), Atomic: m.Atomic, Abandoned: m.Goal != c.goal(),
		FromLimit: from.Pod.MemoryLimit, ToLimit: to.Pod.MemoryLimit,
	}
}

func (c *Cluster) runMove(plan *lifecycle.Plan, m move) (wait string) {
	for _, name := range []string{m.From, m.To} {
		s := c.shard(name)
		if s == nil {
			return ""
		}
		// A server that is busy with a batch may miss an observation, and that must not end the job.
		busy := c.snapshot.Jobs[m.id()].Running && s.primary != nil && !s.primary.up() && s.primary.UnreadyFor < peerWait
		if !s.primary.serves() && !busy || !s.primary.Staying() || s.Fencing {
			return "waiting for the primary of " + name
		}
	}
	plan.Run(m.id(), c.moveStep(m))
	return ""
}

// adoptOpenSlots finishes moves that the record does not know, such as one that a person began.
func (c *Cluster) adoptOpenSlots(plan *lifecycle.Plan) {
	if len(c.memory.Moves) > 0 || !c.unserved().Empty() {
		return
	}
	for _, s := range c.shards {
		if !s.primary.leads() || !s.primary.self.Open() {
			continue
		}
		self := s.primary.self
		for _, other := range c.shards {
			if other == s || !other.primary.leads() {
				continue
			}
			open := move{From: other.name, To: s.name, Slots: slots.Keys(self.Importing).Intersect(other.slots)}
			if open.Slots.Empty() {
				open = move{From: s.name, To: other.name}
				for slot, id := range self.Migrating {
					if c.byID[id].in(other) && s.slots.Has(slot) {
						open.Slots = open.Slots.Union(slots.Of(slot))
					}
				}
			}
			if !open.Slots.Empty() {
				c.memory.Moves = append(c.memory.Moves, open)
				return
			}
		}
		if !slices.ContainsFunc(c.shards, func(other *shard) bool { return other.Primary != "" && !other.primary.up() }) {
			plan.Do(step.Unmark{Peer: s.primary.peer(), Slots: slots.Keys(self.Importing).Union(slots.Keys(self.Migrating))})
		}
	}
}

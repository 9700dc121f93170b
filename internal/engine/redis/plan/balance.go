package plan

import (
	"cmp"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
)

// maxMoves bounds the moves that run side by side. No shard is part of two.
const maxMoves = 8

// transfer is a number of slots that one shard is to give to another.
type transfer struct {
	from, to *shard
	count    int
}

// transfers pairs surpluses with deficits, as if the moves under way were done. The pairs do not depend on the order
// in which they are carried out, so they can be told in advance.
func (c *Cluster) transfers(shards []*shard) (transfers []transfer) {
	need := map[*shard]int{}
	for _, s := range shards {
		need[s] = -c.surplus(s)
		for _, m := range c.memory.Moves {
			if m.From == s.name {
				need[s] += m.Slots.Intersect(s.slots).Len()
			} else if m.To == s.name {
				need[s] -= m.Slots.Minus(s.slots).Len()
			}
		}
	}
	for _, from := range shards {
		for _, to := range shards {
			if count := min(-need[from], need[to]); count > 0 {
				transfers = append(transfers, transfer{from, to, count})
				need[from] += count
				need[to] -= count
			}
		}
	}
	return transfers
}

func (c *Cluster) beginMoves(plan *lifecycle.Plan) (wait string) {
	if wait := c.whyNotBegin(); wait != "" {
		if len(c.memory.Moves) > 0 {
			return ""
		}
		return wait
	}
	if len(c.memory.Moves) == 0 && !c.fits(plan) {
		return ""
	}
	free := func(s *shard) bool {
		if !c.idle(s) {
			return false
		}
		why := c.whyNotPart(plan, s)
		wait = cmp.Or(wait, why)
		return why == ""
	}
	for _, next := range c.transfers(c.shards) {
		if len(c.memory.Moves) == maxMoves || !free(next.from) || !free(next.to) {
			continue
		}
		_, given := next.from.slots.Cut(next.from.slots.Len() - next.count)
		atomic := func(m *member) bool {
			return m.up() && m.seen.Server.MovesAtomically() && m.seen.Server.Valkey == next.to.primary.seen.Server.Valkey
		}
		c.memory.Moves = append(c.memory.Moves, move{
			From: next.from.name, To: next.to.name, Slots: given, Goal: c.goal(), Atomic: next.from.all(atomic) && next.to.all(atomic),
		})
	}
	if len(c.memory.Moves) > 0 {
		return ""
	}
	return wait
}

func (c *Cluster) whyNotBegin() string {
	switch {
	case slices.ContainsFunc(c.memory.Moves, func(m move) bool { return m.Goal != c.goal() }):
		return "an earlier move is being ended"
	case c.snapshot.Backups.Saving():
		return "a backup comes first"
	case c.snapshot.Record.Restore != nil:
		return "the restore comes first"
	case !c.unserved().Empty():
		return "not all slots are served"
	case !c.agreed():
		return "waiting for all members to know each other"
	}
	return ""
}

// whyNotPart says why a shard cannot begin to give or take slots.
func (c *Cluster) whyNotPart(plan *lifecycle.Plan, s *shard) string {
	if !s.primary.serves() || !s.primary.Staying() || s.Fencing || !s.Promised.Empty() {
		return "waiting for the primary of " + s.name
	}
	// If the source's epoch rose in a collision, it could win back slots that it has just given away.
	for _, other := range c.members {
		if other != s.primary && other.leads() && other.self.Epoch == s.primary.self.Epoch && !s.slots.Empty() {
			return "waiting for " + s.primary.Name + " to have an epoch of its own"
		}
	}
	if c.surplus(s) > 0 {
		return ""
	}
	wanted := c.snapshot.Desired.Group(s.name)
	for _, m := range s.members {
		switch {
		case c.snapshot.Leaving(m.Member) && m != s.primary:
		case m.losesVolume() || plan.Deletes(m.Name): // That was allowed because its shard holds nothing.
			return "waiting for " + m.Name + " to get a new volume"
		case c.health.Members[m.Name].Unready != nil || !m.Staying():
			return "waiting for " + m.Name + ", so that moved keys keep their copies"
		case m.Pod.Revision != wanted.Pod.Revision() || c.snapshot.Leaving(m.Member):
			return s.name + " is brought up to date first"
		case !m.seen.Settings.Equal(c.settings(m, c.snapshot.Record.Following)) || !m.seen.Settings.Announce.Redirect && !c.usesPodIPs():
			return "waiting for the settings of " + m.Name
		}
	}
	return ""
}

// fits checks the whole change before any of it begins.
func (c *Cluster) fits(plan *lifecycle.Plan) bool {
	incoming := map[*shard]int64{}
	for _, next := range c.transfers(c.shards) {
		incoming[next.to] += next.from.bytesOf(next.count)
	}
	for _, s := range c.shards {
		if more := incoming[s]; more > 0 && s.primary.leads() && !step.Fits(&s.primary.seen.Server, more) {
			server := &s.primary.seen.Server
			plan.Report(v1.ReasonDataWouldNotFit,
				"the data would not fit in %d shards: %s would need about %s of memory and has %s; raise the memory limit, delete keys, or keep more shards",
				c.goal(), s.name, lifecycle.Bytes(server.Memory+more), lifecycle.Bytes(server.MaxMemory))
			return false
		}
	}
	return true
}

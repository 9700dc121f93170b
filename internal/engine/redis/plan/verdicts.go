package plan

import (
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
)

// maxHandOverLag, in bytes, is what a replica can catch up on while writers are paused.
const maxHandOverLag = 32 << 20

var wait = lifecycle.Waitf

// drained reports whether a shard is known to hold nothing that clients could reach.
func (c *Cluster) drained(s *shard) bool {
	others := !slices.ContainsFunc(c.members, func(m *member) bool { return m.shard == s && m.leads() && !m.self.Slots.Empty() })
	return others && s.slots.Empty() && s.Claim.Empty() && c.idle(s) && c.unserved().Empty()
}

// Expendable proves, if it can, that the member's volume holds nothing that other members do not serve now.
func (c *Cluster) Expendable(member *lifecycle.Member) proof.Proof {
	s, m := c.shard(member.Group), c.byName[member.Name]
	switch {
	case !c.snapshot.Record.Bootstrapped:
		formed := c.snapshot.Record.Restore == nil && m != nil && m.seen != nil && m.seen.Copy.History != ""
		return proof.Empty(member.Name, proof.Look{Taken: true, FoundData: formed})
	case s == nil:
		return proof.Served(member.Name, c.everySlot()...)
	case m.up() && m.losesVolume() && m.Staying() && !m.seen.Unwilling:
		return proof.Proof{} // Until it stands by, a primary that stops could hand it the only copy of new writes.
	case c.drained(s):
		return proof.Served(member.Name, c.everySlot()...)
	}
	var servers proof.Part
	lasts := s.primary.serves() && s.primary.Staying() && !s.primary.losesVolume() && !s.primary.unsound()
	if lasts && !s.slots.Empty() && !s.Fencing {
		servers = s.primary.asOpenPrimary()
	}
	return proof.Served(member.Name, servers)
}

// everySlot is all data of the cluster, as a part for each primary that serves, and one for the slots that none does.
func (c *Cluster) everySlot() (parts []proof.Part) {
	for _, s := range c.owners() {
		if s.primary.serves() {
			parts = append(parts, s.primary.asOpenPrimary())
		}
	}
	if !c.unserved().Empty() {
		parts = append(parts, nil)
	}
	return parts
}

// MayRetire says whether a member can be removed with its volume.
func (c *Cluster) MayRetire(member *lifecycle.Member) lifecycle.Verdict {
	m := c.byName[member.Name]
	s := m.shard
	switch {
	case !c.snapshot.Record.Bootstrapped:
		return lifecycle.Verdict{}
	case s.index >= c.goal() && !c.drained(s):
		return wait("its slots must first be served by other shards")
	case s.index >= c.goal() && s.primary.leads() && s.primary.seen.Server.Keys > 0:
		stray := lifecycle.Findingf(v1.ReasonDrainBlocked, "%s owns no slots but still holds %d keys; if they stay, discard them with ReplaceMember",
			s.primary.Name, s.primary.seen.Server.Keys).With(v1.Remedy{Action: v1.ActionReplaceMember, Name: s.primary.Name, When: "To discard those keys"})
		return lifecycle.Verdict{Wait: stray.Message, Blocker: stray}
	case s.index >= c.goal():
		return lifecycle.Verdict{}
	case !c.Expendable(member).Holds() || m == s.primary:
		return wait("%s has no other primary that serves", s.title)
	case m.up() && (!m.seen.Settings.Standby || !m.seen.Applied):
		return wait("it could still become primary")
	case m.silent() && m.Pod != nil && m.Pod.Running:
		return wait("it does not answer, and could still become primary")
	}
	if m.inSync() {
		for _, other := range s.members {
			if !c.snapshot.Leaving(other.Member) && c.health.Members[other.Name].Unready != nil {
				return wait("%s is not ready to take its place", other.Name)
			}
		}
	}
	return lifecycle.Verdict{}
}

// MayStop says whether a member can restart now.
func (c *Cluster) MayStop(member *lifecycle.Member, stopping []*lifecycle.Member) lifecycle.Verdict {
	if c.snapshot.Retired(member) {
		return lifecycle.Verdict{}
	}
	m := c.byName[member.Name]
	s := m.shard
	switch {
	case !c.snapshot.Record.Bootstrapped || c.drained(s):
		return lifecycle.Verdict{}
	case m == s.primary:
		return c.mayStopPrimary(m, stopping)
	case m.up() && !m.holdsCopy() && m.self.Slots.Empty():
		return lifecycle.Verdict{}
	case !s.primary.serves() || !s.primary.Staying():
		return wait("%s has no primary that serves", s.title)
	case !m.inSync():
		return lifecycle.Verdict{}
	}
	for _, other := range s.members {
		if other != m && !c.snapshot.Leaving(other.Member) && (c.health.Members[other.Name].Unready != nil || !other.Staying()) {
			return wait("%s is not ready", other.Name)
		}
	}
	return lifecycle.Verdict{}
}

// mayStopPrimary is asked only for a primary that cannot hand over, so stopping it is a short outage.
func (c *Cluster) mayStopPrimary(m *member, stopping []*lifecycle.Member) lifecycle.Verdict {
	if why := c.pinnedByMove(m.shard); why != "" {
		return wait("%s", why)
	}
	if m.unsound() && !m.seen.Server.DiskError {
		return wait("it could not start from its files, and first writes them anew")
	}
	if !m.leads() && len(m.shard.members) > 1 {
		return wait("it may be the primary of %s, and cannot hand over now", m.shard.title)
	}
	if len(m.shard.members) > 1 && m.shard.hasSteadyReplica() && !m.self.Slots.Empty() {
		return wait("its replicas leave first")
	}
	// Two primaries down at once could cost the others their majority.
	for _, other := range c.owners() {
		stops := other.primary != nil && (!other.primary.Staying() || slices.Contains(stopping, other.primary.Member))
		if other != m.shard && m.serves() && (stops || !other.primary.serves()) {
			return wait("the primary of %s must serve first", other.name)
		}
	}
	return lifecycle.Verdict{}
}

// pinnedByMove says why a move keeps the shard's primary in place. A target whose move is failing
// is not kept, since more memory for it may be the cure.
func (c *Cluster) pinnedByMove(s *shard) string {
	for _, move := range c.memory.Moves {
		failing := c.snapshot.Jobs[move.id()].Err != ""
		open := s.primary.leads() && len(s.primary.self.Migrating) > 0
		if move.From == s.name && (!failing || open) || move.To == s.name && !failing {
			if from, to := c.shard(move.From), c.shard(move.To); from != nil && to != nil && from.primary.serves() && to.primary.serves() {
				return "slots are moving from " + move.From + " to " + move.To
			}
		}
	}
	return ""
}

// HandOver picks the replica that takes a primary's place.
func (c *Cluster) HandOver(from *lifecycle.Member, fit func(*lifecycle.Member) bool) lifecycle.Verdict {
	primary := c.byName[from.Name]
	s := primary.shard
	if len(s.members) == 1 && c.snapshot.Desired.Group(s.name).Members <= 1 {
		return lifecycle.Verdict{Never: "it has no replica"}
	}
	if primary.self.Open() && c.pinnedByMove(s) == "" || s.slots.Empty() {
		return lifecycle.Verdict{Never: "slots are open on it, or it has none"}
	}
	if why := c.pinnedByMove(s); why != "" {
		return wait("%s", why)
	}
	if !primary.serves() || !primary.Staying() {
		return wait("it does not serve")
	}
	verdict := wait("no replica of %s is ready and up to date", s.title)
	for _, m := range s.members {
		if m == primary || !m.inSync() || !fit(m.Member) {
			continue
		}
		old, next := &primary.seen.Server, &m.seen.Server
		switch {
		case m.seen.Unwilling || m.seen.Barred || old.Offset-next.Offset > maxHandOverLag:
			verdict = wait("%s is catching up", m.Name)
		case next.Rewriting:
			verdict = wait("%s is still writing its copy to disk", m.Name)
		case !next.Evicts && next.MaxMemory != old.MaxMemory && (old.MaxMemory == 0 || next.MaxMemory < old.MaxMemory) && !step.Fits(next, 0):
			verdict = wait("the data would not fit: %s needs %s of memory and has %s", m.Name, lifecycle.Bytes(next.Memory), lifecycle.Bytes(next.MaxMemory))
		default:
			return lifecycle.Verdict{Step: step.Switchover(primary.peer(), m.peer())}
		}
	}
	return verdict
}

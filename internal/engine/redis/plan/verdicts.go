package plan

import (
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
)

// maxHandOverLag, in bytes, is what a replica can catch up on while writers are paused.
const maxHandOverLag = 32 << 20

var wait = lifecycle.Waitf

// drained reports whether a shard is known to hold nothing that clients could reach.
func (c *Cluster) drained(s *shard) bool {
	claimsSlots := func(m *member) bool { return m.shard == s && m.leads() && !m.self.Slots.Empty() }
	switch {
	case !s.slots.Empty() || !s.Promised.Empty():
		return false
	case slices.ContainsFunc(c.members, claimsSlots):
		return false
	case !c.unserved().Empty(): // Those could be its own.
		return false
	}
	return c.idle(s)
}

// servers names the primary of a shard if that serves all its slots, and could do so again after a crash.
func (s *shard) servers() proof.Part {
	switch {
	case !s.primary.serves() || !s.primary.Staying():
		return nil
	case s.primary.unsound():
		return nil
	case s.slots.Empty() || s.Fencing:
		return nil
	}
	return s.primary.asOpenPrimary()
}

// mayStillInherit is true until a member that loses its volume stands by. A primary that stops could hand it the only copy of new writes.
func (m *member) mayStillInherit() bool {
	leaves := m.up() && m.losesVolume()
	return leaves && m.Staying() && !m.seen.Unwilling
}

// Expendable proves, if it can, that the member's volume holds nothing that other members do not serve now.
func (c *Cluster) Expendable(member *lifecycle.Member) proof.Proof {
	s, m := c.shard(member.Group), c.byName[member.Name]
	switch {
	case c.snapshot.Follows():
		return c.followerExpendable(member)
	case !c.snapshot.Record.Bootstrapped:
		hasHistory := m != nil && m.seen != nil && m.seen.Copy.History != ""
		return proof.Empty(member.Name, proof.Look{Taken: true, FoundData: hasHistory && c.snapshot.Record.Restore == nil})
	case s == nil:
		return proof.Served(member.Name, c.everySlot()...)
	case m.mayStillInherit():
		return proof.Proof{}
	case c.drained(s):
		return proof.Served(member.Name, c.everySlot()...)
	case s.primary.serves() && s.primary.losesVolume():
		return proof.Proof{}
	}
	return proof.Served(member.Name, s.servers())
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
	case c.snapshot.Follows() && c.Expendable(member).Holds():
		return lifecycle.Verdict{}
	case c.snapshot.Follows():
		return wait("no other member of %s is in step with the source", s.title)
	case s.index >= c.goal():
		return c.mayRetireShard(s)
	case !c.Expendable(member).Holds() || m == s.primary:
		return wait("%s has no other primary that serves", s.title)
	case m.up() && !m.standsBy():
		return wait("it could still become primary")
	case m.silent() && m.Pod != nil && m.Pod.Running:
		return wait("it does not answer, and could still become primary")
	case !m.inSync():
		return lifecycle.Verdict{}
	}
	for _, other := range s.members {
		if c.staysUnready(other) {
			return wait("%s is not ready to take its place", other.Name)
		}
	}
	return lifecycle.Verdict{}
}

func (m *member) standsBy() bool { return m.seen.Settings.Standby && m.seen.Applied }

func (c *Cluster) staysUnready(m *member) bool {
	return !c.snapshot.Leaving(m.Member) && c.health.Members[m.Name].Unready != nil
}

func (c *Cluster) mayRetireShard(s *shard) lifecycle.Verdict {
	switch {
	case !c.drained(s):
		return wait("its slots must first be served by other shards")
	case s.primary.leads() && s.primary.seen.Server.Keys > 0:
		stray := lifecycle.Findingf(v1.ReasonDrainBlocked, "%s owns no slots but still holds %d keys; if they stay, discard them with ReplaceMember",
			s.primary.Name, s.primary.seen.Server.Keys).With(v1.Remedy{Action: v1.ActionReplaceMember, Name: s.primary.Name, When: "To discard those keys"})
		return lifecycle.Verdict{Wait: stray.Message, Blocker: stray}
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
	holdsNothing := m.up() && !m.holdsCopy() && m.self.Slots.Empty()
	switch {
	case c.snapshot.Follows() && s.primary == nil:
		return c.followerMayStop(m)
	case !c.snapshot.Record.Bootstrapped || c.drained(s):
		return lifecycle.Verdict{}
	case m == s.primary:
		return c.mayStopPrimary(m, stopping)
	case holdsNothing:
		return lifecycle.Verdict{}
	case !s.primary.serves() || !s.primary.Staying():
		return wait("%s has no primary that serves", s.title)
	case !m.inSync():
		return lifecycle.Verdict{}
	}
	for _, other := range s.members {
		restarts := !c.snapshot.Leaving(other.Member) && !other.Staying()
		if other != m && (c.staysUnready(other) || restarts) {
			return wait("%s is not ready", other.Name)
		}
	}
	return lifecycle.Verdict{}
}

// mayStopPrimary is asked only for a primary that cannot hand over, so stopping it is a short outage.
func (c *Cluster) mayStopPrimary(m *member, stopping []*lifecycle.Member) lifecycle.Verdict {
	hasPeers := len(m.shard.members) > 1
	switch why := c.pinnedByMove(m.shard); {
	case why != "":
		return wait("%s", why)
	case m.unsound() && !m.seen.Server.DiskError:
		return wait("it could not start from its files, and first writes them anew")
	case hasPeers && !m.leads():
		return wait("it may be the primary of %s, and cannot hand over now", m.shard.title)
	case hasPeers && m.shard.hasSteadyReplica() && !m.self.Slots.Empty():
		return wait("its replicas leave first")
	case !m.serves():
		return lifecycle.Verdict{}
	}
	// Two primaries down at once could cost the others their majority.
	for _, other := range c.owners() {
		goesOn := other.primary.serves() && other.primary.Staying() && !slices.Contains(stopping, other.primary.Member)
		if other != m.shard && !goesOn {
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
		hasOpenSlots := s.primary.leads() && len(s.primary.self.Migrating) > 0
		gives := move.From == s.name && (!failing || hasOpenSlots)
		takes := move.To == s.name && !failing
		if (gives || takes) && c.primaryServes(move.From) && c.primaryServes(move.To) {
			return "slots are moving from " + move.From + " to " + move.To
		}
	}
	return ""
}

func (c *Cluster) primaryServes(name string) bool {
	s := c.shard(name)
	return s != nil && s.primary.serves()
}

// HandOver picks the replica that takes a primary's place.
func (c *Cluster) HandOver(from *lifecycle.Member, fit func(*lifecycle.Member) bool) lifecycle.Verdict {
	primary := c.byName[from.Name]
	s := primary.shard
	switch why := c.pinnedByMove(s); {
	case len(s.members) == 1 && c.snapshot.Desired.Group(s.name).Members <= 1:
		return lifecycle.Verdict{Never: "it has no replica"}
	case primary.self.Open() && why == "", s.slots.Empty():
		return lifecycle.Verdict{Never: "slots are open on it, or it has none"}
	case why != "":
		return wait("%s", why)
	case !primary.serves() || !primary.Staying():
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
		case hasLessMemory(next, old) && !next.Evicts && !step.Fits(next, 0):
			verdict = wait("the data would not fit: %s needs %s of memory and has %s", m.Name, lifecycle.Bytes(next.Memory), lifecycle.Bytes(next.MaxMemory))
		default:
			return lifecycle.Verdict{Step: lifecycle.Tell(primary.Target(), node.HandOver, m.id, lifecycle.AboutHandOver(primary.Name, m.Name))}
		}
	}
	return verdict
}

// hasLessMemory takes a maxmemory of 0 for no limit.
func hasLessMemory(next, old *node.Info) bool {
	return next.MaxMemory != 0 && (old.MaxMemory == 0 || next.MaxMemory < old.MaxMemory)
}

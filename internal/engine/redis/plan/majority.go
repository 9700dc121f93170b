package plan

import (
	"slices"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
)

// silent reports whether a member that has joined could be running out of the operator's sight.
func (m *member) silent() bool {
	return m != nil && m.seen == nil && m.id != "" && (m.Pod == nil || !m.Pod.Node.Gone)
}

// silentMajority returns the shards whose primaries, present or deposed, are silent, if those are enough for an election.
// A fence stops their writes but not their votes, so they can elect any replica that is cut off with them.
func (c *Cluster) silentMajority() []*shard {
	owners := c.owners()
	voters := len(owners)
	silent := slices.DeleteFunc(owners, func(s *shard) bool { return !s.primary.silent() && s.Deposed == "" })
	if !node.Outvotable(voters, len(silent)) {
		return nil
	}
	return silent
}

func (s *shard) silentReplicas() (count int) {
	for _, m := range s.members {
		if m != s.primary && m.silent() {
			count++
		}
	}
	return count
}

// whyNotOverrule holds a takeover back that would let a primary serve beside one that a silent majority has elected.
// One silent replica is harmless, since it starts closed. A second would confirm it.
func (c *Cluster) whyNotOverrule(s *shard) string {
	if !slices.Contains(c.silentMajority(), s) {
		return ""
	}
	for _, other := range c.owners() {
		if other != s && other.primary.leads() && other.silentReplicas() > 1 {
			return "most primaries do not answer, and could have elected a replica of " + other.name + " that takes writes"
		}
	}
	return ""
}

// outbid lifts epochs above any that a silent majority's elections can have given out. Else a replica that was elected
// there would win when the network heals, and erase all writes since the cut. An epoch that it shares with any primary
// would do for that too, since the collision raises it.
func (c *Cluster) outbid(plan *lifecycle.Plan) {
	majority, owners := c.silentMajority(), c.owners()
	exposed := func(s *shard) bool { return s.silentReplicas() > 0 && !slices.Contains(majority, s) }
	if majority == nil || !slices.ContainsFunc(owners, exposed) {
		return
	}
	var theirs uint64
	for _, s := range majority {
		if s.Deposed != "" {
			theirs = max(theirs, s.Epoch+uint64(len(owners)-len(majority)))
		}
	}
	var lowest *member
	for _, s := range owners {
		outbid := s.primary.leads() && s.primary.self.Epoch <= theirs && !s.Fencing && c.idle(s)
		if outbid && (lowest == nil || s.primary.self.Epoch < lowest.self.Epoch) {
			lowest = s.primary
		}
	}
	if lowest != nil && theirs > 0 {
		plan.Do(step.Outrank{Peer: lowest.peer(), Slots: lowest.self.Slots})
	}
}

package plan

import (
	"slices"
	"time"

	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
)

// gossipWait is ample for news of a role to reach a member that is being introduced on every pass.
const gossipWait = 5 * time.Second

// slotsAtRest reports whether a primary's epoch may be raised, which makes all of its claim win.
func (c *Cluster) slotsAtRest(plan *lifecycle.Plan) bool {
	return len(c.memory.Moves) == 0 && !c.busyWithRoles(plan) && c.unserved().Empty()
}

// reassert mends a member that missed a move. Before Redis 7.2 it goes on ascribing the slots to their former
// owner for as long as that has the higher epoch.
func (c *Cluster) reassert(plan *lifecycle.Plan) {
	if !c.slotsAtRest(plan) {
		return
	}
	owners := c.owners()
	for _, s := range owners {
		for _, former := range owners {
			if former == s || !s.primary.serves() || !former.primary.serves() || former.primary.self.Epoch <= s.primary.self.Epoch {
				continue
			}
			misled := func(m *member) bool {
				if !m.up() {
					return false
				}
				entry := m.seen.Peers.Find(former.Primary)
				return entry != nil && entry.Epoch > s.primary.self.Epoch && !entry.Slots.Intersect(s.slots).Empty()
			}
			if slices.ContainsFunc(c.members, misled) && former.slots.Intersect(s.slots).Empty() && s.all((*member).up) {
				plan.Do(step.Outrank{Peer: s.primary.peer(), Slots: s.slots})
				return
			}
		}
	}
}

// vouch mends a member that takes a replica for a primary. A replica speaks with its primary's epoch, and Valkey drops
// all that it says for as long as it remembers a higher one of the replica's own.
func (c *Cluster) vouch(plan *lifecycle.Plan) {
	for _, s := range c.shards {
		if !s.primary.leads() || s.Fencing || !slices.ContainsFunc(s.members, c.disbelieved) {
			continue
		}
		lasted := plan.Doubt(c.snapshot, "a replica of "+s.name+" is taken for a primary")
		if lasted >= gossipWait && (s.slots.Empty() || c.undisputed(s) && c.slotsAtRest(plan)) {
			plan.Do(step.Outrank{Peer: s.primary.peer(), Slots: s.slots})
		}
	}
}

// disbelieved reports whether a member that hears the replica lists it as a primary that outranks its real one.
func (c *Cluster) disbelieved(replica *member) bool {
	primary := replica.shard.primary
	return replica.up() && replica.self.Follows == primary.id && slices.ContainsFunc(c.members, func(viewer *member) bool {
		if !viewer.up() {
			return false
		}
		entry := viewer.seen.Peers.Find(replica.id)
		return entry != nil && !entry.Failing && entry.Follows == "" && entry.Epoch > primary.self.Epoch
	})
}

// undisputed reports whether no other member can have a claim to the shard's slots.
func (c *Cluster) undisputed(s *shard) bool {
	return s.primary.serves() && s.all((*member).up) && !slices.ContainsFunc(c.members, func(m *member) bool {
		return m != s.primary && !m.self.Slots.Intersect(s.slots).Empty()
	})
}

package plan

import (
	"slices"

	"drover.dev/drover/internal/engine/redis/node"
)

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
	credible := s.Promised.Empty() || c.byID[best.ID].leads()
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

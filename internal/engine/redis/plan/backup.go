package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/lifecycle"
)

// Sources picks a replica of each shard, or its primary where none is in sync.
func (c *Cluster) Sources() (sources lifecycle.Sources) {
	switch {
	case c.snapshot.Follows():
		return c.followerSources()
	case c.slotsMove():
		return lifecycle.Sources{Wait: "slots are moving"}
	case !c.unserved().Empty():
		return lifecycle.Sources{Wait: c.word("not all slots are served", "no primary serves")}
	}
	for i, s := range c.owners() {
		if !s.primary.serves() {
			return lifecycle.Sources{Wait: "the primary of " + s.title + " does not serve"}
		}
		from, primary := s.primary, &s.primary.seen.Server
		if at := slices.IndexFunc(s.members, func(m *member) bool { return m.inSync() && m.Staying() }); at >= 0 {
			from = s.members[at]
		}
		piece := backup.Piece{Group: c.word(ShardName(i), s.name), Slots: s.slots.String(), MemoryLimit: node.LimitFor(primary.Dataset)}
		if limit := s.primary.Pod.MemoryLimit; limit > 0 {
			piece.MemoryLimit = min(piece.MemoryLimit, limit)
		}
		sources.Pieces = append(sources.Pieces, lifecycle.Source{Piece: piece, Member: from.Member, After: backup.Mark{History: primary.History, Offset: primary.Offset}})
	}
	return sources
}

// followerSources needs members that are linked, since a replica gives no snapshot otherwise.
func (c *Cluster) followerSources() (sources lifecycle.Sources) {
	if c.health.Outage != nil || c.health.Follow.LagBytes == nil {
		return lifecycle.Sources{Wait: "the cluster is not in step with its source"}
	}
	for _, s := range c.mirrors() {
		from := c.byName[s.Heir]
		server := &from.seen.Server
		piece := backup.Piece{Group: s.name, Slots: s.slots.String(), MemoryLimit: min(node.LimitFor(server.Dataset), cmp.Or(from.Pod.MemoryLimit, math.MaxInt64))}
		sources.Pieces = append(sources.Pieces, lifecycle.Source{Piece: piece, Member: from.Member, After: backup.Mark{History: server.History, Offset: server.Offset}})
	}
	return sources
}

// slotsMove also sees the moves that this pass has planned.
func (c *Cluster) slotsMove() bool {
	return slices.ContainsFunc(c.shards, func(s *shard) bool { return !c.idle(s) })
}

// Layout tells which shard has which slots.
func (c *Cluster) Layout() string {
	if c.slotsMove() {
		return lifecycle.LayoutMoving
	}
	var layout []string
	for _, s := range c.owners() {
		layout = append(layout, s.name+"="+s.slots.String())
	}
	return strings.Join(layout, " ")
}

// crownSeeds gives each member that holds a piece of a backup the slots that go with it.
func (c *Cluster) crownSeeds(plan *lifecycle.Plan, restore *lifecycle.Restoring) {
	promised := make([]slots.Set, len(restore.Seeds))
	for i, seed := range restore.Seeds {
		if err := promised[i].UnmarshalText([]byte(seed.Slots)); err != nil {
			plan.Report(v1.ReasonRestoreFailed, "the manifest of backup %s is damaged: %v", restore.Name, err)
			return
		}
	}
	if len(restore.Seeds[0].Paths) > 0 {
		var flaw string
		if promised, flaw = c.slotsOfFiles(restore.Seeds); flaw != "" {
			plan.Report(v1.ReasonRestoreFailed, "%s. Delete the cluster with its volumes, and create it again", flaw)
			return
		}
	}
	for i, seed := range restore.Seeds {
		m := c.byName[seed.Member]
		m.shard.Promised = promised[i]
		c.crown(m.shard, m)
	}
	plan.Record.Bootstrapped = true
	plan.Do(lifecycle.Notef("Bootstrap", "forming the cluster around the data of backup %s", restore.Name))
}

// slotsOfFiles goes by the keys, since an RDB file does not say which slots its server had. A server takes those in which it has keys as it starts.
// A slot that has none goes with the one before it.
func (c *Cluster) slotsOfFiles(seeds []lifecycle.Seed) (shares []slots.Set, flaw string) {
	if len(seeds) == 1 {
		return []slots.Set{slots.All()}, ""
	}
	holders := map[int]int{}
	for i, seed := range seeds {
		m := c.byName[seed.Member]
		if m.self.Slots.Empty() && m.seen.Server.Keys > 0 {
			return nil, m.Name + " does not say in which slots its keys are"
		}
		for slot := range m.self.Slots.Each() {
			if other, taken := holders[slot]; taken {
				return nil, fmt.Sprintf("%s and %s both have keys in slot %d, so they are not from different shards of one cluster", seeds[other].Paths[0], seed.Paths[0], slot)
			}
			holders[slot] = i
		}
	}
	owned, holder := make([][]int, len(seeds)), 0
	for slot := range slots.Count {
		if next, held := holders[slot]; held {
			holder = next
		}
		owned[holder] = append(owned[holder], slot)
	}
	for _, share := range owned {
		shares = append(shares, slots.Of(share...))
	}
	return shares, ""
}

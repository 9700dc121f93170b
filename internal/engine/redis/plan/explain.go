package plan

import (
	"fmt"
	"maps"
	"slices"

	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
)

// Detail gives a primary's slots or keys, and the bytes that a replica has yet to get.
func (c *Cluster) Detail(from *lifecycle.Member) (detail lifecycle.Detail) {
	switch m := c.byName[from.Name]; {
	case m.leads():
		detail.Holds = c.word(fmt.Sprint(m.self.Slots.Len(), " slots"), fmt.Sprint(m.seen.Server.Keys, " keys"))
	case c.upstream(m).InStep:
		detail.Lag = lifecycle.Size(c.upstream(m).Lag)
	case m.up() && m.inSync():
		detail.Lag = lifecycle.Size(max(0, m.shard.primary.seen.Server.Offset-m.seen.Server.Offset))
	}
	return detail
}

// Foresee lists the moves of slots, by shard, since a new one has no primary yet.
func (c *Cluster) Foresee() (first, last []lifecycle.About) {
	if c.snapshot.Follows() && !c.snapshot.Record.Bootstrapped {
		return []lifecycle.About{{Reason: "Follow", Message: "copying the source, in the shape that it has, and following it until a CutOver"}}, nil
	}
	if !c.snapshot.Record.Bootstrapped {
		return []lifecycle.About{{Reason: "Bootstrap", Message: c.founding(c.goal())}}, nil
	}
	if at := slices.IndexFunc(c.members, func(m *member) bool { return m.seen != nil && m.seen.Settings != nil }); at >= 0 {
		has := c.members[at].seen.Settings
		if !maps.Equal(has.Config, c.wish.Config) {
			first = append(first, lifecycle.AboutNewConfig("the new config; a setting that cannot change live then restarts every pod"))
		}
		if !has.Logins.Equal(c.wish.Logins) {
			first = append(first, lifecycle.AboutNewConfig("the users and passwords"))
		}
	}
	if c.wish.Unsharded || c.snapshot.Follows() {
		return first, nil
	}
	shards := slices.Clone(c.shards)
	for index := range c.goal() {
		if c.shard(ShardName(index)) == nil {
			shards = append(shards, &shard{name: ShardName(index), index: index})
		}
	}
	var begun []transfer
	for _, m := range c.memory.Moves {
		if from, to := c.shard(m.From), c.shard(m.To); from != nil && to != nil && !m.Slots.Intersect(from.slots).Empty() {
			begun = append(begun, transfer{from, to, m.Slots.Intersect(from.slots).Len()})
		}
	}
	for _, next := range append(begun, c.transfers(shards)...) {
		first = append(first, step.AboutMove(next.count, next.from.name, next.to.name, next.from.bytesOf(next.count)))
	}
	return first, nil
}

// bytesOf estimates the memory that so many of the shard's slots take.
func (s *shard) bytesOf(count int) int64 {
	if !s.primary.leads() || s.primary.seen.Server.Keys == 0 || s.slots.Empty() {
		return 0
	}
	return s.primary.seen.Server.Dataset * int64(count) / int64(s.slots.Len())
}

// RestartsFor is false, since only a server that has tried a setting can tell.
func (*Cluster) RestartsFor(*lifecycle.Member) bool { return false }

// Downtime is that of a member with no replica.
func (c *Cluster) Downtime(m *lifecycle.Member) string {
	if c.byName[m.Name] == nil || c.snapshot.Desired.Group(m.Group).Members > 1 {
		return ""
	}
	if c.snapshot.Ephemeral(m.Group) {
		return "it has no replica and no volume, so its keys are lost"
	}
	return "it has no replica, so its keys are out of reach until it is back"
}

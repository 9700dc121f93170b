package plan

import (
	"fmt"
	"slices"

	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
)

// copiesOn counts the copies of shards that have started on a node, and those on their way to it.
func (c *Cluster) copiesOn(name string) (started, arriving int) {
	for _, shard := range c.view.Shards {
		if slices.Contains(shard.Started, name) {
			started += shard.Alike
		} else if slices.Contains(shard.Arriving, name) {
			arriving += shard.Alike
		}
	}
	return started, arriving
}

// Detail counts a data node's shards.
func (c *Cluster) Detail(from *lifecycle.Member) (detail lifecycle.Detail) {
	if m := c.byName[from.Name]; m != nil && m.roles.Data() && c.view != nil {
		started, arriving := c.copiesOn(m.Name)
		if detail.Holds = fmt.Sprint(started, " shards"); arriving > 0 {
			detail.Lag = fmt.Sprint(arriving, " shards")
		}
	}
	return detail
}

// Draining names the data nodes whose volumes are to go, and counts the copies of shards that are still on them.
func (c *Cluster) Draining() (names []string, copies int) {
	for _, m := range c.where(func(m *member) bool { return m.roles.Data() && c.losingVolume(m) }) {
		if names = append(names, m.Name); c.view != nil {
			started, _ := c.copiesOn(m.Name)
			copies += started
		}
	}
	return names, copies
}

// Foresee lists the drain, and the votes that move.
func (c *Cluster) Foresee() (first, last []lifecycle.About) {
	if !c.snapshot.Record.Bootstrapped {
		return []lifecycle.About{{Reason: "Found", Message: "starting one master first, which the other nodes join"}}, nil
	}
	if slices.ContainsFunc(c.members, func(m *member) bool { return c.RestartsFor(m.Member) }) {
		first = append(first, lifecycle.AboutNewConfig("the new config"))
	}
	if draining, copies := c.Draining(); len(draining) > 0 {
		first = append(first, allocate(lifecycle.Target{}, node.Allocation{}, draining, copies).About())
		last = append(last, allocate(lifecycle.Target{}, node.Allocation{}, nil, 0).About())
	}
	leaving := c.where(func(m *member) bool { return m.roles.Master() && c.leaving(m) })
	slices.SortStableFunc(leaving, func(a, b *member) int { return boolOrder(a == c.master) - boolOrder(b == c.master) })
	for _, m := range leaving {
		first = append(first, excludeVoter(lifecycle.Target{}, m.Name, m.id).About())
	}
	if len(leaving) > 0 {
		last = append(last, readmitVoters(lifecycle.Target{}).About())
	}
	return first, last
}

// RestartsFor is true for any change of config, roles or plugins.
func (c *Cluster) RestartsFor(from *lifecycle.Member) bool {
	m := c.byName[from.Name]
	return m != nil && m.seen != nil && m.seen.Settings != nil && !m.seen.Settings.Equal(c.settings(m).Launch)
}

// Downtime is what MayStop says that a restart costs, or an election.
func (c *Cluster) Downtime(m *lifecycle.Member) string {
	if cost := c.MayStop(m, nil).Cost; cost != "" || c.master == nil || c.master.Name != m.Name {
		return cost
	}
	return "it is the elected master, so changes to indices wait for an election"
}

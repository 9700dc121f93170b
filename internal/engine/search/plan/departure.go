package plan

import (
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
)

// maxExcludedVoters is the server's own limit.
const maxExcludedVoters = 10

// ownMark begins a second entry of the allocation filter, which matches no node. It tells Drover's entries from a person's,
// also after the record has been lost or put back.
const ownMark = "drover:"

// unawareMark is such an entry for the time that Drover has turned zone awareness off.
const unawareMark = ownMark + "awareness-off"

// losingVolume reports whether the member's volume is to go: with the member, or from under it.
func (c *Cluster) losingVolume(m *member) bool {
	return c.leaving(m) || m.Claim != nil && m.Claim.Terminating || c.snapshot.BeingReplaced(m.Member)
}

// lingers reports whether a removed member's pod may still be part of the cluster.
func (c *Cluster) lingers(name string) bool {
	m := c.snapshot.Member(name)
	return m != nil && c.snapshot.Retired(m) && m.Pod != nil
}

// drain works the exclusions out afresh, and leaves alone those that a person has made.
func (c *Cluster) drain(plan *lifecycle.Plan) {
	has := c.view.Allocation
	draining, copies := c.Draining()
	wanted, ours := has, []string(nil)
	wanted.Excluded = nil
	for _, name := range has.Excluded {
		if strings.HasPrefix(name, ownMark) {
			continue
		}
		isOurs := slices.Contains(c.memory.Draining, name) || slices.Contains(has.Excluded, ownMark+name)
		if isOurs {
			ours = append(ours, name)
		}
		if !isOurs || slices.Contains(draining, name) || c.lingers(name) {
			wanted.Excluded = append(wanted.Excluded, name)
		}
	}
	for _, name := range draining {
		if !slices.Contains(has.Excluded, name) {
			wanted.Excluded, ours = append(wanted.Excluded, name), append(ours, name)
		}
	}
	for _, name := range ours {
		if slices.Contains(wanted.Excluded, name) {
			wanted.Excluded = append(wanted.Excluded, ownMark+name)
		}
	}
	c.memory.Draining = ours

	marked := slices.Contains(has.Excluded, unawareMark)
	c.memory.Unaware = c.memory.Unaware || marked
	switch emptiesZone := c.emptiesZone(draining); {
	case emptiesZone && has.Awareness == nil:
		wanted.Awareness, c.memory.Unaware, marked = new(""), true, true
	case has.Awareness == nil || *has.Awareness != "":
		c.memory.Unaware = false
	case emptiesZone:
		c.memory.Unaware = true
	case c.memory.Unaware && !slices.ContainsFunc(ours, c.lingers):
		wanted.Awareness = nil
	}
	if marked && c.memory.Unaware && wanted.Awareness != nil {
		wanted.Excluded = append(wanted.Excluded, unawareMark)
	}
	if wanted.Equal(has) {
		c.explainDrain(plan, draining)
	} else {
		plan.Do(allocate(c.master.Target(), wanted, draining, copies))
	}
}

// emptiesZone reports whether a zone loses its last data node. Awareness counts that zone until the node
// has gone, and would not let a shard leave it for a zone that has a copy already.
func (c *Cluster) emptiesZone(draining []string) bool {
	zoneOf := func(m *member) string {
		if m.seen == nil || m.seen.Settings == nil {
			return ""
		}
		return m.seen.Settings.Zone
	}
	return slices.ContainsFunc(draining, func(name string) bool {
		m := c.byName[name]
		if m.seen != nil && m.seen.InForce[node.AwarenessSetting] != "" {
			return false // The rule is the user's own.
		}
		return len(c.where(func(other *member) bool {
			return other.roles.Data() && !slices.Contains(draining, other.Name) && zoneOf(other) == zoneOf(m)
		})) == 0
	})
}

func (c *Cluster) explainDrain(plan *lifecycle.Plan, draining []string) {
	// While nodes are still to come, the shard may only be waiting for them.
	complete := len(c.where(func(m *member) bool { return m.roles.Data() && m.joined && !c.leaving(m) })) == c.wanted(node.Roles.Data)
	b := c.view.Blocked
	if b == nil || !complete || !slices.Contains(draining, b.Node) {
		return
	}
	switch m := c.byName[b.Node]; {
	case c.snapshot.Vacating(m.Member) && c.MayStop(m.Member, nil).Wait != "":
		plan.Report(v1.ReasonDrainBlocked, "%s cannot leave %s, which is to get a new volume: %s. Change the index's allocation rules", b.Shard, b.Node, b.Why)
	case !c.leaving(m) && c.Expendable(m.Member).Holds(): // It is refilled from the copies that others have.
	case !slices.ContainsFunc(c.members, func(other *member) bool { return other.roles.Indexes() && !c.losingVolume(other) }):
		plan.Report(v1.ReasonDrainBlocked, "%s cannot leave %s, since no data node keeps its volume; add a member with a data role", b.Shard, b.Node)
	case c.strandedByUpgrade(plan, m):
		plan.Report(v1.ReasonOnlyCopy, "%s cannot leave %s, since the nodes that stay have an older version; add a member with a data role", b.Shard, b.Node)
	case c.leaving(m) || slices.ContainsFunc(c.view.Shards, func(shard node.Placement) bool { return shard.Shard == b.Shard && len(shard.Started) == 1 }):
		plan.Report(v1.ReasonDrainBlocked, "%s cannot leave %s: %s. Lower the index's replicas, change its allocation rules, or keep the node", b.Shard, b.Node, b.Why)
	}
}

// strandedByUpgrade reports whether m has been newer than all data nodes that stay, for longer than a roll takes to reach the next.
// A shard never moves to an older node, and that node may be waiting for a copy on m.
func (c *Cluster) strandedByUpgrade(plan *lifecycle.Plan, m *member) bool {
	runs := func(m *member) lifecycle.Release { return lifecycle.Release{Version: c.memory.Nodes[m.Name].Version} }
	couldTake := func(other *member) bool {
		return other.roles.Data() && !c.losingVolume(other) && runs(other).Compare(runs(m)) >= 0
	}
	if slices.ContainsFunc(c.members, couldTake) {
		return false
	}
	return plan.Doubt(c.snapshot, m.Name+" is newer than the nodes that stay") > 2*lifecycle.Patience
}

// moveVotes takes the vote from masters that are leaving, one at a time, once those that stay are all there.
func (c *Cluster) moveVotes(plan *lifecycle.Plan) {
	excluded := c.view.ExcludedVoters
	c.memory.ExcludedVoters = slices.DeleteFunc(c.memory.ExcludedVoters, func(id string) bool { return !slices.Contains(excluded, id) })
	heir := slices.ContainsFunc(c.members, func(m *member) bool { return m.roles.Master() && m.steady() && !c.losingVolume(m) })
	// A master that stays, but loses its volume, must pass its vote on only if that is the only one.
	leaving := c.where(func(m *member) bool {
		passesOn := heir && c.losingVolume(m) && (slices.Contains(excluded, m.id) || slices.Equal(c.view.Voters, []string{m.id}))
		return m.roles.Master() && m.id != "" && (c.leaving(m) || passesOn)
	})
	lingering := slices.ContainsFunc(c.snapshot.Members, func(m *lifecycle.Member) bool { return c.memory.Roles[m.Group].Master() && c.lingers(m.Name) })
	needless := func(id string) bool {
		return !slices.ContainsFunc(leaving, func(m *member) bool { return m.id == id }) && !c.ghost(id)
	}
	returned := func(id string) bool {
		return needless(id) && slices.ContainsFunc(c.members, func(m *member) bool { return m.id == id })
	}
	// A record that was lost or put back no longer tells whose an exclusion is. One for a node that is gone serves nobody.
	ours := slices.DeleteFunc(slices.Clone(excluded), func(id string) bool { return !slices.Contains(c.memory.ExcludedVoters, id) && !c.gone(id) })
	// They can be cleared only all at once, which would give the vote back to a pod that is about to stop.
	if !lingering && slices.ContainsFunc(ours, needless) && (len(leaving) == 0 || slices.ContainsFunc(ours, returned) || len(excluded) >= maxExcludedVoters) {
		plan.Do(readmitVoters(c.master.Target()))
		return
	}
	if !heir || !c.mastersComplete() || len(excluded) >= maxExcludedVoters {
		return
	}
	// The elected master goes last, so that there is one election.
	slices.SortStableFunc(leaving, func(a, b *member) int { return boolOrder(a == c.master) - boolOrder(b == c.master) })
	for _, m := range leaving {
		// The votes that remain could all fall to one whose volume goes in this very pass.
		doomedHeir := func(other *member) bool {
			return other != m && other.roles.Master() && other.listed && c.losingVolume(other) && !slices.Contains(leaving, other)
		}
		if !slices.Contains(excluded, m.id) && m.id != unknownID && !slices.ContainsFunc(c.members, doomedHeir) {
			c.memory.ExcludedVoters = append(c.memory.ExcludedVoters, m.id)
			plan.Do(excludeVoter(c.master.Target(), m.Name, m.id))
			return
		}
	}
	for _, id := range c.view.Voters {
		if c.ghost(id) && !slices.Contains(excluded, id) {
			c.memory.ExcludedVoters = append(c.memory.ExcludedVoters, id)
			plan.Do(excludeVoter(c.master.Target(), "a node that is gone", id))
			return
		}
	}
}

// ghost reports whether a voter is no member, and has no successor. The server never goes below three voters by itself.
func (c *Cluster) ghost(id string) bool {
	return c.wanted(node.Roles.Master) < 3 && slices.Contains(c.view.Voters, id) && c.gone(id)
}

// gone reports whether a node is not in the cluster, and is known of no member's volume.
func (c *Cluster) gone(id string) bool {
	return c.view.Nodes[id] == "" && !slices.ContainsFunc(c.members, func(m *member) bool { return m.id == id })
}

func (c *Cluster) mastersComplete() bool {
	return len(c.where(func(m *member) bool { return m.roles.Master() && m.steady() && !c.leaving(m) })) == c.wanted(node.Roles.Master)
}

func boolOrder(late bool) int {
	if late {
		return 1
	}
	return 0
}

// MayRetire says whether a member can be removed with its volume.
func (c *Cluster) MayRetire(from *lifecycle.Member) lifecycle.Verdict {
	m := c.byName[from.Name]
	switch {
	case c.unformed(), !m.roles.Master() && !m.roles.Data(), c.neverRan(m):
		return lifecycle.Verdict{}
	case !c.informed():
		return lifecycle.Waitf("no master can say what it holds")
	case m.roles.Master() && !c.mastersComplete():
		return lifecycle.Waitf("the masters that stay must all be there first")
	case m.roles.Master() && (slices.Contains(c.view.Voters, m.id) || !slices.Contains(c.view.ExcludedVoters, m.id) || m == c.master):
		return lifecycle.Waitf("it must first lose its vote")
	case m.roles.Master() && slices.ContainsFunc(c.members, func(other *member) bool { return !c.leaving(other) && slices.Contains(c.view.ExcludedVoters, other.id) }):
		return lifecycle.Waitf("a master that stays must first get its vote back")
	case m.roles.Data():
		return c.drained(m)
	}
	return lifecycle.Verdict{}
}

// neverRan reports whether the member's volume has never been part of a cluster, and cannot become so before it goes.
func (c *Cluster) neverRan(m *member) bool {
	if m.id != "" || m.listed {
		return false
	}
	if m.seen != nil {
		return m.seen.Settings == nil
	}
	return (m.Pod == nil || !m.Pod.Running) && (m.Claim == nil || !m.Claim.Bound || c.informed() && c.view.Health == "green")
}

// drained takes no absent node for empty, unless every copy of every shard has started elsewhere.
func (c *Cluster) drained(m *member) lifecycle.Verdict {
	if !slices.Contains(c.view.Allocation.Excluded, m.Name) {
		return lifecycle.Waitf("its drain has not begun")
	}
	var first *node.Placement
	held := 0
	for i, shard := range c.view.Shards {
		switch {
		case shard.On(m.Name):
			if held += shard.Alike; first == nil {
				first = &c.view.Shards[i]
			}
		case len(shard.Started) == 0 && !shard.New:
			return lifecycle.Waitf("%s has not started, and may be on its disk", shard.Shard)
		case !m.joined && !shard.New && c.count(shard.Started, (*member).steady) < c.room(shard):
			return lifecycle.Waitf("it is not in the cluster, and a copy of %s may be on its disk", shard.Shard)
		case c.count(shard.Started, (*member).steady) == 0 && !shard.New:
			return lifecycle.Waitf("no node with a copy of %s answers", shard.Shard)
		}
	}
	if held > 0 {
		return lifecycle.Waitf("it still holds %d shards, such as %s", held, first.Shard)
	}
	return lifecycle.Verdict{}
}

// hasNoRoom takes the server's word only while it has all the data nodes that it is to have.
func (c *Cluster) hasNoRoom(shard node.Placement) bool {
	staying := c.where(func(m *member) bool { return m.roles.Data() && m.listed && m.joined && !c.losingVolume(m) })
	return shard.NoRoom != "" && len(staying) == c.wanted(node.Roles.Data)
}

// room is how many copies of a shard the spec has nodes for.
func (c *Cluster) room(shard node.Placement) int {
	if c.hasNoRoom(shard) {
		return len(shard.Started)
	}
	// Nodes of another tier than the one that holds it are no room.
	var holder node.Roles
	if len(shard.Started) > 0 && c.byName[shard.Started[0]] != nil {
		holder = c.byName[shard.Started[0]].roles
	}
	return min(shard.Copies, max(c.wanted(holder.SharesTier), 1))
}

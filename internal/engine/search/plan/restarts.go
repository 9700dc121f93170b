package plan

import (
	"fmt"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
)

// MayStop says whether a member can restart now, beside those that are already stopping.
func (c *Cluster) MayStop(from *lifecycle.Member, stopping []*lifecycle.Member) lifecycle.Verdict {
	m := c.byName[from.Name]
	switch {
	case m == nil || c.informed() && !m.listed, c.master == nil && m.seen != nil && m.seen.MasterID == "" && m.UnreadyFor > lifecycle.Patience:
		return lifecycle.Verdict{} // It is down already, and the new spec may be the cure.
	case !c.informed():
		return lifecycle.Waitf("no master can say what it holds")
	}
	remains := func(other *member) bool {
		return other != m && other.steady() && !slices.Contains(stopping, other.Member)
	}
	away := c.where(func(other *member) bool { return other != m && other.id != "" && !remains(other) })
	verdict := c.mastersSpare(m, away, remains)
	if verdict.Wait != "" {
		return verdict
	}
	for _, shard := range c.view.Shards {
		switch {
		case !slices.Contains(shard.Started, m.Name):
		case c.snapshot.Vacating(from) && c.count(shard.Started, remains) < c.roomBesideSpare(shard):
			return lifecycle.Waitf("its copy of %s first moves to another node", shard.Shard)
		case c.count(shard.Started, remains) > 0:
		case c.room(shard) > 1 || len(shard.Started) > 1:
			return lifecycle.Waitf("a node restarts only while each of its shards has a started copy elsewhere, and %s has none", shard.Shard)
		case len(away) > 0 && away[0].UnreadyFor < longGone:
			return lifecycle.Waitf("%s has no replica, so its node restarts alone, after %s", shard.Shard, away[0].Name)
		case verdict.Cost == "":
			verdict.Cost = fmt.Sprintf("%s has no replica, and is down until the node is back", shard.Shard)
		}
	}
	// Those that remain must also carry the load.
	peers := c.where(func(other *member) bool { return other.Group == m.Group && other != m && other.id != "" })
	if down := slices.DeleteFunc(slices.Clone(peers), remains); len(down) > 0 && 2*(len(down)+1) > len(peers)+1 && down[0].UnreadyFor < longGone {
		return lifecycle.Waitf("at most half of a node set is down at once")
	}
	return verdict
}

// roomBesideSpare is how many copies of a started shard the cluster has when no volumes are being moved.
func (c *Cluster) roomBesideSpare(shard node.Placement) int {
	var holder node.Roles
	if m := c.byName[shard.Started[0]]; m != nil {
		holder = m.roles
	}
	return min(c.room(shard), len(shard.Started), max(c.wanted(holder.SharesTier)-1, 1))
}

// slowRestart is when a restart may outlast the minute for which copies wait by default.
const slowRestart = 30 * time.Second

// postpone keeps the master from copying whole shards of a node that is on its way back. One that is silent may never return.
func (c *Cluster) postpone(plan *lifecycle.Plan) {
	returning := c.where(func(m *member) bool {
		restarts := m.seen != nil || m.Pod == nil || !m.Pod.Running
		return m.roles.Data() && m.id != "" && !m.listed && restarts && !c.losingVolume(m)
	})
	slow := slices.ContainsFunc(returning, func(m *member) bool { return m.UnreadyFor > slowRestart })
	if slow && c.view.Delayed {
		plan.Do(lifecycle.Tell(c.master.Target(), node.Postpone, true, lifecycle.About{Reason: "DelayAllocation", Message: "keeping shards for " + returning[0].Name + " while it restarts"}))
	} else if len(returning) == 0 && c.view.Postponed {
		plan.Do(lifecycle.Tell(c.master.Target(), node.Postpone, false, lifecycle.About{Reason: "DelayAllocation", Message: "ending the longer delay of allocation", Routine: true}))
	}
}

// longGone is how long a node that does not return holds up restarts that are safe without it.
const longGone = 10 * lifecycle.Patience

func (c *Cluster) mastersSpare(m *member, away []*member, remains func(*member) bool) lifecycle.Verdict {
	if !m.roles.Master() {
		return lifecycle.Verdict{}
	}
	for _, other := range away {
		if other.roles.Master() {
			return lifecycle.Waitf("masters restart one at a time, and %s is not back", other.Name)
		}
	}
	switch {
	case c.keepsQuorum(m, remains):
		return lifecycle.Verdict{}
	case len(c.view.Voters) > 2, len(c.where(func(other *member) bool { return other.roles.Master() && other.joined && !c.leaving(other) })) > 2:
		return lifecycle.Waitf("the other masters have no majority of the votes yet")
	}
	return lifecycle.Verdict{Cost: "with fewer than three masters, the cluster is down until it is back"}
}

func (c *Cluster) keepsQuorum(m *member, remains func(*member) bool) bool {
	voters := c.where(func(other *member) bool { return slices.Contains(c.view.Voters, other.id) && remains(other) })
	return !slices.Contains(c.view.Voters, m.id) || 2*len(voters) > len(c.view.Voters)
}

// Expendable proves, if it can, that all that the member's volume may hold is served by other members now.
func (c *Cluster) Expendable(from *lifecycle.Member) proof.Proof {
	m := c.byName[from.Name]
	if m == nil { // It has been retired, and what the record says of its drain is no evidence.
		m = &member{Member: from, roles: c.memory.Roles[from.Group], id: unknownID}
	}
	if c.neverRan(m) || !m.roles.Master() && !m.roles.Data() || c.snapshot.Retired(from) && !c.snapshot.Record.Bootstrapped {
		return proof.Empty(m.Name, proof.Look{Taken: true})
	}
	if !c.informed() || c.mayGetOnlyCopy(m) {
		return proof.Proof{}
	}
	// Votes that are being moved may be on their way to it.
	excluded := func(id string) bool { return slices.Contains(c.view.ExcludedVoters, id) }
	if m.roles.Master() && m.listed && !excluded(m.id) && slices.ContainsFunc(c.view.Voters, excluded) {
		return proof.Proof{}
	}
	parts := []proof.Part{c.stateServers(m)}
	for _, shard := range c.view.Shards {
		if m.roles.Data() && !shard.New {
			parts = append(parts, slices.DeleteFunc(slices.Clone(shard.Started), func(name string) bool { return !c.byName[name].steady() }))
		}
	}
	return proof.Served(m.Name, parts...)
}

// mayGetOnlyCopy reports whether a shard's only copy could move to a member that is losing its volume, before its server has stopped.
func (c *Cluster) mayGetOnlyCopy(m *member) bool {
	if !m.listed || !m.roles.Data() || !c.losingVolume(m) {
		return false
	}
	takesShards := !slices.Contains(c.view.Allocation.Excluded, m.Name)
	return slices.ContainsFunc(c.view.Shards, func(shard node.Placement) bool {
		return len(shard.Started) == 1 && (takesShards || shard.On(m.Name))
	})
}

// HandOver is something that these engines have no command for.
func (*Cluster) HandOver(*lifecycle.Member, func(*lifecycle.Member) bool) lifecycle.Verdict {
	return lifecycle.Verdict{Never: "the nodes elect their master themselves; a Restart of the master brings an election"}
}

// upgradesFirst returns a member of an earlier tier that has not yet run the version that the spec wants.
func (c *Cluster) upgradesFirst(group string) *member {
	wanted := c.snapshot.Desired.Group(group).Pod.Release
	roles := c.memory.Roles[group]
	if launch, inSpec := c.wish.Launches[group]; inSpec {
		roles = launch.Roles
	}
	for _, m := range c.members {
		runs := lifecycle.Release{Version: c.memory.Nodes[m.Name].Version}
		behind := runs.Version != "" && (runs.CompareSeries(wanted) < 0 || runs.Compare(wanted) < 0 && c.outdatedImage(m, wanted))
		if behind && !c.leaving(m) && m.roles.Tier() < roles.Tier() {
			return m
		}
	}
	return nil
}

// outdatedImage tells a patch upgrade from an image that holds another patch than its tag says.
func (c *Cluster) outdatedImage(m *member, wanted lifecycle.Release) bool {
	return m.Pod == nil || c.snapshot.Record.Pods[m.Pod.Revision].Release != wanted
}

func (c *Cluster) explainUpgrade(plan *lifecycle.Plan) {
	for _, group := range c.snapshot.Desired.Groups {
		if first := c.upgradesFirst(group.Name); first != nil {
			plan.Report(v1.ReasonRollingOut, "%s keeps its version until %s has the new one", group.Name, first.Group)
			return
		}
	}
}

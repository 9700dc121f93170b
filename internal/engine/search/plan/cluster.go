// Package plan is the search engines' half of the planner. It is pure.
package plan

import (
	"cmp"
	"maps"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

// Wish is what the spec asks of the servers.
type Wish struct {
	Distribution string
	// Launches is keyed by group, and has no zones.
	Launches              map[string]node.Launch
	Secure                bool
	ClusterName, SeedHost string
	LoginsID              string
	// NeedsNewAgents means that the spec asks for what the first release's agents lack.
	NeedsNewAgents bool
	// Certificates describes those that a member should have, if Secure. The given one is zero unless the user has one.
	Certificates func(*lifecycle.Member) (own, given pki.Issued)
}

// Cluster is the reading of one Snapshot. It implements lifecycle.Engine.
type Cluster struct {
	snapshot *lifecycle.Snapshot
	wish     Wish
	memory   memory
	// members leaves out the retired ones.
	members []*member
	byName  map[string]*member
	// master and view are nil unless an elected master has answered.
	master *member
	view   *node.View
	health *lifecycle.Health
}

type member struct {
	*lifecycle.Member
	roles node.Roles
	// seen is nil when the agent gave no answer.
	seen *node.Facts
	// id is empty if no server has run on the member's present volume.
	id string
	// listed means that the master counts it in, and joined that it says so itself too.
	listed, joined bool
}

// Read works out who is who, and who is master.
func Read(s *lifecycle.Snapshot, wish Wish, seen map[string]*node.Facts) (*Cluster, error) {
	c := &Cluster{snapshot: s, wish: wish, byName: map[string]*member{}}
	if err := lifecycle.Recall(&s.Record, &c.memory); err != nil {
		return nil, err
	}
	knownRoles, known := c.memory.Roles, c.memory.Nodes
	c.memory.Roles, c.memory.Nodes = map[string]node.Roles{}, map[string]identity{}
	for _, from := range s.Members {
		m := &member{Member: from, seen: seen[from.Name]}
		m.roles = c.rolesOf(m, knownRoles)
		c.memory.Roles[m.Group] = m.roles
		if !s.Retired(from) {
			c.identify(m, known[m.Name])
			c.members, c.byName[m.Name] = append(c.members, m), m
		}
	}
	c.checkEra()
	c.findMaster()
	c.health = c.assess()
	return c, nil
}

func (c *Cluster) rolesOf(m *member, known map[string]node.Roles) node.Roles {
	if launch, wanted := c.wish.Launches[m.Group]; wanted {
		return launch.Roles
	}
	if m.seen != nil && m.seen.Settings != nil {
		return m.seen.Settings.Roles
	}
	return known[m.Group] // After a lost record that is all roles, which is the careful guess.
}

// unknownID stands for a node that the lost record named.
const unknownID = "unknown"

func (c *Cluster) identify(m *member, known identity) {
	volume := c.snapshot.Volume(m.Member)
	switch record := &c.snapshot.Record; {
	case m.seen != nil:
		known = identity{m.seen.Identity.NodeID, volume, cmp.Or(m.seen.Version, known.Version)}
	case record.Bootstrapped && record.Engine == nil:
		known = identity{ID: unknownID, Volume: volume}
	case known.Volume != volume:
		known = identity{}
	}
	if m.id = known.ID; m.id != "" {
		c.memory.Nodes[m.Name] = known
	}
}

// checkEra drops a cluster that the record names and no volume knows of, while the volumes have a master of their own.
// Word of a later era would cut them all loose from it.
func (c *Cluster) checkEra() {
	unknown := func(m *member) bool { return m.seen != nil && m.seen.Identity.ClusterUUID != c.memory.ClusterUUID }
	serving := func(m *member) bool { return m.holdsState() && m.seen.View != nil }
	if c.memory.ClusterUUID != "" && len(c.where(unknown)) == len(c.members) && slices.ContainsFunc(c.members, serving) {
		c.memory.ClusterUUID, c.memory.Era = "", 0
	}
}

func (c *Cluster) findMaster() {
	c.memory.Oldest = ""
	for _, m := range c.members {
		version := lifecycle.Release{Version: c.memory.Nodes[m.Name].Version}
		if version.Version != "" && (c.memory.Oldest == "" || version.Compare(lifecycle.Release{Version: c.memory.Oldest}) < 0) {
			c.memory.Oldest = version.Version
		}
		if m.seen == nil || m.seen.Settings == nil || m.seen.Identity.ClusterUUID == "" || m.seen.Identity.Era < c.memory.Era {
			continue
		}
		if c.memory.ClusterUUID == "" {
			c.memory.ClusterUUID, c.memory.Era, c.memory.Founder = m.seen.Identity.ClusterUUID, m.seen.Identity.Era, nil
			c.memory.Secure = new(m.seen.Settings.Secure)
		}
		if m.seen.View != nil && m.seen.Identity.ClusterUUID == c.memory.ClusterUUID && (c.master == nil || m.seen.Identity.FresherThan(c.master.seen.Identity)) {
			c.master, c.view = m, m.seen.View
		}
	}
	if c.master == nil {
		return
	}
	c.memory.Voters, c.memory.OldestIndex = slices.Sorted(slices.Values(c.view.Voters)), c.view.OldestIndex
	for _, m := range c.members {
		m.listed = slices.Contains(slices.Collect(maps.Values(c.view.Nodes)), m.Name)
		// A stale view may be from before the node's recent trouble, and show shards that it has not started again.
		outdated := c.view.Stale && m.UnreadyFor > 0 && m.UnreadyFor < lifecycle.Patience && m.roles.Data()
		m.joined = m.seen != nil && m.seen.MasterID == c.master.id && c.view.Nodes[m.id] == m.Name && !outdated
	}
}

// Sustain keeps members in touch as their IPs change.
func (c *Cluster) Sustain(plan *lifecycle.Plan) {
	c.locate(plan)
	lifecycle.Remember(&plan.Record, &c.memory)
}

// Converge founds the cluster where that is needed, and frees the members that are to go.
func (c *Cluster) Converge(plan *lifecycle.Plan) {
	c.bootstrap(plan)
	c.rebuild(plan)
	c.configure(plan)
	c.label(plan)
	c.mend(plan)
	if c.informed() {
		c.abandon(plan)
		c.drain(plan)
		c.moveVotes(plan)
		c.postpone(plan)
	} else if c.master != nil && (len(c.memory.Draining)+len(c.memory.ExcludedVoters) > 0 || c.memory.Unaware) {
		plan.Report(v1.ReasonConfiguring, "waiting for the master to report on its exclusions")
	}
	if c.master != nil {
		c.explainShards(plan)
	}
	c.explainUpgrade(plan)
	lifecycle.Remember(&plan.Record, &c.memory)
}

// informed reports whether there is a view to act on.
func (c *Cluster) informed() bool { return c.master != nil && !c.view.Stale }

// Colour is the cluster's health.
func (c *Cluster) Colour() string {
	if c.master == nil {
		return "unknown"
	}
	// The master needs up to half a minute to notice a node that has gone dark.
	colour := c.view.Health
	for _, shard := range c.view.Shards {
		if serving := c.count(shard.Started, (*member).present); serving == 0 && len(shard.Started) > 0 {
			return "red"
		} else if serving < len(shard.Started) && colour == "green" {
			colour = "yellow"
		}
	}
	return colour
}

// Master names the pod of the elected master. It is empty when none has answered.
func (c *Cluster) Master() string {
	if c.master == nil {
		return ""
	}
	return c.master.Name
}

// count tells how many of the named nodes pass the test, which gets nil for one that is no member.
func (c *Cluster) count(names []string, test func(*member) bool) (passed int) {
	for _, name := range names {
		if test(c.byName[name]) {
			passed++
		}
	}
	return passed
}

func (c *Cluster) where(test func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(c.members), func(m *member) bool { return !test(m) })
}

func (c *Cluster) leaving(m *member) bool { return c.snapshot.Leaving(m.Member) }

// wanted counts the members with a role that the spec asks for.
func (c *Cluster) wanted(has func(node.Roles) bool) (members int) {
	for _, group := range c.snapshot.Desired.Groups {
		if has(c.wish.Launches[group.Name].Roles) {
			members += group.Members
		}
	}
	return members
}

func (m *member) present() bool { return m != nil && m.joined }

// steady reports whether the node is in the cluster, and not about to stop.
func (m *member) steady() bool { return m.present() && m.Staying() }

package plan

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
)

// shardSearchTime is how long the master is given to look for a shard on a node that has just joined.
const shardSearchTime = 5 * time.Second

// electionTime is how long masters that all run may fail to elect one before their volumes are blamed.
const electionTime = 4 * lifecycle.Patience

// bootstrap names the one node that may elect itself, once, when both the record and the disks say that it never happened.
// With a single founder, no edit of the spec can make two clusters.
func (c *Cluster) bootstrap(plan *lifecycle.Plan) {
	if f := c.memory.Founder; f != nil {
		plan.Report(v1.ReasonForming, "%s starts as the first master", f.Member)
	}
	if plan.Record.Bootstrapped {
		return
	}
	if c.memory.ClusterUUID != "" {
		plan.Record.Bootstrapped = true
		return
	}
	// A founder that has lost its place or its volume before anyone saw it serve leaves nothing to protect.
	if f := c.memory.Founder; f != nil && !c.founderGone() {
		return
	}
	for _, m := range c.members {
		if m.roles.Master() && m.seen != nil && m.Staying() && !c.leaving(m) {
			plan.Do(lifecycle.Notef("Bootstrap", "forming a new cluster around %s", m.Name))
			c.appoint(m)
			return
		}
	}
}

func (c *Cluster) founderGone() bool {
	m := c.byName[c.memory.Founder.Member]
	return m == nil || c.snapshot.Volume(m.Member) != c.memory.Founder.Volume || c.neverStarts(m)
}

// neverStarts is true for a member that is leaving before it has its settings, since it gets none.
func (c *Cluster) neverStarts(m *member) bool {
	return c.leaving(m) && m.seen != nil && m.seen.Settings == nil
}

// unformed reports whether no cluster exists, and none is about to. A founder that can start may serve before anyone sees it.
func (c *Cluster) unformed() bool {
	if c.snapshot.Record.Bootstrapped || c.memory.ClusterUUID != "" {
		return false
	}
	if c.memory.Founder == nil {
		return true
	}
	m := c.byName[c.memory.Founder.Member]
	return m != nil && m.seen != nil && m.id == "" && !m.seen.Running && (m.seen.LacksSecurity || m.Agent.LastExit != "")
}

// appoint begins a new era, so that no node stays with what an earlier founder may have begun.
func (c *Cluster) appoint(m *member) {
	c.memory.Era++
	c.memory.ClusterUUID, c.memory.Voters, c.memory.Founder = "", nil, &founder{Member: m.Name, Volume: c.snapshot.Volume(m.Member)}
	c.memory.ExcludedVoters = nil
}

func (m *member) holdsState() bool {
	return m.seen != nil && m.seen.Identity.ClusterUUID != "" && !m.Damaged()
}

// quorumLoss is set when too few voters have their volumes for a master ever to be elected.
func (c *Cluster) quorumLoss() *lifecycle.Loss {
	masters := c.where(func(m *member) bool { return m.roles.Master() })
	if !c.snapshot.Record.Bootstrapped || c.master != nil || len(masters) == 0 || c.memory.Founder != nil && !c.founderGone() ||
		slices.ContainsFunc(masters, func(m *member) bool { return m.seen == nil || m.seen.MasterID != "" }) {
		return nil
	}
	incident := []string{c.snapshot.Record.ClusterID, strconv.Itoa(c.memory.Era)}
	for _, m := range masters {
		if m.holdsState() {
			incident = append(incident, m.id)
		}
	}
	survivors := incident[2:]
	loss := &lifecycle.Loss{Token: lifecycle.Token(incident...)}
	kept := len(slices.DeleteFunc(slices.Clone(c.memory.Voters), func(id string) bool { return !slices.Contains(survivors, id) }))
	// A new operator starts its clocks anew, and must not refuse a person who answers the last one.
	answered := slices.ContainsFunc(c.snapshot.Operations, func(operation lifecycle.Operation) bool { return operation.Confirm == loss.Token })
	undecided := func(m *member) bool {
		return m.seen.Silence != "" && !c.neverStarts(m) || m.UnreadyFor < electionTime && !answered
	}
	switch {
	case len(survivors) == 0:
		loss.What = "every master's volume is gone or damaged, and with it the cluster's settings and its list of indices; " +
			"the indices on data nodes stay, and can be imported into a new cluster as dangling indices"
	// The voters may have changed since they were last seen, so an election gets its chance first.
	case len(c.memory.Voters) > 0 && 2*kept <= len(c.memory.Voters) && (answered || masters[0].UnreadyFor > lifecycle.Patience):
		loss.What = fmt.Sprintf("only %d of the %d voting masters have their volumes, so the last changes to indices and settings may be gone", kept, len(c.memory.Voters))
	// The voters may never have been seen as they last were.
	case len(survivors) < len(masters) && !slices.ContainsFunc(masters, undecided):
		loss.What = fmt.Sprintf("all %d masters run and elect nobody, and only %d of them hold the cluster's state; unless the network keeps them apart, "+
			"too few voters have their volumes, and the last changes to indices and settings may be gone", len(masters), len(survivors))
	default:
		return nil
	}
	return loss
}

// rebuild founds the cluster anew on the master with the latest state.
func (c *Cluster) rebuild(plan *lifecycle.Plan) {
	loss := c.quorumLoss()
	if loss == nil || !c.snapshot.Accepts(loss) {
		return
	}
	var freshest *member
	for _, m := range c.where(func(m *member) bool { return m.roles.Master() }) {
		if (m.holdsState() || !c.leaving(m)) && (freshest == nil || m.holdsState() && (!freshest.holdsState() || m.seen.Identity.FresherThan(freshest.seen.Identity))) {
			freshest = m
		}
	}
	if freshest != nil {
		plan.Do(lifecycle.Note{Reason: "Rebuild", Message: "founding the cluster anew around " + freshest.Name, Destructive: true})
		c.appoint(freshest)
		c.memory.Founder.Loss = loss.Token
	}
}

// shardLoss is set when every data node is there, and none has a current copy of some shard.
func (c *Cluster) shardLoss() *lifecycle.Loss {
	absent := c.where(func(m *member) bool { return m.roles.Data() && m.id != "" && !m.steady() })
	if c.master == nil || len(c.view.Lost) == 0 || len(absent) > 0 || c.view.SteadyFor < shardSearchTime {
		return nil
	}
	incident := []string{c.snapshot.Record.ClusterID}
	for _, shard := range c.view.Lost {
		incident = append(incident, shard.String(), shard.Since)
	}
	loss := &lifecycle.Loss{Token: lifecycle.Token(incident...), What: fmt.Sprintf("no volume has a current copy of %s", c.view.Lost[0].Shard)}
	if more := len(c.view.Lost) - 1; more > 0 {
		loss.What += fmt.Sprintf(" and %d more", more)
	}
	if c.memory.Accepted.covers(c.view.Lost) { // Giving up the first shards must not make a new incident of the rest.
		loss.Token = c.memory.Accepted.Token
	}
	loss.What += "; restoring or deleting the index also ends this"
	loss.Consented = len(c.where(func(m *member) bool { return m.roles.Data() && !c.snapshot.Ephemeral(m.Group) })) == 0
	return loss
}

// acceptance is a loss of shards that is being acted on.
type acceptance struct {
	Token  string           `json:"token,omitempty"`
	Shards []node.LostShard `json:"shards,omitempty"`
}

func (a acceptance) covers(lost []node.LostShard) bool {
	accepted := map[node.LostShard]bool{}
	for _, shard := range a.Shards {
		accepted[shard.Lasting()] = true
	}
	return !slices.ContainsFunc(lost, func(shard node.LostShard) bool { return !accepted[shard.Lasting()] })
}

// abandonsPerPass keeps a pass short.
const abandonsPerPass = 8

func (c *Cluster) abandon(plan *lifecycle.Plan) {
	if len(c.view.Lost) == 0 && c.view.Health != "red" { // A node that has just restarted is still being searched.
		c.memory.Accepted = acceptance{}
	}
	homes := c.where(func(m *member) bool { return m.roles.Data() && m.steady() && !c.leaving(m) })
	loss := c.shardLoss()
	if loss == nil || !c.snapshot.Accepts(loss) || len(homes) == 0 {
		return
	}
	if c.memory.Accepted.Token != loss.Token {
		c.memory.Accepted = acceptance{loss.Token, c.view.Lost}
	}
	var holders []lifecycle.Target
	for _, m := range c.where(func(m *member) bool { return m.roles.Data() && m.steady() && m.seen.Rescues }) {
		holders = append(holders, m.Target())
	}
	if len(holders) > 0 {
		plan.Do(Rescue{c.master.Name, holders, c.view.Lost})
	}
	for i, shard := range c.view.Lost[:min(len(c.view.Lost), abandonsPerPass)] {
		plan.Do(Abandon{c.master.Target(), node.Abandonment{LostShard: shard, Node: homes[i%len(homes)].Name}, c.snapshot.Consent(loss, shard.String())})
	}
}

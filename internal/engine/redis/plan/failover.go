package plan

import (
	"cmp"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
)

// electionTime is how long after the node timeout the servers' own failover normally needs.
const electionTime = 4 * time.Second

// failOver replaces a primary that is down, where the servers cannot or do not.
//
// That the operator cannot reach it proves nothing. So the record is written first, which stops the operator's own
// confirmations; then every other member bars it; and only when its lease must have ended is a replica promoted.
// Each pass upholds the bars, so they lapse if the operator dies or cannot write the record.
func (c *Cluster) failOver(plan *lifecycle.Plan, s *shard) {
	s.releasePledges(plan)
	heir := c.heir(s)
	if heir == nil {
		if s.Fencing {
			s.Fencing = false
			plan.Do(lifecycle.Notef("Unfence", "calling off the failover of %s", s.title))
		}
		c.explainWait(plan, s)
		return
	}
	if !s.Fencing {
		if s.primary != nil && s.primary.UnreadyFor < c.grace(s, heir) {
			return
		}
		if heir.sentinels() > 0 && heir.seen.Fit() && heir.UnreadyFor < lifecycle.Patience {
			plan.Report(v1.ReasonFailingOver, "waiting for Sentinel to elect a primary")
			return
		}
		s.Fencing = true
		s.Round++
		plan.Do(lifecycle.Notef("Fence", "fencing the primary of %s, which is down", s.title))
	}
	if wait := c.whyNotPromote(s, heir); wait != "" {
		plan.Report(v1.ReasonFailingOver, "%s is to become primary of %s: %s", heir.Name, s.title, wait)
		s.upholdBars(plan)
		return
	}
	plan.Report(v1.ReasonFailingOver, "promoting %s", heir.Name)
	s.Deposed = s.Primary
	s.lead(heir.id, c.highestEpoch())
	s.primary, s.slots = heir, heir.claim().Slots
	switch takeOver := (step.TakeOver{Peer: heir.peer(), Follows: heir.self.Follows, Epoch: s.Epoch + 1}); {
	case heir.self.Follows == "":
	case heir.current():
		order := node.Promotion{ID: heir.id, Follows: takeOver.Follows, Lead: takeOver.Epoch, Token: heir.seen.Token}
		plan.Do(lifecycle.Tell(heir.Target(), node.Promote, order, takeOver.About()))
	default:
		plan.Do(takeOver)
	}
}

// releasePledges passes on the kubelet's word that the primary's container has ended. An agent whose server ends says so itself.
func (s *shard) releasePledges(plan *lifecycle.Plan) {
	primary := s.primary
	if primary == nil || primary.seen != nil || primary.Pod == nil || primary.Pod.EndedAt.IsZero() {
		return
	}
	for _, m := range s.members {
		if !m.up() || !m.seen.Bound || m.seen.Backs != s.Primary {
			continue
		}
		// A pod that was deleted by force may still run, at another address than its successor.
		if known := m.seen.Peers.Find(s.Primary); known != nil && known.IP == primary.Pod.IP {
			about := lifecycle.About{Reason: "Release", Message: "telling " + m.Name + " that the container of its primary has ended", Routine: true}
			plan.Do(lifecycle.Tell(m.Target(), node.Release, node.Ending{ID: s.Primary, At: primary.Pod.EndedAt.UnixMilli()}, about))
		}
	}
}

func (s *shard) upholdBars(plan *lifecycle.Plan) {
	for _, m := range slices.Concat(s.members, s.remains) {
		if m.current() && m.seen.Settings != nil && m.seen.Settings.Bar.Round == s.Round {
			about := lifecycle.About{Reason: "Uphold", Message: "telling " + m.Name + " that the failover goes on", Routine: true}
			plan.Do(lifecycle.Tell(m.Target(), node.Uphold, s.Round, about))
		}
	}
}

// heir returns the member that should succeed the shard's primary, or nil if none should.
func (c *Cluster) heir(s *shard) *member {
	lost := s.primaryLost() || s.primary.damaged()
	switch {
	case !s.Promised.Empty() || s.primary == nil && !lost:
		return nil
	case !lost && s.primary.leads() && !s.superseded():
		return nil
	case !lost && (s.primary.busy() || s.Alone):
		return nil
	case lost && c.health.Bereft[s.name] && slices.ContainsFunc(c.snapshot.Members, func(m *lifecycle.Member) bool { return m.Group == s.name && c.recallable(m) }):
		return nil
	case lost && !s.all(func(m *member) bool { return m.accountedFor() || m.id == "" }):
		return nil // The freshest copy may be on the one that has not answered.
	}
	var best *member
	for _, m := range s.members {
		if m == s.primary || !m.up() {
			continue
		}
		// A silent primary may be with most Sentinels, who renew its lease, and whom no bar reaches.
		if m.seen.HearsPrimary && m.self.Follows == s.Primary || !lost && s.primary.seen == nil && m.sentinels() > 0 {
			return nil
		}
		if m.Staying() && c.mayInherit(m, lost) && (best == nil || m.seen.Copy.FresherThan(best.seen.Copy)) {
			best = m
		}
	}
	if lost && slices.ContainsFunc(s.members, func(m *member) bool { return m.up() && !m.Staying() && m.holdsCopy() }) {
		return nil
	}
	return best
}

// claim is what a member that is up would own as primary, by its own view.
func (m *member) claim() node.Entry {
	return *cmp.Or(m.seen.Peers.Find(m.self.Follows), &m.self)
}

func (c *Cluster) mayInherit(m *member, primaryLost bool) bool {
	s := m.shard
	claim := m.claim()
	if owner := c.byID[claim.ID]; claim.Slots.Empty() || owner != nil && owner.shard != s || c.ledAnother(s, claim.ID) {
		return false
	}
	if primaryLost {
		return m.holdsCopy()
	}
	// The primary's volume may return with every write, so only a replica that kept up to the end may replace it.
	if m.self.Follows != s.Primary || !m.seen.Copy.Live {
		return false
	}
	old := s.primary.seen
	if old != nil && s.primary.up() && m.seen.Copy.Supersedes(old.Copy) {
		return true // It has returned with no more than the replica holds.
	}
	return !m.behind() && (old == nil || m.seen.Copy.Supersedes(old.Copy) || !old.Copy.FresherThan(m.seen.Copy))
}

// pledgesTell reports whether the replicas' pledges show when the primary's lease ends, which is sooner than their bars do.
func (s *shard) pledgesTell() bool {
	return s.all(func(m *member) bool { return m == s.primary || m.current() && m.seen.Bound }) && len(s.remains) == 0
}

// grace is how long a primary may be unready before it is fenced. Where the operator might not get through,
// it leaves the servers time for their own election, which a fence would prevent.
func (c *Cluster) grace(s *shard, heir *member) time.Duration {
	stopped := s.primary.seen != nil && !s.primary.seen.Trusted
	switch {
	case !s.pledgesTell():
	case stopped || s.primary.seen == nil && heir.seen.Backs == "":
		return 0
	case s.primary.seen == nil:
		return heir.seen.Settings.Lease() - node.Lease
	}
	voters := c.owners()
	present := 0
	for _, voter := range voters {
		if voter != s && voter.primary.leads() {
			present++
		}
	}
	old, timeout := s.primary.seen, node.TimeoutIn(heir.seen.InForce)
	stalls := old != nil && old.Trusted && old.Server.Version == "" // Its process is there, as during a fork or a slow sync.
	switch elects := present > len(voters)/2 && !heir.seen.Unwilling; {
	case old != nil && old.Server.Version != "":
		return blip
	case elects:
		return timeout + electionTime
	case stalls:
		return timeout
	}
	return blip
}

func (c *Cluster) whyNotPromote(s *shard, heir *member) string {
	for _, m := range slices.Concat(s.members, s.remains) {
		if _, joined := s.Nodes[m.Name]; !joined || m == s.primary {
			continue
		}
		if m.seen == nil || m.seen.Settings == nil {
			return m.Name + " does not answer, and could still be keeping the old primary alive"
		}
		if !m.seen.Settings.Bar.Equal(m.bar()) || !m.outlastedLease() {
			return "waiting for the old primary's lease to end"
		}
	}
	if why := c.whyNotOverrule(s); why != "" {
		return why
	}
	// Nobody checks a takeover's claim. One made from a stale view would win slots that have since moved, and erase their keys.
	claim := heir.claim()
	for _, other := range c.shards {
		if other == s {
			continue
		}
		theirs, _ := c.claimOf(other.Primary)
		known := heir.seen.Peers.Find(other.Primary)
		if !claim.Slots.Intersect(theirs.Slots).Empty() && (theirs.Epoch > claim.Epoch || other.primary.leads()) ||
			other.primary.leads() && known != nil && known.Epoch < theirs.Epoch {
			return "waiting for it to learn which slots " + other.name + " owns"
		}
	}
	return ""
}

// outlastedLease reports whether the old primary can hold no lease any more from this member, which bars it.
func (m *member) outlastedLease() bool {
	s := m.shard
	switch {
	case m.seen.Backs == s.Primary:
		return false
	// A member that has lost its volume has lost its pledge with it.
	case m.seen.BarredFor >= max(node.UnpledgedOver, m.seen.Settings.Lease()+node.LeaseMargin):
		return true
	case s.primary != nil && s.primary.seen != nil && s.primary.seen.Writable: // Its server is frozen, and its agent about to end it.
		return false
	}
	return s.pledgesTell()
}

func (c *Cluster) explainWait(plan *lifecycle.Plan, s *shard) {
	switch {
	case s.primary == nil || s.primary.seen != nil || s.primary.UnreadyFor <= blip || len(s.members) == 1 || s.slots.Empty():
	case slices.ContainsFunc(s.members, func(m *member) bool { return m.sentinels() > 0 && m.seen.Fit() }):
		plan.Report(v1.ReasonFailingOver, "waiting for Sentinel to replace %s, which takes most Sentinels", s.primary.Name)
	default:
		plan.Report(v1.ReasonFailingOver, "no replica can safely replace %s yet: each may lack its last writes, or is still connected to it", s.primary.Name)
	}
}

// bar names the primaries whose lease m must not renew: one that is being fenced, and any that has been replaced.
func (m *member) bar() node.Bar {
	var bar node.Bar
	s := m.shard
	if s.Fencing {
		bar = node.Bar{IDs: []string{s.Primary}, Round: s.Round, Heirs: len(s.Nodes) - 1}
	}
	stale := m.seen.Follows
	if stale == "" && m.seen.HasSlots {
		stale = m.id
	}
	if stale != "" && stale != s.Primary && s.Primary != unknownPrimary {
		bar.IDs = append(bar.IDs, stale)
	}
	return bar
}

func (c *Cluster) highestEpoch() (highest uint64) {
	for _, s := range c.shards {
		highest = max(highest, s.Epoch)
	}
	for _, m := range c.members {
		if m.up() {
			for i := range m.seen.Peers {
				highest = max(highest, m.seen.Peers[i].Epoch)
			}
		}
	}
	return highest
}

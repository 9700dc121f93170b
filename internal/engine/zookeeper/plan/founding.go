package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
)

// epochMargin covers elections among the lost members that nobody saw. A server turns away for good
// a client that has seen a later epoch than its own.
const epochMargin = 1000

type founder struct {
	peer.Founding
	Server peer.ID `json:"server"`
	Volume string  `json:"volume"`
	// Primed means that its volume has been seen with settings. If they are gone later, so is all that it may have served.
	Primed bool `json:"primed,omitempty"`
	// Salvage is the token of the loss under which a damaged member was chosen.
	Salvage string `json:"salvage,omitempty"`
}

// checkFounder drops a founder that has led, or that never can.
func (e *Ensemble) checkFounder() {
	f := e.memory.Founder
	if f == nil {
		return
	}
	m := e.member(f.Server)
	if m == nil || m.Damaged() && f.Salvage == "" || e.snapshot.Volume(m.Member) != f.Volume || e.memory.Committed.Version > f.Membership(f.Server).Version ||
		m.seen != nil && (m.seen.Founding == f.Epoch && m.seen.Founded || !m.seen.HasData && !f.Empty || f.Primed && m.seen.Settings == nil) {
		e.memory.Founder = nil
	} else if m.seen != nil && m.seen.Settings != nil {
		f.Primed = true
	}
}

// bootstrap founds the ensemble, once, when both the record and the disks say that it never happened.
func (e *Ensemble) bootstrap(plan *lifecycle.Plan) {
	if plan.Record.Bootstrapped {
		return
	}
	if restore := e.snapshot.Record.Restore; restore != nil {
		e.foundOnSeed(plan, restore)
		return
	}
	if slices.ContainsFunc(e.members, func(m *member) bool { return m.seen != nil && (m.seen.HasData || m.seen.Settings != nil) }) {
		plan.Record.Bootstrapped = true
		plan.Do(lifecycle.Notef("Adopt", "the volumes already hold an ensemble"))
		return
	}
	for _, m := range e.members {
		if m.seen != nil && m.Staying() && e.wanted(m.id) == peer.Voter && !plan.Deletes(m.Name) {
			plan.Record.Bootstrapped = true
			plan.Do(lifecycle.Notef("Bootstrap", "forming a new ensemble around %s", m.Name))
			e.appoint(m, 1)
			return
		}
	}
}

func (e *Ensemble) appoint(m *member, epoch int64) {
	founding := peer.Founding{Epoch: epoch, Empty: !m.seen.HasData}
	e.memory = memory{founding.Membership(m.id), epoch, &founder{Founding: founding, Server: m.id, Volume: e.snapshot.Volume(m.Member), Primed: m.seen.Settings != nil}}
	if m.Damaged() && e.health.Loss != nil {
		e.memory.Founder.Salvage = e.health.Loss.Token
	}
}

// found acts only on a choice that is in the record, which the plan is saved to before any step runs.
func (e *Ensemble) found(plan *lifecycle.Plan) {
	f := e.memory.Founder
	if f == nil {
		return
	}
	m := e.member(f.Server)
	plan.Report(v1.ReasonForming, "%s starts as the first voter", m.Name)
	if f.Primed && m.seen != nil && m.seen.Founding < f.Epoch {
		plan.Do(foundOn(m, f.Founding))
	} else if f.Primed && m.seen != nil { // Only now, or what is salvaged would first stand for election among the old voters.
		plan.Salvage(m.Member, e.snapshot.Consent(&lifecycle.Loss{Token: f.Salvage}, m.Name))
	}
}

// wiped reports whether a server is known to hold nothing that it could start from. Such a server does not vote.
func wiped(m *member) bool { return m == nil || m.seen != nil && !m.seen.HasData || m.Damaged() }

// unchecked reports whether the member is about to say whether its files are whole.
func (m *member) unchecked() bool {
	return (m.seen == nil || !m.seen.Running && !wiped(m)) && m.UnreadyFor < lifecycle.Patience
}

// deadlocked reports whether too few voters have data for a leader ever to be elected.
func (e *Ensemble) deadlocked() bool {
	committed := e.memory.Committed
	switch {
	case !e.snapshot.Record.Bootstrapped || e.memory.Founder != nil:
		return false
	case slices.ContainsFunc(e.members, func(m *member) bool { return m.mode() != peer.NotServing }):
		return false
	case slices.ContainsFunc(e.members, (*member).Damaged) && slices.ContainsFunc(e.members, (*member).unchecked):
		return false // A token would soon give way to another.
	case len(committed.Voters) == 0: // The record was lost, and no disk has told who voted.
		return len(e.members) > 0 && !slices.ContainsFunc(e.members, func(m *member) bool { return m.seen == nil })
	}
	// A server that has seen a change proposed needs a quorum of that membership too.
	able := e.count(committed.Voters, func(m *member) bool {
		proposed := e.proposalOf(m)
		return !wiped(m) && len(proposed.Voters)-e.count(proposed.Voters, wiped) >= proposed.Quorum()
	})
	return able < committed.Quorum()
}

// proposalOf returns the change that the server last saw proposed, or else the committed membership.
func (e *Ensemble) proposalOf(m *member) peer.Membership {
	if m == nil || m.seen == nil {
		return e.memory.Committed
	}
	return e.memory.Committed.Newer(m.seen.Proposed)
}

// loss is set when a whole quorum is wiped, so that a committed write may be on no survivor.
// Half of an even number of voters is not a quorum: the other half has every write.
func (e *Ensemble) loss() *lifecycle.Loss {
	if !e.deadlocked() {
		return nil
	}
	outvoted := func(votes peer.Membership) bool {
		return len(votes.Voters) == 0 || e.count(votes.Voters, wiped) >= votes.Quorum()
	}
	if !outvoted(e.memory.Committed) && !slices.ContainsFunc(e.members, func(m *member) bool { return outvoted(e.proposalOf(m)) }) {
		return nil
	}
	var names []string
	incident := []string{e.snapshot.Record.ClusterID, strconv.FormatInt(e.memory.Committed.Version, 16)}
	for _, m := range e.members {
		if wiped(m) && (e.seat(m.id) != peer.NoSeat || e.Voters() == 0) {
			names, incident = append(names, m.Name), append(incident, e.snapshot.Volume(m.Member))
		}
		if m.Damaged() {
			incident = append(incident, m.Agent.Damage.What)
		}
	}
	what := fmt.Sprintf("a majority of the voters has lost its data (%s), and with it maybe the last writes", strings.Join(names, ", "))
	if !slices.ContainsFunc(e.members, func(m *member) bool { return !wiped(m) }) {
		what = "every copy of the data is gone"
	}
	if best := e.freshest(true); best != nil && best.Damaged() {
		what = fmt.Sprintf("a majority of the voters has damaged files or none (%s). The best copy is that of %s, where %s. Accepting the loss keeps "+
			"all up to transaction %#x and each later one that can be read, and leaves the damaged files on the volumes",
			strings.Join(names, ", "), best.Name, best.Agent.Damage.What, best.seen.Position.Zxid)
	}
	return &lifecycle.Loss{Token: lifecycle.Token(incident...), What: what, Groups: []string{Group}}
}

// rebuild founds a deadlocked ensemble anew on its freshest survivor.
func (e *Ensemble) rebuild(plan *lifecycle.Plan) {
	if !e.deadlocked() || e.health.Loss != nil && !e.snapshot.Accepts(e.health.Loss) {
		return
	}
	for _, m := range e.snapshot.Members {
		// The shared planner recalls it.
		if e.health.Loss != nil && e.snapshot.Retired(m) && m.Claim != nil && m.Claim.Bound && !m.Claim.Terminating {
			plan.Report(v1.ReasonReplacing, "the ensemble is rebuilt once the removed %s is back, since it may hold the freshest data", m.Name)
			return
		}
	}
	for _, m := range e.members {
		if m.seen == nil || m.seen.HasData && !m.Staying() {
			plan.Report(v1.ReasonReplacing, "the ensemble is rebuilt once %s answers, since it may hold the freshest data", m.Name)
			return
		}
	}
	freshest := e.freshest(e.health.Loss != nil)
	if freshest == nil {
		return
	}
	message := "rebuilding the ensemble from " + freshest.Name + ", which has the freshest data"
	if !freshest.seen.HasData {
		message = "starting the ensemble empty around " + freshest.Name
	}
	plan.Do(lifecycle.Note{Reason: "Rebuild", Message: message, Destructive: true})
	e.appoint(freshest, max(e.memory.Epoch, e.memory.Committed.Version>>32)+epochMargin)
}

// freshest returns the member from which the most would load, or nil.
func (e *Ensemble) freshest(orDamaged bool) (best *member) {
	for _, m := range e.members {
		if m.seen != nil && m.Staying() && (orDamaged || !m.Damaged()) && (best == nil || m.fresherThan(best)) {
			best = m
		}
	}
	return best
}

func (m *member) fresherThan(other *member) bool {
	return m.seen.HasData && (!other.seen.HasData || m.seen.Position.Compare(other.seen.Position) > 0)
}

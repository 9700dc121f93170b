package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
)

// While an ensemble follows a source, each member is an observer of that, and passes its clients' writes on. ZooKeeper cannot be
// told to refuse writes, so a person stops the source. The ensemble is then founded on its freshest member, as after a lost quorum.

// follow takes the place of Converge until the opening.
func (e *Ensemble) follow(plan *lifecycle.Plan) {
	for _, m := range e.members {
		if fault := e.faultOf(m); fault != nil && fault.Reason != v1.ReasonFollowingStopped {
			plan.Add(fault)
		}
	}
	switch following := e.snapshot.Record.Following; {
	case following == nil && slices.ContainsFunc(e.members, func(m *member) bool { return e.upstream(m).Version != "" && e.faultOf(m) == nil }):
		plan.BeginFollowing([]lifecycle.FollowedGroup{{Name: Group}})
	case following == nil:
	case e.Voters() > 0: // The record is older than the founding.
		plan.ChangeFollowing(func(next *lifecycle.Following) { next.Stage = lifecycle.StageOpen })
	case following.Stage == lifecycle.StageOpening:
		e.open(plan)
	default:
		e.configure(plan)
		for _, m := range e.members {
			if m.Damaged() { // Its files are kept, and it copies the source again.
				plan.SetAside(m.Member, proof.Served(m.Name, append(e.observers(), e.sourceIfReachable(m)...)))
			}
		}
	}
}

func (e *Ensemble) open(plan *lifecycle.Plan) {
	heir := e.freshest(false)
	if wait := e.whyUndrained(); wait != "" || heir == nil || !heir.seen.HasData {
		plan.Report(v1.ReasonCuttingOver, "%s", cmp.Or(wait, "no member has a whole copy"))
		return
	}
	plan.Do(lifecycle.Note{Reason: "Bootstrap", Message: "forming the ensemble around " + heir.Name + ", which has the freshest copy of the source", Destructive: true})
	plan.ChangeFollowing(func(next *lifecycle.Following) { next.Stage = lifecycle.StageOpen })
	e.appoint(heir, e.memory.Epoch+epochMargin)
}

func (e *Ensemble) upstream(m *member) peer.Upstream {
	if m.seen == nil || !e.snapshot.SeesSource(m.seen.Upstream.Sight) {
		return peer.Upstream{}
	}
	return m.seen.Upstream
}

func (e *Ensemble) faultOf(m *member) *lifecycle.Finding {
	var unfit string
	seen, wanted := e.upstream(m), e.snapshot.Desired.Group(Group).Pod.Release
	if runs := (lifecycle.Release{Distribution: Distribution, Version: seen.Version}); runs.CompareSeries(wanted) > 0 {
		unfit = fmt.Sprintf("the source runs %s, which is newer than %s; raise version", runs, wanted.Version)
	}
	return lifecycle.SourceFault(seen.Sight, unfit)
}

func (e *Ensemble) observers() (names proof.Part) {
	for _, m := range e.members {
		if m.mode() == peer.Observing && m.Staying() {
			names = append(names, m.Name)
		}
	}
	return names
}

func (e *Ensemble) sourceIfReachable(m *member) proof.Part {
	if e.upstream(m).Version == "" || e.upstream(m).Stopped != "" {
		return nil
	}
	return proof.Part{"the source"}
}

// whyUndrained is empty once each member has told where its copy ends, which it does only when it has lost its leader.
func (e *Ensemble) whyUndrained() string {
	for _, m := range e.members {
		switch {
		case m.seen == nil && !e.snapshot.Ephemeral(Group) && (m.Claim == nil || !m.Claim.Bound):
		case m.seen == nil || m.seen.HasData && !m.Staying():
			return "waiting for " + m.Name + ", which may have the freshest copy; if it will not return, replace it"
		case m.mode() != peer.NotServing:
			return m.Name + " still observes a leader of the source"
		}
	}
	return ""
}

func (e *Ensemble) assessFollowing(health *lifecycle.Health) {
	follow := &lifecycle.FollowHealth{Undrained: e.whyUndrained()}
	health.Follow, health.Loss, health.Outage = follow, nil, nil
	if len(e.observers()) == 0 {
		health.Outage = lifecycle.Findingf(v1.ReasonCopying, "no member observes a leader of the source")
	}
	for _, m := range e.members {
		member := health.Members[m.Name]
		member.Auxiliary, member.Unready = false, e.whyNotObserving(m)
		health.Members[m.Name] = member
		if fault := e.faultOf(m); fault != nil && len(e.observers()) == 0 {
			follow.CutOff = cmp.Or(follow.CutOff, m.Name+" says: "+fault.Message)
		}
		if lag := e.upstream(m).Lag; lag != nil && (follow.LagTransactions == nil || *lag < *follow.LagTransactions) {
			follow.LagTransactions = lag
		}
	}
	if follow.CutOff == "" {
		follow.Unfenceable = "a ZooKeeper cannot be told to refuse writes"
		follow.Undrained = cmp.Or(follow.Undrained, "the source is back")
	}
	if heir := e.freshest(false); heir != nil && heir.seen.HasData && heir.mode() == peer.NotServing {
		follow.Copies = []string{strconv.FormatInt(heir.seen.Position.Epoch, 10)}
		follow.Reached = fmt.Sprintf("%s has all up to transaction %#x", heir.Name, heir.seen.Position.Zxid)
	}
}

func (e *Ensemble) whyNotObserving(m *member) *lifecycle.Finding {
	switch fault := e.faultOf(m); {
	case fault != nil && fault.Reason == v1.ReasonFollowingStopped:
		return fault
	case m.seen == nil || m.seen.Settings == nil || m.seen.Silence != "" || m.seen.Expired:
		return e.whyUnready(m)
	case m.mode() != peer.Observing:
		return lifecycle.Findingf(v1.ReasonCopying, "it is looking for the source's leader, or syncing with it")
	}
	return nil
}

func (e *Ensemble) followerExpendable(from *lifecycle.Member) proof.Proof {
	m := e.member(idOf(from))
	if m != nil && e.upstream(m).Stopped != "" { // What it holds, the others may have given up.
		return proof.Proof{}
	}
	look := proof.Look{Taken: e.snapshot.Record.Following == nil || m != nil && m.seen != nil, FoundData: m != nil && m.seen != nil && m.seen.HasData}
	return proof.Served(from.Name, e.observers()).Or(proof.Empty(from.Name, look))
}

func (e *Ensemble) followerMayStop(m *member) lifecycle.Verdict {
	if e.snapshot.Ephemeral(Group) && m.mode() == peer.NotServing && !e.followerExpendable(m.Member).Holds() {
		return lifecycle.Waitf("it would lose its copy, and the source cannot be followed")
	}
	for _, other := range e.members {
		if other != m && m.steady() && !e.snapshot.Leaving(other.Member) && !e.fit(other) {
			return lifecycle.Waitf("%s is not ready", other.Name)
		}
	}
	return lifecycle.Verdict{}
}

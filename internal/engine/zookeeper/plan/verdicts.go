package plan

import (
	"slices"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
)

// Expendable proves, if it can, that all that the member's volume may hold is served by other members now.
func (e *Ensemble) Expendable(from *lifecycle.Member) proof.Proof {
	id, committed := idOf(from), e.memory.Committed
	switch m := e.member(id); {
	case e.snapshot.Follows():
		return e.followerExpendable(from)
	case !e.snapshot.Record.Bootstrapped:
		holdsData := e.snapshot.Record.Restore == nil && m != nil && m.seen != nil && m.seen.HasData
		return proof.Empty(from.Name, proof.Look{Taken: e.memory.Founder == nil, FoundData: holdsData})
	case !e.settled() || e.changing():
		return proof.Proof{}
	case e.seat(id) != peer.Voter:
		return proof.Served(from.Name, proof.Part{e.leader.Name})
	case e.change != nil: // One that has failed is sent again, and may take out the voter that the proof would rest on.
		return proof.Proof{}
	}
	var others proof.Part
	for _, voter := range committed.Voters {
		if voter != id && e.member(voter).canVote() {
			others = append(others, e.nameOf(voter))
		}
	}
	// Of two voters each has every write, so the ensemble can be rebuilt from either.
	if len(others) < min(committed.Quorum(), e.Voters()-1) {
		return proof.Proof{}
	}
	return proof.Served(from.Name, others)
}

// MayRetire says whether a member can be removed with its volume.
func (e *Ensemble) MayRetire(from *lifecycle.Member) lifecycle.Verdict {
	switch {
	case e.snapshot.Follows() && e.Expendable(from).Holds():
	case e.snapshot.Follows():
		return lifecycle.Waitf("no other member observes the source")
	case e.seat(idOf(from)) != peer.NoSeat:
		return lifecycle.Waitf("it must first leave the ensemble")
	case e.snapshot.Record.Bootstrapped && !e.settled():
		return lifecycle.Waitf("a quorum must first confirm that it is not part of the ensemble")
	}
	return lifecycle.Verdict{}
}

// MayStop says whether a member can restart now.
func (e *Ensemble) MayStop(from *lifecycle.Member, _ []*lifecycle.Member) lifecycle.Verdict {
	m := e.member(idOf(from))
	switch {
	case m == nil:
		return lifecycle.Verdict{} // It has been retired.
	case e.snapshot.Follows():
		return e.followerMayStop(m)
	case e.changing():
		return lifecycle.Waitf("the membership changes first")
	case e.lender() == m.id && e.seat(m.id) == peer.Voter && m.canVote():
		return lifecycle.Waitf("it first passes its vote to the spare member")
	case m.seen != nil && m.mode() == peer.NotServing && m.UnreadyFor > lifecycle.Patience && (e.leader == nil || e.seat(m.id) != peer.Voter):
		return lifecycle.Verdict{} // It adds nothing to a quorum, and the new spec may be the cure.
	case e.leader == nil:
		return lifecycle.Waitf("there is no quorum")
	case !e.settled():
		return lifecycle.Waitf("a quorum must first confirm the last change of membership")
	}
	if e.seat(m.id) == peer.Voter && !m.canVote() {
		return e.spareVote(m)
	}
	// Even an observer waits for the others, so that a client always has the rest to turn to.
	for _, other := range e.members {
		counts := e.seat(other.id) == peer.Voter || e.seat(other.id) == peer.Observer && other.UnreadyFor < lifecycle.Patience
		if counts && m.steady() && (other != m || m == e.leader) && !e.fit(other) {
			return lifecycle.Waitf("%s is not ready", other.Name)
		}
	}
	return lifecycle.Verdict{}
}

// spareVote lets a voter stop that is not seen to vote, if the others are seen to make a quorum.
func (e *Ensemble) spareVote(m *member) lifecycle.Verdict {
	committed := e.memory.Committed
	if others := slices.DeleteFunc(slices.Clone(committed.Voters), func(id peer.ID) bool { return id == m.id }); e.count(others, (*member).canVote) < committed.Quorum() {
		return lifecycle.Waitf("the quorum may rest on it")
	}
	return lifecycle.Verdict{}
}

func (e *Ensemble) fit(m *member) bool {
	return m.steady() && m.Pod.Ready && e.health.Members[m.Name].Unready == nil
}

// changing is false for a change that keeps failing, which must not block a restart that may be its cure.
func (e *Ensemble) changing() bool {
	return e.change != nil && e.snapshot.Failures[e.commit(*e.change).About().ID()] == ""
}

// HandOver is something that ZooKeeper cannot do.
func (*Ensemble) HandOver(*lifecycle.Member, func(*lifecycle.Member) bool) lifecycle.Verdict {
	return lifecycle.Verdict{Never: "ZooKeeper has no command that passes on leadership; a Restart of the leader brings an election"}
}

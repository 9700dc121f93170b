package plan

import (
	"fmt"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
)

// wanted is the seat that the spec gives a server. While a voter's volume is being replaced, the spare member has its vote.
func (e *Ensemble) wanted(id peer.ID) peer.Seat {
	switch lender := e.lender(); {
	case lender != 0 && id == lender:
		return peer.Observer
	case lender != 0 && int(id) == e.snapshot.Desired.Group(Group).Members:
		return peer.Voter
	case int(id) <= e.wish.Voters:
		return peer.Voter
	case int(id) <= e.snapshot.Desired.Group(Group).Members:
		return peer.Observer
	}
	return peer.NoSeat
}

// lender is the voter whose turn it is in a move of volumes, or 0.
func (e *Ensemble) lender() peer.ID {
	m := e.snapshot.Member(e.snapshot.Record.Group(Group).Move.Member)
	if m == nil || m.Ordinal >= e.wish.Voters || !e.snapshot.Desired.Group(Group).HasSpare {
		return 0
	}
	return idOf(m)
}

// missing lists the servers that the spec wants in a seat that they do not have.
func (e *Ensemble) missing(seat peer.Seat) (ids []peer.ID) {
	for id := peer.ID(1); e.wanted(id) != peer.NoSeat; id++ {
		if e.wanted(id) == seat && e.seat(id) != seat {
			ids = append(ids, id)
		}
	}
	return ids
}

// surplus lists the servers in a seat that the spec does not want them in, the highest first.
func (e *Ensemble) surplus(seated []peer.ID) []peer.ID {
	ids := slices.DeleteFunc(slices.Clone(seated), func(id peer.ID) bool { return e.wanted(id) == e.seat(id) })
	slices.Reverse(ids)
	return ids
}

// nextChange picks one change that leaves a quorum serving, or none.
func (e *Ensemble) nextChange() *peer.Change {
	if e.leader == nil || !e.leader.Staying() || e.memory.Founder != nil || !e.settled() {
		return nil
	}
	committed := e.memory.Committed
	for _, change := range e.candidates() {
		next := committed.With(change.Server, change.Seat)
		if e.count(next.Voters, (*member).canVote) >= next.Quorum() {
			change.Version = committed.Version
			return &change
		}
	}
	return nil
}

// settled reports whether a quorum has the last change on its disks, so that no restart can bring back the one before.
func (e *Ensemble) settled() bool {
	committed := e.memory.Committed
	return e.leader != nil && e.leader.seen.Proposed.Version <= committed.Version && e.count(committed.Voters, e.current) >= committed.Quorum()
}

// candidates lists the changes that are due, in the order that keeps the ensemble strongest.
func (e *Ensemble) candidates() (changes []peer.Change) {
	add := func(id peer.ID, seat peer.Seat) { changes = append(changes, peer.Change{Server: id, Seat: seat}) }
	// An observer is promoted in one change only if the others are a quorum without it. Once it is out, it follows like any joiner.
	for _, id := range e.surplus(e.memory.Committed.Observers) {
		add(id, peer.NoSeat)
	}
	leaving := e.surplus(e.memory.Committed.Voters)
	for _, id := range leaving {
		if !e.member(id).canVote() {
			add(id, e.wanted(id))
		}
	}

	missing := e.missing(peer.Voter)
	joiners := slices.DeleteFunc(slices.Clone(missing), func(id peer.ID) bool { return e.seat(id) != peer.NoSeat || !e.member(id).canVote() })
	// An even number of voters is weaker than one fewer, so it is only passed through, unless the spec asks for it.
	if len(joiners) > 1 || len(joiners) == 1 && (len(missing) == 1 || e.Voters()%2 == 0) {
		add(joiners[0], peer.Voter)
	}

	staying := slices.DeleteFunc(slices.Clone(e.memory.Committed.Voters), func(id peer.ID) bool { return e.wanted(id) != peer.Voter })
	if len(missing) == 0 && e.count(staying, (*member).canVote) == len(staying) {
		for _, id := range leaving {
			if id != e.leader.id || len(leaving) == 1 { // Removing the leader interrupts clients, so that happens once.
				add(id, e.wanted(id))
			}
		}
	}
	for _, id := range e.missing(peer.Observer) {
		if e.seat(id) == peer.NoSeat && e.member(id).steady() {
			add(id, peer.Observer)
		}
	}
	return changes
}

func (e *Ensemble) reconfigure(plan *lifecycle.Plan) {
	committed := e.memory.Committed
	if e.Voters() == 0 || len(e.missing(peer.Voter))+len(e.missing(peer.Observer))+len(e.surplus(committed.Voters))+len(e.surplus(committed.Observers)) == 0 {
		return
	}
	now := "waiting for members to sync"
	switch {
	case e.change != nil:
		plan.Do(e.commit(*e.change))
		now = e.aboutChange(*e.change).Message
	case e.leader == nil:
		now = "waiting for a quorum"
	}
	plan.Report(v1.ReasonScaling, "going from %s to %s: %s",
		size(e.Voters(), len(committed.Observers)), size(e.wish.Voters, e.snapshot.Desired.Group(Group).Members-e.wish.Voters), now)
}

func size(voters, observers int) string {
	if observers == 0 {
		return fmt.Sprintf("%d voting", voters)
	}
	return fmt.Sprintf("%d voting and %d observing", voters, observers)
}

package plan

import (
	"testing"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
)

func TestNoVoterLosesItsVolumeBesideARepeatedChange(t *testing.T) {
	e := &Ensemble{snapshot: &lifecycle.Snapshot{Record: lifecycle.Record{Bootstrapped: true}}}
	e.memory.Committed = peer.Membership{Voters: []peer.ID{1, 2}}
	for ordinal, mode := range []peer.Mode{peer.Leading, peer.Following} {
		from := &lifecycle.Member{Name: e.nameOf(peer.ID(ordinal + 1)), Ordinal: ordinal, Pod: &lifecycle.Pod{}}
		e.members = append(e.members, &member{Member: from, id: idOf(from), seen: &peer.Facts{Mode: mode}})
	}
	e.leader = e.members[0]
	if !e.Expendable(e.leader.Member).Holds() {
		t.Fatal("of two voters, neither may lose its volume")
	}

	e.change = &peer.Change{Server: 2, Seat: peer.NoSeat}
	e.snapshot.Failures = map[lifecycle.StepID]string{e.commit(*e.change).About().ID(): "timed out"}
	if e.Expendable(e.leader.Member).Holds() {
		t.Fatal("the proof rests on a voter that is being taken out")
	}
}

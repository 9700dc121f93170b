package lifecycle

import (
	"testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/proof"
)

// laggingReplica is an engine whose leader cannot hand over yet.
type laggingReplica struct{ health *Health }

func (l laggingReplica) Health() *Health                  { return l.health }
func (laggingReplica) Sustain(*Plan)                      {}
func (laggingReplica) Converge(*Plan)                     {}
func (laggingReplica) MayRetire(*Member) Verdict          { return Verdict{} }
func (laggingReplica) MayStop(*Member, []*Member) Verdict { return Verdict{} }
func (laggingReplica) Expendable(*Member) proof.Proof     { return proof.Proof{} }
func (laggingReplica) HandOver(*Member, func(*Member) bool) Verdict {
	return Verdict{Wait: "no replica is ready"}
}

// pair is a leader, and a follower that runs what the spec wants.
func pair(leader, wanted PodInputs) (*Snapshot, laggingReplica) {
	s := &Snapshot{Name: "c", Desired: Desired{Groups: []DesiredGroup{{Name: "g", Members: 2, Pod: wanted}}}}
	s.Record = Record{Bootstrapped: true, Ran: leader.Release}
	s.Record.SetGroup(Group{Name: "g", Members: 2, Revision: s.Record.UsePod(wanted)})
	health := &Health{Members: map[string]MemberHealth{}}
	for i, inputs := range []PodInputs{leader, wanted} {
		name := MemberName("c", "g", i)
		s.Members = append(s.Members, &Member{
			Name: name, Group: "g", Ordinal: i, Agent: &protocol.Report{}, Claim: &Claim{UID: name, Bound: true},
			Pod: &Pod{UID: name, Revision: inputs.Revision(), Running: true, Ready: true},
		})
		health.Members[name] = MemberHealth{Release: inputs.Release, Leader: i == 0}
	}
	return s, laggingReplica{health}
}

func TestNotReadyInThePassThatFirstSeesANewRelease(t *testing.T) {
	plan := Decide(pair(PodInputs{Release: Release{"Redis", "7.2.11"}}, PodInputs{Release: Release{"Redis", "8.8.0"}}))
	if len(plan.Findings) != 1 || plan.Findings[0].Reason != v1.ReasonRollingOut {
		t.Errorf("the leader is outdated, and the holds are %v", plan.Findings)
	}
}

func TestReplaceMemberIsRecordedAPassBeforeItDiscards(t *testing.T) {
	s, engine := pair(PodInputs{}, PodInputs{})
	failed := s.Members[1]
	failed.Agent, failed.UnreadyFor = nil, 2*Patience
	s.Operations = []Operation{{UID: "o",
		Type: v1.OperationReplaceMember, Member: failed.Name, Confirm: s.ReplaceToken(failed)}}
	for _, discards := range []bool{false, true} {
		plan := Decide(s, engine)
		if plan.Destructive() != discards {
			t.Fatalf("the engine knows of it: %t; steps %v", s.BeingReplaced(failed), plan.Steps)
		}
		s.Record = plan.Record
	}
}

func TestReplaceMemberDiscardsAnOnlyCopyOnlyIfItHadFailedAlready(t *testing.T) {
	for _, workedAtFirst := range []bool{true, false} {
		s, engine := pair(PodInputs{}, PodInputs{})
		leader := s.Members[0]
		s.Operations = []Operation{{UID: "o",
			Type: v1.OperationReplaceMember, Member: leader.Name, Confirm: s.ReplaceToken(leader)}}
		if !workedAtFirst {
			leader.Agent = nil
		}
		for range 2 {
			plan := Decide(s, engine)
			if plan.Destructive() {
				t.Fatalf("the only copy is discarded after one missed answer: %v", plan.Steps)
			}
			s.Record, leader.Agent = plan.Record, nil
		}
		leader.UnreadyFor = 2 * Patience
		plan := Decide(s, engine)
		if refused := plan.Outcomes[0].Reason == v1.ReasonRefused; refused != workedAtFirst || plan.Destructive() == workedAtFirst {
			t.Errorf("worked at first: %t; outcome %v, steps %v", workedAtFirst, plan.Outcomes[0], plan.Steps)
		}
	}
}

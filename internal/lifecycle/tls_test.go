package lifecycle

import (
	"slices"
	"strings"
	"testing"

	"drover.dev/drover/internal/tlsstage"
)

// pairAt is a pair whose members have both reached a stage.
func pairAt(stage, goal tlsstage.Stage) (*Snapshot, laggingReplica) {
	s, engine := pair(PodInputs{}, PodInputs{})
	s.Desired.TLS, s.Record.TLS.Stage, s.SetRevisions = goal, stage, map[string]string{"g": s.Record.Group("g").Revision}
	for _, m := range s.Members {
		engine.setTLS(m, MemberTLS{Told: stage, Reached: true})
	}
	return s, engine
}

func (l laggingReplica) setTLS(m *Member, tls MemberTLS) {
	health := l.health.Members[m.Name]
	health.TLS = tls
	l.health.Members[m.Name] = health
}

func TestTLSMovesOnlyWhenAllMembersHaveArrived(t *testing.T) {
	s, engine := pairAt(tlsstage.Off, tlsstage.Required)
	for _, stage := range []tlsstage.Stage{tlsstage.Prepared, tlsstage.Offered, tlsstage.Preferred, tlsstage.Required} {
		s.Record = Decide(s, engine).Record
		engine.setTLS(s.Members[0], MemberTLS{Told: stage, Reached: true})
		engine.setTLS(s.Members[1], MemberTLS{Told: stage})
		if plan := Decide(s, engine); plan.Record.TLS.Stage != stage || len(plan.Findings) == 0 {
			t.Fatalf("while one member is not %s, the record has %v and the findings are %v", stage, plan.Record.TLS, plan.Findings)
		}
		engine.setTLS(s.Members[1], MemberTLS{Told: stage, Reached: true})
	}
	if plan := Decide(s, engine); plan.Record.TLS != (TLSRecord{Stage: tlsstage.Required}) || len(plan.Findings) > 0 {
		t.Errorf("it ends with %v and %v", plan.Record.TLS, plan.Findings)
	}
}

func TestTLSTurnsBackOneStageWithoutASilentMember(t *testing.T) {
	s, engine := pairAt(tlsstage.Offered, tlsstage.Off)
	s.Record.TLS, s.Members[1].Agent, engine.health.TLS.Hold = TLSRecord{tlsstage.Preferred, tlsstage.Offered}, nil, "it is busy"
	for range 2 {
		if s.Record = Decide(s, engine).Record; s.Record.TLS != (TLSRecord{tlsstage.Offered, tlsstage.Preferred}) {
			t.Fatalf("the record has %v", s.Record.TLS)
		}
	}
}

func TestMembersTellARecordThatLacksItTheStageOfTLS(t *testing.T) {
	s, engine := pairAt(tlsstage.Required, tlsstage.Off)
	s.Record.TLS = TLSRecord{}
	if plan := Decide(s, engine); plan.Record.TLS != (TLSRecord{Stage: tlsstage.Required}) || len(plan.Findings) == 0 {
		t.Errorf("the record has %v, and the findings are %v", plan.Record.TLS, plan.Findings)
	}
}

func TestAnOldRecordDoesNotTurnTLSOff(t *testing.T) {
	s, engine := pairAt(tlsstage.Required, tlsstage.Required)
	s.Record.TLS.Stage = tlsstage.Off
	if plan := Decide(s, engine); plan.Record.TLS != (TLSRecord{Stage: tlsstage.Required}) || len(plan.Steps) > 0 {
		t.Errorf("the record has %v, and the steps are %v", plan.Record.TLS, plan.Steps)
	}
}

func TestOldAgentsAreReplacedBeforeTLSChanges(t *testing.T) {
	for goal, restarts := range map[tlsstage.Stage]bool{tlsstage.Off: false, tlsstage.Required: true} {
		s, engine := pairAt(tlsstage.Off, goal)
		s.Members[1].Pod.AgentOutdated = true
		engine.setTLS(s.Members[1], MemberTLS{Told: tlsstage.Off, OldAgent: true})
		plan := Decide(s, engine)
		deletes := slices.ContainsFunc(plan.Steps, func(step Step) bool { _, is := step.(DeletePod); return is })
		if plan.Record.TLS.Stage != tlsstage.Off || deletes != restarts {
			t.Errorf("toward %s, the record has %v and the steps are %v", goal, plan.Record.TLS, plan.Steps)
		}
	}
}

// explained never hands over, as a ZooKeeper.
type explained struct{ laggingReplica }

func (explained) Detail(*Member) Detail                        { return Detail{} }
func (explained) Foresee() (first, last []About)               { return nil, nil }
func (explained) RestartsFor(*Member) bool                     { return false }
func (explained) Downtime(*Member) string                      { return "" }
func (explained) HandOver(*Member, func(*Member) bool) Verdict { return Verdict{Never: "it cannot"} }

func TestForecastOfTLS(t *testing.T) {
	for restarts, want := range map[bool]string{
		false: "SwitchTLS SwitchTLS SwitchTLS SwitchTLS",
		true:  "SwitchTLS SwitchTLS DeletePod DeletePod SwitchTLS SwitchTLS DeletePod DeletePod",
	} {
		s, engine := pairAt(tlsstage.Off, tlsstage.Required)
		engine.health.TLS.Restarts = restarts
		forecast := Foresee(s, explained{engine})
		var reasons []string
		for _, step := range forecast.Steps {
			reasons = append(reasons, step.Reason)
		}
		if got := strings.Join(reasons, " "); got != want || len(forecast.Downtime) != 1 {
			t.Errorf("got %s with the downtime %q, want %s", got, forecast.Downtime, want)
		}
	}
}

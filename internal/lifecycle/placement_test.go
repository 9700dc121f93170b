package lifecycle

import (
	"slices"
	"testing"

	v1 "drover.dev/drover/api/v1"
)

func TestANewClusterRefusesIPv6(t *testing.T) {
	for _, c := range []struct {
		address         string
		formed, refused bool
	}{{"fd00::1", false, true}, {"fd00::1", true, false}, {"10.0.0.1", false, false}} {
		s, engine := pair(PodInputs{}, PodInputs{})
		s.Record.Bootstrapped, s.Members[0].Pod.IP = c.formed, c.address
		findings := Decide(s, engine).Findings
		if refused := len(findings) > 0 && findings[0].Reason == v1.ReasonIPv6Unsupported && findings[0].Urgency() == NeedsPerson; refused != c.refused {
			t.Errorf("%+v holds for %v", c, findings)
		}
	}
}

func TestTheRuleToSpreadGivesWay(t *testing.T) {
	s, engine := pair(PodInputs{}, PodInputs{})
	first, second := s.Members[0], s.Members[1]
	expect := func(when string, crowded, deletes bool) {
		t.Helper()
		plan := Decide(s, engine)
		deleted := slices.ContainsFunc(plan.Steps, func(step Step) bool { _, is := step.(DeletePod); return is })
		if s.Record = plan.Record; s.Record.Group("g").Crowded != crowded || deleted != deletes {
			t.Fatalf("%s: the group is %+v, and the steps are %v", when, s.Record.Group("g"), plan.Steps)
		}
	}
	first.Pod.Node.Name, second.Pod.MustSpread, second.Obstacle = "one", true, Findingf(v1.ReasonUnschedulable, "no node fits")
	expect("at first", false, false)
	second.UnreadyFor = 2 * spreadPatience
	expect("the template changes first", true, false)
	expect("then the pod", true, true)
	second.Pod.MustSpread = false
	expect("it waits for another cause", true, false)
	second.Pod.Node.Name, second.Obstacle = "one", nil
	expect("they share a node", true, false)
	second.Pod.Node.Name = "two"
	expect("they are apart", false, false)
}

func TestALeaderOnACordonedNodeKeepsItsClusterFromRest(t *testing.T) {
	s, engine := pair(PodInputs{}, PodInputs{})
	for _, cordoned := range []bool{false, true} {
		s.Members[0].Pod.Node.Cordoned = cordoned
		if doubts := Decide(s, engine).Doubts; len(doubts) > 0 != cordoned {
			t.Errorf("with cordoned %t, the doubts are %q", cordoned, doubts)
		}
	}
}

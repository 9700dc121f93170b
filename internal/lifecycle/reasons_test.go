package lifecycle

import (
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

func TestEveryReasonIsListed(t *testing.T) {
	source, err := os.ReadFile("../../api/v1/reasons.go")
	if err != nil {
		t.Fatal(err)
	}
	others := []string{v1.ReasonReady, v1.ReasonServing, v1.ReasonFollowing, v1.ReasonRunning, v1.ReasonSucceeded, v1.ReasonRefused, v1.ReasonTargetNotFound, v1.ReasonFailed, v1.ReasonExpired}
	declared := regexp.MustCompile(`Reason\w+ += "(\w+)"`).FindAllSubmatch(source, -1)
	for _, match := range declared {
		if name := string(match[1]); reasonsByName[name].Meaning == "" && !slices.Contains(others, name) {
			t.Errorf("Reasons lacks %s", name)
		}
	}
	if len(declared) != len(Reasons)+len(others) {
		t.Errorf("%d are declared, and %d listed", len(declared), len(Reasons)+len(others))
	}
}

func TestEveryFindingEndsByItselfOrStallsWithARemedy(t *testing.T) {
	bringTheirOwn := []string{v1.ReasonNameTaken, v1.ReasonSplitBrain, v1.ReasonRecordUnusable}
	start := time.Unix(1000, 0)
	for _, reason := range Reasons {
		finding, status := Findingf(reason.Name, "x").Of("db-0"), v1.ClusterStatus{}
		if slices.Contains(bringTheirOwn, reason.Name) {
			finding.With(v1.Remedy{Action: v1.ActionDeleteObject, When: "its own"})
		}
		stalledAfter := func(lasted time.Duration) bool {
			SetConditions(&status, 1, metav1.NewTime(start.Add(lasted)), nil, []Finding{*finding}, reason.Name == v1.ReasonPaused)
			return meta.IsStatusConditionTrue(status.Conditions, v1.Stalled)
		}
		atOnce, soon, late := stalledAfter(0), stalledAfter(TroublePatience-time.Second), stalledAfter(TroublePatience)
		needsPerson := reason.Urgency == NeedsPerson
		if atOnce != needsPerson || soon != needsPerson || late != (reason.Urgency <= InTrouble && reason.Name != v1.ReasonPaused) {
			t.Errorf("%s is Stalled at once: %t, soon: %t, late: %t", reason.Name, atOnce, soon, late)
		}
		beyondTheLog := slices.ContainsFunc(status.Remedies, func(remedy v1.Remedy) bool { return remedy.Action != v1.ActionReadLog && remedy.When != "" })
		if (reason.Urgency <= InTrouble || len(status.Remedies) > 0) && (!beyondTheLog || reason.Advice == "") {
			t.Errorf("%s has the remedies %v", reason.Name, status.Remedies)
		}
	}
}

func TestTroubleThatHasPassedIsForgotten(t *testing.T) {
	var status v1.ClusterStatus
	full, start := []Finding{{Reason: v1.ReasonDiskFull}}, time.Unix(1000, 0)
	for i, findings := range [][]Finding{full, {{Reason: v1.ReasonGrowing}}, full} {
		SetConditions(&status, 1, metav1.NewTime(start.Add(time.Duration(i)*TroublePatience)), nil, findings, false)
	}
	if meta.IsStatusConditionTrue(status.Conditions, v1.Stalled) {
		t.Error("new trouble is Stalled at once")
	}
}

func TestWhatOnlyAPersonCanEndIsStalled(t *testing.T) {
	for reason, spoil := range map[string]func(*Snapshot){
		v1.ReasonOnlyCopy: func(s *Snapshot) {
			s.Members, s.Desired.Groups[0].Members, s.Record.Groups[0].Members = s.Members[:1], 1, 1
			s.Members[0].Claim.Terminating = true
		},
		v1.ReasonMemoryTooSmall: func(s *Snapshot) { s.Members[1].Agent, s.Members[1].Pod.MemoryLimit = nil, 16<<20 },
	} {
		s, engine := pair(PodInputs{}, PodInputs{})
		spoil(s)
		var status v1.ClusterStatus
		Decide(s, engine).Status(s, 1, &status)
		stalled := meta.FindStatusCondition(status.Conditions, v1.Stalled)
		if stalled.Status != metav1.ConditionTrue || stalled.Reason != reason || status.Remedies[0].Action != v1.ActionEditSpec {
			t.Errorf("for %s, Stalled is %+v, with %v", reason, stalled, status.Remedies)
		}
	}
}

// On cgroup v2 the kernel kills the agent too, so only the pod's status tells.
func TestAnOOMKillOfTheWholeContainerIsNamed(t *testing.T) {
	s, engine := pair(PodInputs{}, PodInputs{})
	s.Now = time.Unix(1000, 0)
	s.Members[1].Pod.OOMKilledAt = s.Now.Add(-time.Second)
	engine.health.Members[s.Members[1].Name] = MemberHealth{Unready: Findingf(v1.ReasonMemberNotReady, "loading")}
	var status v1.ClusterStatus
	Decide(s, engine).Status(s, 1, &status)
	if len(status.Remedies) == 0 || status.Remedies[0].When != raiseMemory.When || status.Advice[0].Reason != v1.AdviceOOMKilled {
		t.Errorf("the status is %+v", status)
	}
}

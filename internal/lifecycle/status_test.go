package lifecycle

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

func trueOnes(conditions []metav1.Condition) string {
	var kinds []string
	for _, condition := range conditions {
		if condition.Status == metav1.ConditionTrue {
			kinds = append(kinds, condition.Type)
		}
	}
	slices.Sort(kinds)
	return strings.Join(kinds, " ")
}

func readyWith(findings ...Finding) *metav1.Condition {
	var status v1.ClusterStatus
	SetConditions(&status, 1, metav1.Now(), nil, findings, false)
	return meta.FindStatusCondition(status.Conditions, v1.Ready)
}

func TestClusterConditions(t *testing.T) {
	down := &Finding{Reason: v1.ReasonNotServing, Message: "down"}
	for name, c := range map[string]struct {
		outage       *Finding
		findings     []Finding
		paused       bool
		want, reason string
	}{
		"well":              {nil, nil, false, "Available Ready", v1.ReasonReady},
		"well and paused":   {nil, nil, true, "Available Ready", v1.ReasonReady},
		"at work":           {nil, []Finding{{Reason: v1.ReasonScaling, Message: "x"}}, false, "Available Reconciling", v1.ReasonScaling},
		"paused with work":  {nil, []Finding{{Reason: v1.ReasonPaused, Message: "x"}}, true, "Available", v1.ReasonPaused},
		"trouble may pass":  {nil, []Finding{{Reason: v1.ReasonImagePullFailed, Message: "x"}}, false, "Available Reconciling", v1.ReasonImagePullFailed},
		"refused but there": {nil, []Finding{{Reason: v1.ReasonSpecRefused, Message: "x"}}, false, "Available Stalled", v1.ReasonSpecRefused},
		"down is not ready": {down, nil, false, "Reconciling", v1.ReasonNotServing},
		"down for good":     {down, []Finding{{Reason: v1.ReasonDataLost, Message: "x"}, *down}, false, "Stalled", v1.ReasonDataLost},
	} {
		t.Run(name, func(t *testing.T) {
			var status v1.ClusterStatus
			// Nothing of an earlier status may linger.
			SetConditions(&status, 6, metav1.Now(), down, []Finding{{Reason: v1.ReasonNameTaken, Message: "earlier"}}, false)
			SetConditions(&status, 7, metav1.Now(), c.outage, c.findings, c.paused)
			if got, ready := trueOnes(status.Conditions), meta.FindStatusCondition(status.Conditions, v1.Ready); got != c.want || ready.Reason != c.reason {
				t.Errorf("true are %q, for the reason %s", got, ready.Reason)
			}
			if len(status.Conditions) != 4 || status.ObservedGeneration != 7 {
				t.Errorf("the status is %+v", status)
			}
			for _, condition := range status.Conditions {
				if condition.ObservedGeneration != 7 || condition.Reason == "" || condition.Message == "earlier" {
					t.Errorf("a condition is %+v", condition)
				}
			}
		})
	}
}

func TestOnlyAChangeMovesTheTransitionTime(t *testing.T) {
	var status v1.ClusterStatus
	first, later := metav1.Unix(1000, 0), metav1.Unix(2000, 0)
	SetConditions(&status, 1, first, nil, nil, false)
	SetConditions(&status, 2, later, nil, []Finding{{Reason: v1.ReasonScaling, Message: "x"}}, false)
	for kind, want := range map[string]metav1.Time{v1.Available: first, v1.Stalled: first, v1.Ready: later, v1.Reconciling: later} {
		if got := meta.FindStatusCondition(status.Conditions, kind).LastTransitionTime; !got.Equal(&want) {
			t.Errorf("%s changed at %s", kind, got)
		}
	}
}

func TestOneKindOfTroubleHidesNoOther(t *testing.T) {
	var findings []Finding
	for _, member := range []string{"a", "b", "c", "d", "e"} {
		findings = append(findings, Finding{Reason: v1.ReasonUnschedulable, Message: member})
	}
	ready := readyWith(append(findings, Finding{Reason: v1.ReasonDiskFull, Message: "full"})...)
	if want := "a; full; b; c; and 2 more"; ready.Message != want || ready.Reason != v1.ReasonUnschedulable {
		t.Errorf("got %s: %q, want %q", ready.Reason, ready.Message, want)
	}
}

func TestLongMessageStaysWritable(t *testing.T) {
	message := readyWith(Finding{Reason: v1.ReasonStepFailed, Message: "\xff " + strings.Repeat("☃", 1<<16)}).Message
	if len(message) > maxMessage+len("…") || !utf8.ValidString(message) {
		t.Errorf("the message has %d bytes, and is valid: %t", len(message), utf8.ValidString(message))
	}
}

func TestOperationConditions(t *testing.T) {
	for reason, want := range map[string]string{
		v1.ReasonRunning: v1.Reconciling, v1.ReasonSucceeded: v1.Ready, v1.ReasonRefused: v1.Stalled, v1.ReasonTargetNotFound: v1.Stalled,
	} {
		var operation v1.Operation
		(&Outcome{Reason: reason}).Status(1, metav1.Now(), &operation.Status)
		if got := trueOnes(operation.Status.Conditions); got != want || operation.Finished() != (want != v1.Reconciling) {
			t.Errorf("%s: true are %q, and finished is %t", reason, got, operation.Finished())
		}
	}
}

func TestStatusOfMembers(t *testing.T) {
	member := func(ordinal int, pod *Pod) *Member {
		return &Member{Name: MemberName("c", "g", ordinal), Group: "g", Ordinal: ordinal, Pod: pod, Claim: &Claim{UID: string(rune('a' + ordinal))}}
	}
	onNode := &Pod{Node: Node{Name: "n1"}}
	snapshot := &Snapshot{
		Now: time.Unix(1000, 0), Record: Record{Groups: []Group{{Name: "g", Members: 2}}},
		Members: []*Member{member(0, onNode), member(1, onNode), member(2, nil)},
	}
	plan := &Plan{
		members: map[string]*Finding{"c-g-1": {Reason: v1.ReasonMemberNotReady, Message: "loading"}},
		health: &Health{Members: map[string]MemberHealth{
			"c-g-0": {Role: "primary", Release: Release{Version: "8.10.0"}}, "c-g-1": {Release: Release{Version: "8.8.0"}},
		}},
	}
	status := v1.ClusterStatus{DataLossToken: "stale"}
	plan.Status(snapshot, 1, &status)
	want := []v1.MemberStatus{
		{Name: "c-g-0", Group: "g", Role: "primary", Ready: true, Node: "n1", Message: "shares node n1 with c-g-1", ReplaceToken: Token("", "a")},
		{Name: "c-g-1", Group: "g", Node: "n1", Message: "loading", ReplaceToken: Token("", "b")},
	}
	if !slices.Equal(status.Members, want) || status.ReadyMembers != 1 || status.Version != "8.8.0" || status.DataLossToken != "" {
		t.Errorf("the status is %+v", status)
	}

	plan.members["c-g-0"] = &Finding{Reason: v1.ReasonStarting, Message: "not marked ready"}
	if plan.Status(snapshot, 1, &status); trueOnes(status.Conditions) != v1.Reconciling {
		t.Errorf("with no ready member, true are %q", trueOnes(status.Conditions))
	}
}

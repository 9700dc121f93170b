package harness

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The conditions of every kind.
const (
	Available   = "Available"
	Ready       = "Ready"
	Reconciling = "Reconciling"
	Stalled     = "Stalled"
)

// Status is the documented status of a cluster.
type Status struct {
	ObservedGeneration int64                              `json:"observedGeneration"`
	Conditions         []metav1.Condition                 `json:"conditions"`
	Advice             []struct{ Reason, Message string } `json:"advice"`
	Version            string                             `json:"version"`
	ReadyMembers       int                                `json:"readyMembers"`
	Members            []MemberStatus                     `json:"members"`
	Replicas           int                                `json:"replicas"`
	Selector           string                             `json:"selector"`
	DataLossToken      string                             `json:"dataLossToken"`
	Primary            string                             `json:"primary"`
	Leader             string                             `json:"leader"`
	Quorum             bool                               `json:"quorum"`
	Health             string                             `json:"health"`
	Master             string                             `json:"master"`
	StorageClass       string                             `json:"storageClass"`
	Capacity           string                             `json:"capacity"`
	Used               string                             `json:"used"`
	Free               string                             `json:"free"`
	Claims             int                                `json:"claims"`
	PendingHeals       *int                               `json:"pendingHeals"`
	SplitBrain         *int                               `json:"splitBrain"`
	Restore            string                             `json:"restore"`
	Backup             struct {
		LastName string `json:"lastName"`
		Failure  string `json:"failure"`
	} `json:"backup"`
	Follow struct {
		Stage           string `json:"stage"`
		LagBytes        *int64 `json:"lagBytes"`
		LagTransactions *int64 `json:"lagTransactions"`
		CutOverToken    string `json:"cutOverToken"`
		Reached         string `json:"reached"`
		FenceLostAt     string `json:"fenceLostAt"`
	} `json:"follow"`
	Binding struct {
		Name string `json:"name"`
	} `json:"binding"`
	SlotMove struct {
		Moved int `json:"moved"`
		Total int `json:"total"`
	} `json:"slotMove"`
}

// MemberStatus is what status says of one pod.
type MemberStatus struct {
	Name         string `json:"name"`
	Group        string `json:"group"`
	Role         string `json:"role"`
	Ready        bool   `json:"ready"`
	Node         string `json:"node"`
	Message      string `json:"message"`
	ReplaceToken string `json:"replaceToken"`
}

// Is reports whether a condition is True, at whatever generation.
func (s Status) Is(condition string) bool { return meta.IsStatusConditionTrue(s.Conditions, condition) }

// Summary prints the conditions, one a line.
func (s Status) Summary() string {
	var text strings.Builder
	for _, c := range s.Conditions {
		fmt.Fprintf(&text, "\n  %s=%s (generation %d) %s: %s", c.Type, c.Status, c.ObservedGeneration, c.Reason, c.Message)
	}
	if text.Len() == 0 {
		return " no conditions"
	}
	return text.String()
}

// Expect returns nil when the condition has this value for the present spec, and its message matches every pattern.
func (s State) Expect(condition string, value bool, patterns ...string) error {
	want := metav1.ConditionFalse
	if value {
		want = metav1.ConditionTrue
	}
	found := meta.FindStatusCondition(s.Status.Conditions, condition)
	if found == nil || found.Status != want || found.ObservedGeneration != s.Metadata.Generation {
		return fmt.Errorf("%s is not %s at generation %d:%s", condition, want, s.Metadata.Generation, s.Status.Summary())
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?i)" + pattern).MatchString(found.Message) {
			return fmt.Errorf("the message of %s does not match %q:%s", condition, pattern, s.Status.Summary())
		}
	}
	return nil
}

// contradictions lists the ways in which a status disagrees with itself.
func (s Status) contradictions() []string {
	var found []string
	note := func(wrong bool, format string, args ...any) {
		if wrong {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	ready := 0
	for _, member := range s.Members {
		if member.Ready {
			ready++
		}
		note(s.Is(Ready) && !member.Ready, "Ready, though %s is not ready", member.Name)
	}
	note(ready != s.ReadyMembers, "readyMembers is %d, though members lists %d as ready", s.ReadyMembers, ready)
	note(ready > 0 && s.Version == "", "a member is ready, though version is empty")
	note(s.Is(Available) && ready == 0, "Available, though no member is ready")
	note(s.Is(Ready) && !s.Is(Available), "Ready, though not Available")
	note(s.Is(Ready) && s.Is(Stalled), "both Ready and Stalled")
	note(s.Is(Ready) && s.Is(Reconciling), "both Ready and Reconciling")
	note(s.Quorum != (s.Leader != ""), "quorum is %t, though the leader is %q", s.Quorum, s.Leader)
	note(s.Master == "" && s.Health != "" && s.Health != "unknown", "health is %s, though no master answers", s.Health)
	note(s.Is(Ready) && s.Capacity != "" && (s.PendingHeals == nil || *s.PendingHeals > 0), "Ready, though heals are pending or unknown")
	note(s.SlotMove.Moved > s.SlotMove.Total, "%d of %d slots have moved", s.SlotMove.Moved, s.SlotMove.Total)
	for _, c := range s.Conditions {
		note(c.ObservedGeneration != s.ObservedGeneration, "%s and status are of different generations", c.Type)
	}
	return found
}

// AwaitAdvice waits for advice that matches.
func (c *Cluster) AwaitAdvice(t *testing.T, pattern string) {
	t.Helper()
	Await(t, "advice on "+c.Name, func() error { return Says(fmt.Sprint(c.Status(t).Advice), pattern) })
}

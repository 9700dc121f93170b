package sim

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// readyGrace covers what no observer can know at once, such as a link that has just gone dark.
const readyGrace = 5 * time.Second

type operation struct {
	lifecycle.Operation
	message string
}

// Request creates an Operation.
func (w *World) Request(kind v1.OperationType, member, confirm string) {
	uid := w.NewID("operation-")
	w.operations = append(w.operations, &operation{Operation: lifecycle.Operation{
		OperationSpec: v1.OperationSpec{Type: kind, Member: member, Confirm: confirm}, UID: uid, Name: string(kind), Created: w.Time(),
	}})
	w.changed("Operation %s %s is created", kind, member)
}

// AskedToReplace reports whether a ReplaceMember Operation names the member.
func (w *World) AskedToReplace(member string) bool {
	return slices.ContainsFunc(w.operations, func(o *operation) bool { return o.Type == v1.OperationReplaceMember && o.Member == member })
}

// LossAccepted is the token of the last loss that a person accepted.
func (w *World) LossAccepted() string { return w.record.AcceptedLoss }

func (w *World) report(status *v1.ClusterStatus, outcomes []lifecycle.Outcome) {
	if !slices.Equal(status.Conditions, w.status.Conditions) || !slices.Equal(status.Members, w.status.Members) ||
		status.Version != w.status.Version || status.DataLossToken != w.status.DataLossToken || !reflect.DeepEqual(status.Remedies, w.status.Remedies) {
		w.status = *status
		w.writes++
		if w.Trace != nil {
			w.Notef("status", "%s", w.Summary())
		}
	}
	for _, outcome := range outcomes {
		at := slices.IndexFunc(w.operations, func(o *operation) bool { return o.UID == outcome.Operation.UID })
		switch {
		case at < 0:
		case outcome.Reason == v1.ReasonRunning:
			w.operations[at].message = outcome.Message
		default:
			w.operations = slices.Delete(w.operations, at, at+1)
			w.Tally[string(outcome.Operation.Type)+" "+outcome.Reason]++
			w.Notef("operation", "%s %s: %s", outcome.Operation.Type, outcome.Reason, outcome.Message)
		}
	}
}

// Summary words the conditions in one line.
func (w *World) Summary() string {
	ready := meta.FindStatusCondition(w.status.Conditions, v1.Ready)
	if ready == nil {
		return "no status"
	}
	summary := "not Available"
	if w.shows(v1.Available) {
		summary = "Available"
	}
	if w.shows(v1.Stalled) {
		summary += ", Stalled"
	}
	return fmt.Sprintf("%s, %s: %s", summary, ready.Reason, ready.Message)
}

func (w *World) shows(condition string) bool {
	return meta.IsStatusConditionTrue(w.status.Conditions, condition)
}

// judge holds a status against the truth at the moment of its observation.
func (w *World) judge(status *v1.ClusterStatus) {
	if meta.IsStatusConditionTrue(status.Conditions, v1.Available) {
		if why := w.model.WhyUnavailable(); why != "" {
			w.Failf("false status: it says Available, but %s", why)
		}
	}
	why := ""
	if meta.IsStatusConditionTrue(status.Conditions, v1.Ready) && w.now >= w.operator.stale.until {
		why = w.whyUnready()
	}
	switch {
	case why == "":
		w.overstatedSince = 0
	case w.overstatedSince == 0:
		w.overstatedSince = w.now
	case w.now-w.overstatedSince > readyGrace:
		w.Failf("false status: it has said Ready for %s, but %s", w.now-w.overstatedSince, why)
	}
}

func (w *World) whyUnready() string {
	desired, wanted := w.offered.Desired(), 0
	for _, group := range desired.Groups {
		wanted += group.Members
	}
	if len(w.pods) != wanted || len(w.claims) != wanted {
		return fmt.Sprintf("there are %d pods and %d claims for %d members", len(w.pods), len(w.claims), wanted)
	}
	for _, pod := range w.pods {
		switch group := desired.Group(pod.Group); {
		case !pod.running || pod.Ordinal >= group.Members:
			return pod.Name + " does not run, or should not"
		case pod.Inputs.Image != group.Pod.Image:
			return pod.Name + " runs " + pod.Inputs.Image
		case pod.Volume.shown.Capacity < group.VolumeSize:
			return "the volume of " + pod.Name + " is too small"
		}
	}
	return w.model.WhyUnready(w.offered.Spec)
}

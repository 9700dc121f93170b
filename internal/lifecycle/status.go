package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

const (
	holdsShown = 4
	// maxMessage keeps an engine's or a user's long text from making the status unwritable.
	maxMessage = 4096
)

// Status writes what the plan found into status. The conditions, the count and the members all
// come from the same diagnosis, so they cannot disagree.
func (p *Plan) Status(s *Snapshot, generation int64, status *v1.ClusterStatus) {
	status.Members, status.ReadyMembers, status.DataLossToken = nil, 0, ""
	var lowest Release
	for _, m := range s.Members {
		if m.Pod == nil && s.Retired(m) {
			continue
		}
		health := p.health.Members[m.Name]
		entry := v1.MemberStatus{Name: m.Name, Group: m.Group, Role: health.Role, ReplaceToken: s.ReplaceToken(m)}
		if m.Pod != nil {
			entry.Node = m.Pod.Node.Name
		}
		if unready := p.members[m.Name]; unready != nil {
			entry.Message = clip(unready.Message, maxMessage/8)
		} else {
			entry.Ready, entry.Message = true, s.sharedFate(m)
			status.ReadyMembers++
		}
		if aside := m.asideNote(); aside != "" {
			entry.Message = strings.TrimPrefix(entry.Message+"; "+clip(aside, maxMessage/8), "; ")
		}
		if health.Release.Version != "" && (lowest.Version == "" || health.Release.Compare(lowest) < 0) {
			lowest = health.Release
		}
		status.Members = append(status.Members, entry)
	}
	status.Version, status.Advice = lowest.Version, p.Advice
	if p.health.Loss != nil {
		status.DataLossToken = p.health.Loss.Token
	}

	outage := p.health.Outage
	if outage == nil && status.ReadyMembers == 0 {
		outage = Holdf(v1.ReasonNotServing, "no member is ready, so the Service leads nowhere")
	}
	SetConditions(status, generation, metav1.NewTime(s.Now), outage, p.Holds, s.Desired.Paused)
}

// SetConditions is the one place where a cluster's conditions are set.
func SetConditions(status *v1.ClusterStatus, generation int64, now metav1.Time, outage *Hold, holds []Hold, paused bool) {
	status.ObservedGeneration = generation
	set := conditionSetter(&status.Conditions, generation, now)
	if outage == nil {
		set(v1.Available, true, Hold{v1.ReasonServing, "clients can read and write all the data"})
	} else {
		set(v1.Available, false, *outage)
		if len(holds) == 0 {
			holds = []Hold{*outage}
		}
	}

	summary := Hold{v1.ReasonReady, "the cluster matches its spec"}
	if paused {
		summary.Message += ", and is paused"
	}
	if len(holds) > 0 {
		summary = summarize(holds)
	}
	stalled := len(holds) > 0 && holds[0].Urgency() == NeedsPerson
	set(v1.Ready, len(holds) == 0, summary)
	for _, condition := range []struct {
		kind  string
		holds bool
	}{{v1.Reconciling, len(holds) > 0 && !stalled && !paused}, {v1.Stalled, stalled}} {
		if condition.holds {
			set(condition.kind, true, summary)
		} else {
			set(condition.kind, false, Hold{Reason: summary.Reason})
		}
	}
}

// Status writes the outcome into an Operation's status.
func (o *Outcome) Status(generation int64, now metav1.Time, status *v1.OperationStatus) {
	status.ObservedGeneration = generation
	set, summary := conditionSetter(&status.Conditions, generation, now), Hold{o.Reason, o.Message}
	set(v1.Ready, o.Reason == v1.ReasonSucceeded, summary)
	set(v1.Reconciling, o.Reason == v1.ReasonRunning, summary)
	set(v1.Stalled, o.Reason != v1.ReasonSucceeded && o.Reason != v1.ReasonRunning, summary)
}

func conditionSetter(conditions *[]metav1.Condition, generation int64, now metav1.Time) func(string, bool, Hold) {
	return func(kind string, holds bool, why Hold) {
		status := metav1.ConditionFalse
		if holds {
			status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(conditions, metav1.Condition{
			Type: kind, Status: status, Reason: why.Reason, Message: clip(why.Message, maxMessage),
			ObservedGeneration: generation, LastTransitionTime: now,
		})
	}
}

// summarize shows the first hold of each reason before any second, so that one kind of trouble cannot hide another.
func summarize(holds []Hold) Hold {
	var firsts, seconds []string
	for i, hold := range holds {
		if slices.ContainsFunc(holds[:i], func(earlier Hold) bool { return earlier.Reason == hold.Reason }) {
			seconds = append(seconds, hold.Message)
		} else {
			firsts = append(firsts, hold.Message)
		}
	}
	messages := slices.Concat(firsts, seconds)
	if hidden := len(messages) - holdsShown; hidden > 0 {
		messages = append(messages[:holdsShown], fmt.Sprintf("and %d more", hidden))
	}
	return Hold{holds[0].Reason, strings.Join(messages, "; ")}
}

func clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.ToValidUTF8(text, "?")
}

// sharedFate says with whom a member would go down, when its whole group shares a zone or two of it share a node.
func (s *Snapshot) sharedFate(m *Member) string {
	if m.Pod == nil || m.Pod.Node.Name == "" {
		return ""
	}
	var zoneMate string
	spread := false
	for _, other := range s.Members {
		switch {
		case other == m || other.Group != m.Group || other.Pod == nil || other.Pod.Node.Name == "":
		case other.Pod.Node.Name == m.Pod.Node.Name:
			return fmt.Sprintf("shares node %s with %s", m.Pod.Node.Name, other.Name)
		case other.Pod.Node.Zone == m.Pod.Node.Zone:
			zoneMate = cmp.Or(zoneMate, other.Name)
		default:
			spread = true
		}
	}
	if zoneMate == "" || spread || m.Pod.Node.Zone == "" {
		return ""
	}
	return fmt.Sprintf("shares zone %s with %s", m.Pod.Node.Zone, zoneMate)
}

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
	findingsShown = 4
	// maxMessage keeps an engine's or a user's long text from making the status unwritable.
	maxMessage = 4096
)

// Status writes what the plan found into status. The conditions, the count and the members all
// come from the same diagnosis, so they cannot disagree.
func (p *Plan) Status(s *Snapshot, generation int64, status *v1.ClusterStatus) {
	status.Members, status.ReadyMembers, status.DataLoss, status.DataLossToken = nil, 0, "", ""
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
	status.Version, status.Advice, status.RestoreToken = lowest.Version, p.Advice, s.RestoreToken()
	// A record that was rebuilt only assumes so, until a member has answered and it has a serial.
	if p.Record.Bootstrapped && p.Record.Restore == nil && p.Record.Serial > 0 {
		status.Formed = true
	}
	if p.health.Loss != nil {
		status.DataLoss, status.DataLossToken = clip(p.health.Loss.What, maxMessage), p.health.Loss.Token
	}

	outage := p.health.Outage
	// A member that has stopped following is not ready, and still serves reads.
	readable := p.health.Follow != nil && slices.ContainsFunc(s.Members, func(m *Member) bool { return m.Staying() && m.Pod.Ready })
	if outage == nil && status.ReadyMembers == 0 && !readable {
		outage = Findingf(v1.ReasonNotServing, "no member is ready, so the Service leads nowhere")
	}
	status.Follow = p.followStatus(s)
	SetConditions(status, generation, metav1.NewTime(s.Now), outage, p.Findings, s.Desired.Paused)
}

// SetConditions is the one place where a cluster's conditions are set.
func SetConditions(status *v1.ClusterStatus, generation int64, now metav1.Time, outage *Finding, findings []Finding, paused bool) {
	status.ObservedGeneration = generation
	set := conditionSetter(&status.Conditions, generation, now)
	switch {
	case outage == nil && status.Follow != nil && status.Follow.Stage != string(StageOpen):
		set(v1.Available, true, Finding{Reason: v1.ReasonFollowing, Message: "clients can read all that has arrived from the source, which alone takes writes"})
	case outage == nil:
		set(v1.Available, true, Finding{Reason: v1.ReasonServing, Message: "clients can read and write all the data"})
	default:
		set(v1.Available, false, *outage)
		if len(findings) == 0 {
			findings = []Finding{*outage}
		}
	}

	summary := Finding{Reason: v1.ReasonReady, Message: "the cluster matches its spec"}
	if status.Follow != nil && status.Follow.Stage != string(StageOpen) {
		summary = Finding{Reason: v1.ReasonFollowing, Message: "the cluster has a whole copy, and follows its source"}
	}
	if paused {
		summary.Message += ", and is paused"
	}
	if len(findings) > 0 {
		summary = summarize(findings)
	}
	status.Remedies = remediesOf(findings)
	troubleLasts := noteTrouble(status, now, len(findings) > 0 && findings[0].Urgency() == InTrouble && !paused)
	stalled := len(findings) > 0 && findings[0].Urgency() == NeedsPerson || troubleLasts
	set(v1.Ready, len(findings) == 0, summary)
	for _, condition := range []struct {
		kind  string
		holds bool
	}{{v1.Reconciling, len(findings) > 0 && !stalled && !paused && summary.Reason != v1.ReasonStopped}, {v1.Stalled, stalled}} {
		if condition.holds {
			set(condition.kind, true, summary)
		} else {
			set(condition.kind, false, Finding{Reason: summary.Reason})
		}
	}
}

// noteTrouble keeps the time in status, so that a new operator does not begin to wait again.
func noteTrouble(status *v1.ClusterStatus, now metav1.Time, inTrouble bool) (tooLong bool) {
	if !inTrouble {
		status.TroubleSince = nil
		return false
	}
	status.TroubleSince = cmp.Or(status.TroubleSince, new(now.Rfc3339Copy()))
	return now.Sub(status.TroubleSince.Time) >= TroublePatience
}

// Status writes the outcome into an Operation's status.
func (o *Outcome) Status(generation int64, now metav1.Time, status *v1.OperationStatus) {
	status.ObservedGeneration = generation
	set, summary := conditionSetter(&status.Conditions, generation, now), Finding{Reason: o.Reason, Message: o.Message}
	set(v1.Ready, o.Reason == v1.ReasonSucceeded, summary)
	set(v1.Reconciling, o.Reason == v1.ReasonRunning, summary)
	set(v1.Stalled, o.Reason != v1.ReasonSucceeded && o.Reason != v1.ReasonRunning, summary)
}

func conditionSetter(conditions *[]metav1.Condition, generation int64, now metav1.Time) func(string, bool, Finding) {
	return func(kind string, holds bool, why Finding) {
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

// summarize shows the first finding of each reason before any second, so that one kind of trouble cannot hide another.
func summarize(findings []Finding) Finding {
	var firsts, seconds []string
	for i, finding := range findings {
		if slices.ContainsFunc(findings[:i], func(earlier Finding) bool { return earlier.Reason == finding.Reason }) {
			seconds = append(seconds, finding.Message)
		} else {
			firsts = append(firsts, finding.Message)
		}
	}
	messages := slices.Concat(firsts, seconds)
	if hidden := len(messages) - findingsShown; hidden > 0 {
		messages = append(messages[:findingsShown], fmt.Sprintf("and %d more", hidden))
	}
	return Finding{Reason: findings[0].Reason, Message: strings.Join(messages, "; ")}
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

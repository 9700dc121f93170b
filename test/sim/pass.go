package sim

import (
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

const idlePace = 2 * time.Second

// operator is all that a crash of the operator loses.
type operator struct {
	tracker  lifecycle.Tracker
	failures map[lifecycle.StepID]string
	jobs     []*job
	// inJob is the job that is running just now.
	inJob           *job
	stale           staleness
	startAt, passAt time.Duration
	// downFor is set by a crash, from which the present pass must still unwind.
	downFor time.Duration
}

type checkedSpec struct {
	Spec
	Blueprint
	refusal error
}

// Spec is the one that a person last applied.
func (w *World) Spec() Spec { return w.offered.Spec }

// Apply changes the cluster's spec.
func (w *World) Apply(spec Spec) {
	w.generation++
	w.changed("the spec is now %+v", spec)
	w.offered = &checkedSpec{Spec: spec}
	w.offered.Blueprint, w.offered.refusal = w.model.Blueprint(spec)
}

// operate gives the operator its share of one tick.
func (w *World) operate() {
	o := w.operator
	if w.now < o.startAt {
		return
	}
	w.advanceJobs()
	for again := w.now >= o.passAt; again && o.downFor == 0 && w.failure == nil; {
		again = w.pass() && w.Roll(4) == 3
	}
	if o.downFor > 0 {
		o.endJobs()
		w.operator = &operator{startAt: w.now + o.downFor}
	}
}

// pass mirrors the controller's.
func (w *World) pass() (progressed bool) {
	o := w.operator
	w.Tally["passes"]++
	desired, holds := w.accept()
	if !desired.Paused {
		w.applySets(&desired)
	}
	snapshot, reading, plan := w.decide(desired, holds, false)
	if plan != nil && plan.Destructive() {
		snapshot, reading, plan = w.decide(desired, holds, true)
	}
	if plan == nil {
		return false
	}
	w.sentence(plan.Steps)
	defer w.sentence(nil)
	o.tracker.Learn(snapshot, plan)
	status := v1.ClusterStatus{Conditions: slices.Clone(w.status.Conditions)}
	plan.Status(snapshot, w.generation, &status)
	w.judge(&status)
	if auditor, audits := w.model.(Auditor); audits {
		auditor.Audit(plan)
	}

	o.passAt = w.now + Tick + w.Jitter(2)
	if len(plan.Findings)+len(plan.Steps)+len(plan.Outcomes) == 0 {
		o.passAt = w.now + idlePace
	}
	if progressed = !plan.Record.Equal(&w.record); progressed {
		// A note's whole effect is in the record, so this is the moment before it.
		for _, step := range plan.Steps {
			if note, isNote := step.(lifecycle.Note); isNote {
				w.jinx("before", note.Reason)
			}
		}
		if w.interrupt() != nil {
			return false
		}
		w.record = plan.Record
		w.writes++
		w.Notef("record", "%s", w.record.Engine)
	}
	w.report(&status, plan.Outcomes)
	w.runJobs(reading, plan.Jobs)
	if progressed = w.act(reading, plan.Steps) || progressed; progressed {
		o.passAt = 0
	}
	return progressed
}

// accept settles the spec in force: the offered one, or the last accepted one while that is refused or paused.
func (w *World) accept() (lifecycle.Desired, []lifecycle.Finding) {
	var holds []lifecycle.Finding
	refusal := w.offered.refusal
	if refusal == nil {
		refusal = w.offered.CheckRelease(w.record.Ran)
	}
	if checker, checks := w.model.(RecordChecker); checks && refusal == nil && w.offered != w.accepted {
		refusal = checker.CheckRecord(w.offered.Spec, &w.record)
	}
	switch {
	case w.accepted != nil && refusal != nil:
		holds = append(holds, *lifecycle.Findingf(v1.ReasonSpecRefused, "%v", refusal))
	case w.accepted != nil && w.offered.Paused && !w.offered.sameBesidesPause(w.accepted.Spec):
		holds = append(holds, *lifecycle.Findingf(v1.ReasonConfiguring, "a change of the spec is waiting"))
	default:
		w.accepted = w.offered
	}
	desired := w.accepted.Desired()
	desired.Paused = w.offered.Paused
	if w.accepted.CheckRelease(w.record.Ran) != nil {
		for i, wanted := range desired.Groups {
			if inputs, known := w.record.Pods[w.record.Group(wanted.Name).Revision]; known {
				desired.Groups[i].Pod = inputs
			}
		}
	}
	return desired, holds
}

func (w *World) decide(desired lifecycle.Desired, holds []lifecycle.Finding, live bool) (*lifecycle.Snapshot, Reading, *lifecycle.Plan) {
	o, found := w.operator, w.read(live)
	snapshot := &lifecycle.Snapshot{
		Name: clusterName, Now: w.Time(), Desired: desired, Record: w.record, Findings: holds, Members: found.members(&w.record),
		SetRevisions: map[string]string{}, Operations: found.operations, Jobs: o.jobStates(), Failures: o.failures,
	}
	for _, set := range found.sets {
		snapshot.SetRevisions[set.Name] = set.Revision
	}
	o.tracker.Stamp(snapshot)
	reading, err := w.model.Read(snapshot, w.accepted.Spec)
	if err != nil {
		w.Failf("the engine cannot read the snapshot: %w", err)
		return nil, Reading{}, nil
	}
	return snapshot, reading, lifecycle.Decide(snapshot, reading.Engine)
}

// Answering returns the pod whose agent answers for a member. If there is none, it notes the cause in the member.
func (w *World) Answering(m *lifecycle.Member) *Pod {
	if m.Pod == nil || m.Pod.IP == "" || m.Pod.Node.Gone {
		m.Silence = "its pod has no address"
		return nil
	}
	switch pod := w.Ask(m.Pod.IP); {
	case pod == nil:
		m.Silence = "timed out"
	case pod.Name != m.Name:
		m.Silence = pod.Name + " answers at its address"
	default:
		return pod
	}
	return nil
}

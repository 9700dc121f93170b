package sim

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

var errCrashed = errors.New("the operator has crashed")

// ambush is an event that waits for a point inside the operator's work.
type ambush struct {
	points int
	strike func()
}

// act runs the steps, each member's in order and otherwise in any.
func (w *World) act(reading Reading, steps []lifecycle.Step) (progressed bool) {
	o := w.operator
	o.failures = nil
	steps = slices.Clone(steps)
	for len(steps) > 0 && w.failure == nil {
		member := steps[w.Roll(len(steps))].About().Member
		ofMember := func(step lifecycle.Step) bool { return step.About().Member == member }
		at := slices.IndexFunc(steps, ofMember)
		step, about := steps[at], steps[at].About()
		steps = slices.Delete(steps, at, at+1)

		if w.jinx("before", about.Reason); w.interrupt() != nil {
			return false
		}
		w.writes++
		err := w.do(reading, step)
		if o.downFor > 0 {
			w.Tally["crash within a step"]++
			return false
		}
		if err != nil {
			w.Notef("step", "%s: FAILED: %v", about.Message, err)
			if o.failures == nil {
				o.failures = map[lifecycle.StepID]string{}
			}
			o.failures[about.ID()] = err.Error()
			steps = slices.DeleteFunc(steps, ofMember)
			continue
		}
		w.Tally["step "+about.Reason]++
		if about.Routine {
			w.Notef("routine", "%s", about.Message)
		} else {
			w.Notef("step", "%s", about.Message)
			progressed = true
		}
		if w.jinx("after", about.Reason); o.downFor > 0 {
			return false
		}
	}
	return progressed
}

func (w *World) sentence(steps []lifecycle.Step) {
	for _, claim := range w.claims {
		pod := w.pod(claim.Name)
		claim.heldByPod = claim.shown.Terminating && pod != nil && pod.running && w.model.Ready(pod) && !pod.Node.hidden
		claim.sentenced = slices.ContainsFunc(steps, func(step lifecycle.Step) bool {
			deletion, deletes := step.(lifecycle.DeleteClaim)
			return deletes && deletion.UID == claim.shown.UID
		})
	}
}

func (w *World) do(reading Reading, step lifecycle.Step) error {
	switch step := step.(type) {
	case lifecycle.Note:
	case lifecycle.DeletePod:
		if pod := w.pod(step.Member); pod != nil && pod.shown.UID == step.UID {
			if step.Force && pod.running && !w.AskedToReplace(step.Member) {
				w.Failf("forced deletion: %s still runs, and nobody asked to replace it", pod.Name)
			}
			if pod.Volume != nil && pod.Volume.heldByPod && !w.AskedToReplace(step.Member) {
				pod.Volume.givenUp = false
			}
			w.deletePod(pod, step.Force)
		}
	case lifecycle.LabelPod:
		if pod := w.pod(step.Member); pod != nil && pod.shown.UID == step.UID {
			pod.shown.Role = step.Role
		}
	case lifecycle.DeleteClaim:
		if claim := w.claim(step.Member); claim != nil && claim.shown.UID == step.UID {
			// Only a member that does not work is given up on a person's word.
			works := slices.ContainsFunc(w.status.Members, func(m v1.MemberStatus) bool { return m.Name == step.Member && m.Ready })
			claim.shown.Terminating, claim.givenUp = true, claim.givenUp || w.AskedToReplace(step.Member) && !works
		}
	case lifecycle.ResizeClaim:
		if claim := w.claim(step.Member); claim != nil && claim.shown.UID == step.UID {
			claim.shown.Requested = step.Size
		}
	default:
		return reading.Act(context.Background(), step)
	}
	return nil
}

// Command is the moment before the operator sends a command, at which anything may happen.
// After an error, the command must not be sent.
func (w *World) Command() error {
	if job := w.operator.inJob; job != nil && !job.spend() {
		return errCrashed
	}
	return w.interrupt()
}

func (w *World) interrupt() error {
	if w.ambush.strike != nil && w.operator.downFor == 0 {
		if w.ambush.points--; w.ambush.points == 0 {
			w.Tally["event within a pass"]++
			w.spring()
		}
	}
	if w.operator.downFor > 0 {
		return errCrashed
	}
	return nil
}

func (w *World) spring() {
	if strike := w.ambush.strike; strike != nil {
		w.ambush = ambush{}
		strike()
	}
}

func (w *World) jinx(when, reason string) {
	if !w.options.Jinxed || w.operator.downFor > 0 {
		return
	}
	if point := "crash " + when + " " + reason; !w.jinxes[point] {
		w.jinxes[point] = true
		w.Tally[point]++
		w.Notef("event", "%s", point)
		w.CrashOperator(Tick)
	}
}

// CrashOperator ends the operator wherever it is. Another starts after the given time.
func (w *World) CrashOperator(downFor time.Duration) { w.operator.downFor = max(downFor, Tick) }

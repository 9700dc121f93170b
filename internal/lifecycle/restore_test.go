package lifecycle

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

// eager is an engine that forms as soon as it may, and claims to serve throughout.
type eager struct{ laggingReplica }

func (eager) Converge(plan *Plan) { plan.Record.Bootstrapped = true }

type restoreStage struct {
	*Snapshot
	engine eager
	plan   *Plan
}

func newRestoreStage(pod PodInputs) *restoreStage {
	s, engine := pair(pod, pod)
	s.Record.Bootstrapped = false
	s.Restore = wishFor("first")
	return &restoreStage{Snapshot: s, engine: eager{engine}}
}

func wishFor(name string) *RestoreWish {
	return &RestoreWish{Name: name, Backup: &backup.Summary{Folder: name, Pieces: []backup.Piece{{Group: "g", MemoryLimit: 2 << 30}}}}
}

func (s *restoreStage) pass() {
	s.plan = Decide(s.Snapshot, s.engine)
	s.Record = s.plan.Record
}

// expect runs passes until nothing more happens, and compares the jobs, whether the engine has formed, and the reason of Ready.
func (s *restoreStage) expect(t *testing.T, job string, formed bool, reason string) {
	t.Helper()
	for range 4 {
		s.pass()
	}
	var status v1.ClusterStatus
	s.plan.Status(s.Snapshot, 1, &status)
	var jobs []string
	for _, step := range s.plan.Jobs {
		jobs = append(jobs, step.About().Message)
	}
	ready := meta.FindStatusCondition(status.Conditions, v1.Ready)
	if strings.Join(jobs, "; ") != job || s.Record.Bootstrapped != formed || ready.Reason != reason ||
		meta.IsStatusConditionTrue(status.Conditions, v1.Available) != (reason == v1.ReasonReady) {
		t.Fatalf("the jobs are %q, formed is %t, and the conditions are %+v", jobs, s.Record.Bootstrapped, status.Conditions)
	}
}

func TestNothingStartsBeforeThePiecesAreWhole(t *testing.T) {
	s := newRestoreStage(PodInputs{})
	seed, other := s.Members[0], s.Members[1]
	s.expect(t, "c-g-0 fetches its part of backup first", false, v1.ReasonRestoring)
	seed.Agent = &protocol.Report{Restored: protocol.Restored{Folder: "first"}}
	s.expect(t, "c-g-0 fetches its part of backup first", false, v1.ReasonRestoring)
	seed.Agent.Restored.Whole, other.Agent = true, nil
	s.expect(t, "", false, v1.ReasonRestoring)

	s.Restore = wishFor("second")
	other.Agent = &protocol.Report{}
	s.expect(t, "c-g-0 fetches its part of backup second", false, v1.ReasonRestoring)
	s.Restore = nil
	s.engine.health.Outage = Findingf(v1.ReasonForming, "it has not formed")
	s.expect(t, "c-g-0 discards what it has fetched of a backup", false, v1.ReasonForming)
	seed.Agent, s.engine.health.Outage = &protocol.Report{}, nil
	s.expect(t, "", true, v1.ReasonReady)
}

func TestAClusterThatLosesItsSeedIsNeverAvailable(t *testing.T) {
	for _, lost := range []bool{true, false} {
		s := newRestoreStage(PodInputs{})
		s.Members[0].Agent = &protocol.Report{Restored: protocol.Restored{Folder: "first", Whole: true}}
		for passes := 0; !s.Record.Bootstrapped && passes < 9; passes++ {
			s.pass()
		}
		if lost {
			s.Members[0].Agent = &protocol.Report{}
			s.expect(t, "", true, v1.ReasonRestoreFailed)
			continue
		}
		s.pass()
		s.Restore = nil
		if s.expect(t, "", true, v1.ReasonReady); s.Record.RestoredFrom != "first" {
			t.Errorf("the record is %+v", s.Record)
		}
	}
}

// A server that evicts would drop what does not fit, and say nothing.
func TestAPieceThatWouldNotFitIsNotFetched(t *testing.T) {
	small := PodInputs{Resources: v1.Resources{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")}}}
	newRestoreStage(small).expect(t, "", false, v1.ReasonRestoreFailed)
}

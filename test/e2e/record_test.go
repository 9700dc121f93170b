//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

// expectSteady gives the operator some passes in which to do harm, and then requires the same claims.
func expectSteady(t *testing.T, c *harness.Cluster, fault func()) {
	t.Helper()
	volumes := func() (uids string) {
		for _, claim := range c.Namespace.Claims(t) {
			uids += fmt.Sprintln(claim.Name, claim.UID, claim.DeletionTimestamp)
		}
		return uids
	}
	before := volumes()
	fault()
	harness.Hold(t, 2*quietPeriod, "the volumes stay", func() error {
		if now := volumes(); now != before {
			return fmt.Errorf("they were\n%sand are\n%s", before, now)
		}
		return nil
	})
}

// foreignRecord turns a record into that of another cluster of the same name.
func foreignRecord(record string) string {
	return regexp.MustCompile(`"(clusterID|owner)":"....`).ReplaceAllString(record, `"$1":"0000`)
}

func TestAWrongRecordLosesNothing(t *testing.T) {
	harness.NeedLab(t, "rolls volumes back")
	forEachKind(t, func(t *testing.T, kind subjectKind) {
		t.Parallel()
		s := kind.start(t, harness.NewNamespace(t), "")
		older, written, first := s.Record(t), s.ledger.Acknowledged(t), s.Pods(t)
		saved := map[string]func(corev1.Pod){}
		harness.WhileDown(t, func() {
			s.ledger.Crash(s.lagging, func() {})
			for _, pod := range first {
				saved[pod.Name] = harness.SaveVolume(t, pod)
			}
		}, first...)
		s.settle(t)
		s.Edit(t, s.grow)
		s.settle(t)

		for _, c := range []struct {
			name  string
			fault func(*testing.T)
		}{
			{"older", func(t *testing.T) { s.PutRecord(t, older) }},
			{"deleted", s.DeleteRecord},
			{"another cluster's", func(t *testing.T) { s.PutRecord(t, foreignRecord(older)) }},
		} {
			s.Step(t, c.name, func(t *testing.T) {
				expectSteady(t, s.Cluster, func() { c.fault(t) })
				s.settle(t)
			})
		}
		s.Step(t, "with fields of a later operator", func(t *testing.T) {
			s.PutRecord(t, `{"later":{"kept":true},`+s.Record(t)[1:])
			s.Operate(t, "restart", "type: Restart, member: "+s.member(t, false).Name).AwaitEnd(t, harness.Ready)
			harness.Must(t, harness.Says(s.Record(t), `"later":\{"kept":true\}`))
		})
		s.Step(t, "newer than the volumes", func(t *testing.T) {
			s.ledger.Stop()
			pods := s.Pods(t)
			harness.WhileDown(t, func() {
				for _, pod := range pods {
					if restore, existed := saved[pod.Name]; existed {
						restore(pod)
					} else {
						harness.WipeVolume(t, pod)
					}
				}
			}, pods...)
			s.awaitReadyOrAccept(t)
			written.ExpectIn(t, s.store(t))
		})
	})
}

// awaitReadyOrAccept follows the remedy if volumes that the record knows of are reported lost.
func (s *subject) awaitReadyOrAccept(t *testing.T) {
	t.Helper()
	s.AwaitCondition(t, harness.Ready, false)
	var token string
	harness.AwaitWithin(t, 3*harness.Deadline, "Ready, or a remedy", func() error {
		if s.Expect(harness.Stalled, true, "AcceptDataLoss") == nil {
			token = s.Status(t).DataLossToken
			return nil
		}
		return s.Expect(harness.Ready, true)
	})
	if token != "" {
		s.AcceptLoss(t)
	}
	s.awaitReady(t)
}

func TestRecordIsLostInMidRestore(t *testing.T) {
	s3, namespace := withBucket(t)
	c := redistest.Watched(t, namespace, "db")
	c.Create(t, redistest.Spec{Shards: 3, Members: 1, More: "backup: {" + s3.Field("db") + "}"})
	c.AwaitReady(t)
	faultBulk.Write(t, c.Client(t))
	c.BeginBackup(t, "first").AwaitEnd(t, harness.Ready)

	restored := redistest.Watched(t, namespace, "copy")
	spec := redistest.Spec{Shards: 2, Members: 1, More: "restore: {backupName: first}"}
	s3.Gate.Interrupt(t, midway, func() { restored.Create(t, spec) }, func() {
		restored.DeleteRecord(t)
		harness.Hold(t, quietPeriod, "it is not Available", func() error { return restored.Expect(harness.Available, false) })
	})
	restored.AwaitReady(t)
	faultBulk.Check(t, restored.Client(t))
}

//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestACopyIsAClusterOfItsOwn(t *testing.T) {
	harness.NeedLab(t, "copies volumes")
	forEachKind(t, func(t *testing.T, kind subjectKind) {
		t.Parallel()
		original := kind.start(t, harness.NewNamespace(t), "")
		original.Operate(t, "restart", "type: Restart, member: "+original.member(t, true).Name).AwaitEnd(t, harness.Ready)
		original.settle(t)
		written := original.ledger.Acknowledged(t)
		harness.Hold(t, 2*time.Second, "it is Ready", func() error { return original.Expect(harness.Ready, true) })
		export := original.Export(t)

		original.Step(t, "beside the original", func(t *testing.T) {
			copied := kind(t, harness.NewNamespace(t))
			export.Into(t, copied.Namespace)
			copied.awaitReady(t)
			written.ExpectIn(t, copied.store(t))
			restart := harness.Object{Kind: harness.Kind{Name: "Operation", Plural: "operations"}, Namespace: copied.Namespace, Name: "restart"}
			restart.AwaitCondition(t, harness.Stalled, true, "has run before")

			// Both ledgers write the same keys, so each would find the other's values.
			copied.ledger = copied.startLedger(t)
			harness.Hold(t, 2*quietPeriod, "the original is Ready", func() error { return original.Expect(harness.Ready, true) })
			copied.settle(t)
			original.settle(t)
		})
		original.Step(t, "in the original's place", func(t *testing.T) {
			original.ledger.Stop()
			harness.Must(t, original.TryDelete())
			awaitNone(t, original.Namespace, "pods,statefulsets,services")
			original.Namespace.Kubectl(t, "delete", "drover,secrets,configmaps,pvc", "--all")
			export.Into(t, original.Namespace)
			original.awaitReady(t)
			written.ExpectIn(t, original.store(t))
		})
	})
}

func TestACopyLeavesTheOriginalsBackups(t *testing.T) {
	harness.NeedLab(t, "copies volumes")
	s3, namespace := withBucket(t)
	kind := redisOf(redistest.Redis72, "members: 1")
	original := kind.start(t, namespace, `backup: {schedule: "@every 3s", keep: 2, `+s3.Field("db")+"}")
	original.BeginBackup(t, "manual").AwaitEnd(t, harness.Ready)
	harness.Await(t, "two scheduled backups", func() error { return harness.Says(fmt.Sprint(len(original.Backups(t))), "3") })
	export, manual := original.Export(t), strings.Join(s3.Keys(t, "db/data/manual/"), " ")
	original.Edit(t, "backup: {schedule: null}")
	var own []string
	harness.Hold(t, quietPeriod, "the last one ends", func() error { own = original.Backups(t); return nil })

	copied := kind(t, harness.NewNamespace(t))
	export.Into(t, copied.Namespace)
	copied.awaitReady(t)
	made := map[string]bool{}
	harness.Await(t, "the copy to have made and removed backups of its own", func() error {
		made[copied.Status(t).Backup.LastName] = true
		return harness.Says(fmt.Sprint(len(made)), "6")
	})
	if listed := original.Backups(t); slices.ContainsFunc(own, func(name string) bool { return !slices.Contains(listed, name) }) {
		t.Fatalf("the original had %v, and the store now has %v", own, listed)
	}
	// The copy of a DataBackup stands for the original's backup, and makes none.
	expectEqual(t, "the files of the one made by hand", strings.Join(s3.Keys(t, "db/data/manual/"), " "), manual)
}

package provisioner

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
)

func inBucket(name string) v1.Store { return v1.Store{S3: &v1.S3{Bucket: name}} }

// addRestoredClaim asks for the backup "monday", in a pool that has a store.
func (w *world) addRestoredClaim(size int64) *corev1.PersistentVolumeClaim {
	w.pool.Spec.Backup = &v1.Backup{Store: inBucket("present")}
	w.update(w.pool)
	claim := w.addClaim("copy", size)
	claim.Spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: new("drover.dev"), Kind: "DataBackup", Name: "monday"}
	w.update(claim)
	return claim
}

func TestAClaimIsRestoredFromItsOwnNamespace(t *testing.T) {
	w := newWorld(t)
	claim := w.addRestoredClaim(gi)
	claim.Annotations[v1.AnnotationSourceClaim] = "data"
	w.update(claim)
	w.run()
	w.expectSize(claim, gi)
	if asked := w.store.restored; len(asked) != 1 || asked[0].Group() != "app/data" || asked[0].Backup.Name != "monday" || asked[0].Backup.Location.Bucket != "present" {
		t.Errorf("the mounter was asked for %+v", asked)
	}

	w = newWorld(t)
	claim = w.addRestoredClaim(gi)
	claim.Spec.DataSourceRef.Namespace = new("other")
	w.update(claim)
	w.run()
	w.expectCounts(0, 0)
	w.expectOnlyEvent("ClaimRefused dataSourceRef takes no namespace; a claim is restored only in the one that it was in")
}

func TestARestoreWaitsForItsDataBackupAndFollowsIt(t *testing.T) {
	w := newWorld(t)
	request := &v1.DataBackup{Namespace: "storage", Name: "monday", Spec: v1.DataBackupSpec{Target: v1.Target{Kind: "GlusterPool", Name: "old"}}}
	w.must(w.api.Create(t.Context(), request))
	claim := w.addRestoredClaim(gi)
	w.run()
	w.expectCounts(0, 0)
	w.expectOnlyEvent("WaitingForPool waiting for DataBackup monday to be whole")

	request.Status.Store, request.Status.Conditions = inBucket("earlier"), []metav1.Condition{{Type: v1.Ready, Status: metav1.ConditionTrue}}
	w.update(request)
	w.restart()
	w.run()
	w.expectSize(claim, gi)
	if got := w.store.restored[0].Backup.Location.Bucket; got != "earlier" {
		t.Errorf("it was restored from the bucket %s", got)
	}
}

func TestARestoreDoesNotWaitForABackupOfItsOwnEmptyPool(t *testing.T) {
	w := newWorld(t)
	again := &v1.DataBackup{Namespace: "storage", Name: "monday", Spec: v1.DataBackupSpec{Target: v1.Target{Kind: "GlusterPool", Name: "pool"}}}
	w.must(w.api.Create(t.Context(), again))
	claim := w.addRestoredClaim(gi)
	w.run()
	w.expectSize(claim, gi)
}

func TestADamagedBackupGivesNoVolumeAndHoldsNoSpace(t *testing.T) {
	w := newWorld(t)
	w.store.damage = protocol.Lasting("backup monday is damaged")
	w.addRestoredClaim(10 * gi)
	w.run()
	w.expectCounts(0, 0)
	w.expectOnlyEvent("RestoreFailed backup monday is damaged")
	other := w.addClaim("other", 10*gi)
	w.run()
	w.expectSize(other, 10*gi)
}

func TestARestoreIsNotKeptOutByItsOwnFiles(t *testing.T) {
	w := newWorld(t)
	claim := w.addRestoredClaim(8 * gi)
	w.step = func(write func() error) error { return errors.Join(write(), errors.New("the operator has died")) }
	w.run()
	w.expectCounts(0, 1)

	w.step, w.pool.Status.Free = unhindered, quantity(2*gi)
	w.update(w.pool)
	w.restart()
	w.run()
	w.expectSize(claim, 8*gi)
}

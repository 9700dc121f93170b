package provisioner

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestClaimsThatGetNoVolumeSayWhy(t *testing.T) {
	type spec = *corev1.PersistentVolumeClaimSpec
	for event, change := range map[string]func(*world, spec){
		"ClaimRefused block volumes are not offered; use volumeMode Filesystem":              func(_ *world, s spec) { s.VolumeMode = new(corev1.PersistentVolumeBlock) },
		"ClaimRefused the only data source is a dataSourceRef to a DataBackup of drover.dev": func(_ *world, s spec) { s.DataSource = &corev1.TypedLocalObjectReference{} },
		"ClaimRefused a claim with a selector gets no new volume; remove the selector":       func(_ *world, s spec) { s.Selector = &metav1.LabelSelector{} },

		`ClaimRefused StorageClass shared: parameter "resturl" is unknown; the only one is "pool"`:       func(w *world, _ spec) { w.class.Parameters["resturl"] = "x" },
		"ClaimRefused pool app/pool is in a namespace that the chart's gluster.namespaces does not list": func(w *world, _ spec) { w.class.Parameters["pool"] = "app/pool" },

		"WaitingForPool pool storage/other does not exist":               func(w *world, _ spec) { w.class.Parameters["pool"] = "storage/other" },
		"WaitingForPool pool storage/pool is not Available":              func(w *world, _ spec) { w.pool.Status.Conditions = nil },
		"WaitingForPool pool storage/pool has not reported its capacity": func(w *world, _ spec) { w.pool.Status.Free = nil },

		"WaitingForSpace the claim needs 2Gi, but pool storage/pool has 1Gi of free space": func(w *world, _ spec) { w.pool.Status.Free = quantity(gi) },
	} {
		t.Run(event, func(t *testing.T) {
			w := newWorld(t)
			claim := w.addClaim("data", 2*gi)
			change(w, &claim.Spec)
			w.update(claim)
			w.update(w.class)
			w.update(w.pool)
			w.run()
			w.expectCounts(0, 0)
			w.expectOnlyEvent(event)
		})
	}
}

func TestClaimsAtOnceDoNotOverbook(t *testing.T) {
	w := newWorld(t)
	for i := range 100 {
		w.addClaim(fmt.Sprint("data-", i), gi)
	}
	// No write lands until every claim has been granted or turned away.
	var decided, finished sync.WaitGroup
	decided.Add(len(w.known))
	release := make(chan struct{})
	w.step = func(write func() error) error {
		select {
		case <-release:
		default:
			decided.Done()
			<-release
		}
		return write()
	}
	for _, name := range w.known {
		finished.Go(func() {
			if result, _ := w.operator.reconcileClaim(t.Context(), reconcile.Request{NamespacedName: name}); result.RequeueAfter == lookAgain {
				decided.Done()
			}
		})
	}
	decided.Wait()
	close(release)
	finished.Wait()
	w.expectCounts(10, 10)
	w.restart()
	w.run()
	w.expectCounts(10, 10)
}

func TestExpansionNeedsSpaceOnlyForTheIncrease(t *testing.T) {
	w := newWorld(t)
	claim := w.addUsedClaim()
	w.resize(claim, 11*gi)
	w.run()
	w.expectSize(claim, gi)
	w.expectOnlyEvent("WaitingForSpace the claim needs 10Gi more to reach 11Gi, but pool storage/pool has 9Gi of free space")
	w.resize(claim, 10*gi)
	w.run()
	w.expectSize(claim, 10*gi)
}

func TestRetainKeepsTheFiles(t *testing.T) {
	w := newWorld(t)
	claim := w.addUsedClaim()
	volume := &w.volumes()[0]
	volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	w.update(volume)
	w.remove(claim)
	w.run()
	w.expectCounts(1, 1)
	w.remove(volume)
	w.run()
	w.expectCounts(0, 1)
}

func TestVolumeWaitsForItsPoolUnlessThatIsLost(t *testing.T) {
	for name, lose := range map[string]func(*world){
		"the pool is gone": func(w *world) { w.remove(w.pool) },
		"its namespace is terminating": func(w *world) {
			namespace := &corev1.Namespace{Name: "storage", Finalizers: []string{"example.com/hold"}}
			w.must(w.api.Create(w.Context(), namespace))
			w.remove(namespace)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.remove(w.addUsedClaim())
			w.store.step = func(func() error) error { return errKilled }
			w.run()
			w.expectCounts(1, 1)
			w.expectOnlyEvent("VolumeFailedDelete pool storage/pool: killed")
			lose(w)
			w.run()
			w.expectCounts(0, 1)
		})
	}
}

func TestClaimThatMayWriteIsNotMountedReadOnly(t *testing.T) {
	w := newWorld(t)
	claim := w.addClaim("data", gi)
	claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany, corev1.ReadWriteMany}
	w.update(claim)
	w.run()
	if got := w.volumes()[0].Spec.AccessModes; !slices.Equal(got, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany, corev1.ReadOnlyMany}) {
		t.Errorf("the volume has the modes %v", got)
	}
}

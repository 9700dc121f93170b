package provisioner

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/uuid"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/record"
	volumes "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/csi/controller"
	"drover.dev/drover/internal/engine/gluster/share"
)

const gi = 1 << 30

// world is an API server, a pool of 10Gi, and an operator whose every write goes through step.
type world struct {
	*testing.T
	api      client.WithWatch
	store    *store
	events   *record.FakeRecorder
	operator *provisioner
	step     func(func() error) error
	pool     *v1.GlusterPool
	class    *storagev1.StorageClass
	// known are the names of all claims there have been, and sweeps counts those asked for.
	known  []client.ObjectKey
	sweeps int
}

func unhindered(write func() error) error { return write() }

func newWorld(t *testing.T) *world {
	w := &world{T: t, events: record.NewFakeRecorder(1000), step: unhindered}
	w.store = &store{step: func(write func() error) error { return w.step(write) }, limits: map[string]int64{}, hasFiles: map[string]bool{}}
	w.pool = &v1.GlusterPool{Namespace: "storage", Name: "pool"}
	w.pool.Status.Capacity, w.pool.Status.Free = quantity(10*gi), quantity(10*gi)
	w.pool.Status.Conditions = []metav1.Condition{{Type: v1.Available, Status: metav1.ConditionTrue}}
	w.class = &storagev1.StorageClass{Name: "shared", Provisioner: share.Driver, Parameters: map[string]string{"pool": "storage/pool"}}
	scheme := runtime.NewScheme()
	w.must(errors.Join(corev1.AddToScheme(scheme), storagev1.AddToScheme(scheme), v1.AddToScheme(scheme)))
	w.api = fake.NewClientBuilder().WithScheme(scheme).WithObjects(w.pool, w.class).
		WithObjectTracker(clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())).
		WithIndex(&corev1.PersistentVolume{}, byPool, poolIndex).Build()
	w.restart()
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) restart() {
	api := interceptor.NewClient(w.api, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			return w.step(func() error { return c.Create(ctx, o, options...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			return w.step(func() error { return c.Delete(ctx, o, options...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			return w.step(func() error { return c.Patch(ctx, o, patch, options...) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, o client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
			return w.step(func() error { return c.SubResource(name).Patch(ctx, o, patch, options...) })
		},
	})
	w.operator = &provisioner{
		cache: api, claims: api, live: api, service: controller.New(w.store), directories: w.store, restorer: w.store, namespaces: []string{"storage"},
		notices: notices{recorder: w.events}, sweepSoon: func(context.Context, share.Pool) { w.sweeps++ },
	}
}

func (w *world) addClaim(name string, size int64) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{
		Namespace: "app", Name: name, UID: uuid.NewUUID(), Annotations: map[string]string{volumes.AnnStorageProvisioner: share.Driver},
		Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: new("shared"), Resources: corev1.VolumeResourceRequirements{Requests: storage(size)}},
	}
	w.must(w.api.Create(w.Context(), claim))
	w.known = append(w.known, client.ObjectKeyFromObject(claim))
	return claim
}

// addUsedClaim returns a bound claim of 1Gi that holds files.
func (w *world) addUsedClaim() *corev1.PersistentVolumeClaim {
	claim := w.addClaim("data", gi)
	w.run()
	w.store.hasFiles[w.reread(claim).Spec.VolumeName] = true
	return claim
}

func (w *world) reread(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	w.must(w.api.Get(w.Context(), client.ObjectKeyFromObject(claim), claim))
	return claim
}

func (w *world) resize(claim *corev1.PersistentVolumeClaim, size int64) {
	w.reread(claim).Spec.Resources.Requests = storage(size)
	w.update(claim)
}

func (w *world) update(object client.Object) { w.must(w.api.Update(w.Context(), object)) }
func (w *world) remove(object client.Object) { w.must(w.api.Delete(w.Context(), object)) }

func (w *world) volumes() []corev1.PersistentVolume {
	var list corev1.PersistentVolumeList
	w.must(w.api.List(w.Context(), &list))
	return list.Items
}

// run gives every reconciler enough turns to finish. Tests judge the outcome, not the errors on the way.
func (w *world) run() {
	for range 3 {
		for _, name := range w.known {
			_, _ = w.operator.reconcileClaim(w.Context(), reconcile.Request{NamespacedName: name})
		}
		for _, volume := range w.volumes() {
			w.bindOrRelease(&volume)
			_, _ = w.operator.reconcileVolume(w.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&volume)})
		}
		_, _ = w.operator.sweep(w.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(w.pool)})
	}
}

// bindOrRelease does the work of Kubernetes' volume controller.
func (w *world) bindOrRelease(volume *corev1.PersistentVolume) {
	reference, claim := volume.Spec.ClaimRef, &corev1.PersistentVolumeClaim{}
	w.must(client.IgnoreNotFound(w.api.Get(w.Context(), client.ObjectKey{Namespace: reference.Namespace, Name: reference.Name}, claim)))
	switch {
	case claim.UID != reference.UID:
		volume.Status.Phase = corev1.VolumeReleased
	case claim.Spec.VolumeName == "" && volume.DeletionTimestamp == nil:
		volume.Status.Phase, claim.Spec.VolumeName = corev1.VolumeBound, volume.Name
		w.update(claim)
		claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: volume.Spec.Capacity}
		w.must(w.api.Status().Update(w.Context(), claim))
	}
	w.must(w.api.Status().Update(w.Context(), volume))
}

func (w *world) expectCounts(volumes, directories int) {
	w.Helper()
	if got := len(w.volumes()); got != volumes || len(w.store.limits) != directories {
		w.Fatalf("there are %d volumes and the directories %v; want %d and %d", got, w.store.limits, volumes, directories)
	}
}

func (w *world) expectSize(claim *corev1.PersistentVolumeClaim, size int64) {
	w.Helper()
	w.expectCounts(1, 1)
	volume := w.volumes()[0]
	got := [3]int64{w.store.limits[volume.Name], bytesOf(volume.Spec.Capacity), bytesOf(w.reread(claim).Status.Capacity)}
	if got != [3]int64{size, size, size} {
		w.Fatalf("directory, volume and claim have the sizes %v; want %d", got, size)
	}
}

func (w *world) expectOnlyEvent(want string) {
	w.Helper()
	if count := len(w.events.Events); count != 1 {
		w.Fatalf("there are %d Events; want one", count)
	}
	if got := <-w.events.Events; got != "Warning "+want {
		w.Fatalf("got the Event %q; want %q", got, want)
	}
}

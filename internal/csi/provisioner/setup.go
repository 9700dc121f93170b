package provisioner

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/csi/controller"
	"drover.dev/drover/internal/engine/gluster/share"
)

// workers is high because they mostly wait, and one pool that hangs must not keep the others waiting.
const workers = 128

// Setup serves claims from the pools in those namespaces.
// The manager's cache must hold the pools, their Secrets and mounters, all StorageClasses, and this driver's PersistentVolumes.
func Setup(ctx context.Context, mgr manager.Manager, namespaces []string) error {
	claims, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), DefaultTransform: trimClaim,
	})
	if err != nil {
		return err
	}
	core, err := typedcorev1.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	events := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(record.CorrelatorOptions{QPS: 0.1}))
	events.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})

	mounters, sweeps := controller.NewMounters(mgr.GetClient()), make(chan event.TypedGenericEvent[share.Pool], workers)
	p := &provisioner{
		cache: mgr.GetClient(), claims: claims, live: mgr.GetAPIReader(),
		service: controller.New(mounters), directories: mounters, restorer: mounters, namespaces: namespaces,
		notices: notices{recorder: events.NewRecorder(mgr.GetScheme(), corev1.EventSource{Component: share.Driver})},
		sweepSoon: func(ctx context.Context, pool share.Pool) {
			select {
			case sweeps <- event.TypedGenericEvent[share.Pool]{Object: pool}:
			case <-ctx.Done():
			}
		},
	}
	return errors.Join(
		mgr.Add(claims), mgr.GetFieldIndexer().IndexField(ctx, &corev1.PersistentVolume{}, byPool, poolIndex),
		p.watchClaims(mgr, claims), p.watchVolumes(mgr), p.watchPools(mgr, claims, sweeps),
	)
}

func concernsUs(claim *corev1.PersistentVolumeClaim) bool {
	return asksUs(claim) || awaitsGrowth(claim)
}

func trimClaim(object any) (any, error) {
	claim, isClaim := object.(*corev1.PersistentVolumeClaim)
	if !isClaim {
		return object, nil
	}
	if concernsUs(claim) {
		claim.ManagedFields = nil
		return claim, nil
	}
	return &corev1.PersistentVolumeClaim{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID, ResourceVersion: claim.ResourceVersion}, nil
}

func newController(mgr manager.Manager, name string, longestPause time.Duration) *builder.Builder {
	return builder.ControllerManagedBy(mgr).Named(name).WithOptions(runtimecontroller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, longestPause),
	})
}

var ourVolumes = builder.WithPredicates(predicate.NewPredicateFuncs(func(volume client.Object) bool { return poolIndex(volume) != nil }))

func (p *provisioner) watchClaims(mgr manager.Manager, claims cache.Cache) error {
	// A claim that waits for its volume to be bound needs nothing, and each look at it would cost a live read.
	claimOf := func(ctx context.Context, object client.Object) []reconcile.Request {
		reference := object.(*corev1.PersistentVolume).Spec.ClaimRef
		if reference == nil {
			return nil
		}
		name, claim := client.ObjectKey{Namespace: reference.Namespace, Name: reference.Name}, &corev1.PersistentVolumeClaim{}
		exists := p.cache.Get(ctx, client.ObjectKeyFromObject(object), &corev1.PersistentVolume{}) == nil
		if exists && claims.Get(ctx, name, claim) == nil && !awaitsGrowth(claim) {
			return nil
		}
		return []reconcile.Request{{NamespacedName: name}}
	}
	return newController(mgr, "gluster-claims", 3*time.Second).
		WatchesRawSource(source.Kind(claims, &corev1.PersistentVolumeClaim{},
			&handler.TypedEnqueueRequestForObject[*corev1.PersistentVolumeClaim]{}, predicate.NewTypedPredicateFuncs(concernsUs))).
		Watches(&corev1.PersistentVolume{}, handler.EnqueueRequestsFromMapFunc(claimOf), ourVolumes).
		Complete(reconcile.Func(p.reconcileClaim))
}

func (p *provisioner) watchVolumes(mgr manager.Manager) error {
	return newController(mgr, "gluster-volumes", 5*time.Second).
		For(&corev1.PersistentVolume{}, ourVolumes).
		Complete(reconcile.Func(p.reconcileVolume))
}

func (p *provisioner) watchPools(mgr manager.Manager, claims cache.Cache, sweeps <-chan event.TypedGenericEvent[share.Pool]) error {
	becameAvailable := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return !available(e.ObjectOld.(*v1.GlusterPool)) && available(e.ObjectNew.(*v1.GlusterPool))
	}}
	asked := func(_ context.Context, pool share.Pool) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey(pool)}}
	}
	return newController(mgr, "gluster-sweep", 30*time.Second).
		For(&v1.GlusterPool{}, builder.WithPredicates(becameAvailable)).
		WatchesRawSource(source.Channel(sweeps, handler.TypedEnqueueRequestsFromMapFunc(asked))).
		WatchesRawSource(source.Kind(claims, &corev1.PersistentVolumeClaim{},
			handler.TypedFuncs[*corev1.PersistentVolumeClaim, reconcile.Request]{DeleteFunc: p.sweepAfter})).
		Complete(reconcile.Func(p.sweep))
}

// sweepAfter sweeps every pool when a claim goes without its volume. The class that named its pool may be gone too.
func (p *provisioner) sweepAfter(ctx context.Context, e event.TypedDeleteEvent[*corev1.PersistentVolumeClaim], queue workqueue.TypedRateLimitingInterface[reconcile.Request]) {
	var pools v1.GlusterPoolList
	if !asksUs(e.Object) || e.Object.Spec.VolumeName == volumeNameFor(e.Object.UID) || p.cache.List(ctx, &pools) != nil {
		return
	}
	for i := range pools.Items {
		queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&pools.Items[i])})
	}
}

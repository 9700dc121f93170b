package controller

import (
	"context"
	"errors"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
)

// Indexes of the cache.
const (
	byClusterID = "clusterID"
	byNode      = "node"
	byTarget    = "target"
)

// workers is high because a pass over an unreachable cluster only waits, and must not keep others waiting.
const workers = 256

// newcomerWorkers bounds the passes that create clusters. A thousand at once would flood the API server, and leave no worker for those that serve.
const newcomerWorkers = 16

func ownKinds() []client.Object {
	return []client.Object{
		&corev1.Pod{}, &corev1.PersistentVolumeClaim{}, &corev1.Service{}, &corev1.Secret{}, &corev1.ConfigMap{},
		&appsv1.StatefulSet{}, &policyv1.PodDisruptionBudget{}, &networkingv1.NetworkPolicy{},
	}
}

// Scheme holds the kinds that the operator uses.
func Scheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(v1.AddToScheme, corev1.AddToScheme, appsv1.AddToScheme, policyv1.AddToScheme, storagev1.AddToScheme,
		networkingv1.AddToScheme)
	return scheme, kinds.AddToScheme(scheme)
}

// CacheOptions keep out of memory all objects that Drover did not make.
func CacheOptions(namespaces []string) (cache.Options, error) {
	ours, err := labels.Parse(v1.LabelClusterID)
	options := cache.Options{DefaultTransform: trim, ByObject: map[client.Object]cache.ByObject{}}
	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range namespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	// DaemonSets, like PersistentVolumes and StorageClasses, are watched only once a cluster serves volumes.
	for _, kind := range append(ownKinds(), &appsv1.DaemonSet{}) {
		options.ByObject[kind] = cache.ByObject{Label: ours}
	}
	return options, err
}

// Setup adds a controller for each driver to the manager.
func Setup(ctx context.Context, mgr manager.Manager, options Options, drivers ...engine.Driver) error {
	if err := addIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return err
	}
	events, err := newRecorder(ctx, mgr)
	if err != nil {
		return err
	}
	turns := &turns{holders: map[types.UID]bool{}}
	for _, driver := range drivers {
		pokes := &pokes{}
		options.Monitor = metricsOf(driver.Kind)
		r := newReconciler(ctx, options, driver, Clients{mgr.GetClient(), mgr.GetAPIReader(), events, pokes.poke}, turns)
		if err := r.witnessDeletions(ctx, mgr.GetCache()); err != nil {
			return err
		}
		if err := r.register(mgr, pokes); err != nil {
			return err
		}
	}
	return nil
}

// pokes is a source of passes. Until this operator leads it has no queue, and needs none: it then looks at every cluster.
type pokes struct {
	queue atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
}

func (p *pokes) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	p.queue.Store(&queue)
	return nil
}

func (p *pokes) poke(name types.NamespacedName) {
	if queue := p.queue.Load(); queue != nil {
		(*queue).Add(reconcile.Request{NamespacedName: name})
	}
}

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	for _, kind := range ownKinds() {
		err := indexer.IndexField(ctx, kind, byClusterID, func(o client.Object) []string { return []string{o.GetLabels()[v1.LabelClusterID]} })
		if err != nil {
			return err
		}
	}
	err := indexer.IndexField(ctx, &corev1.Pod{}, byNode, func(o client.Object) []string { return []string{o.(*corev1.Pod).Spec.NodeName} })
	if err != nil {
		return err
	}
	target := func(o client.Object) []string { return []string{targetKey(targetIn(o))} }
	return errors.Join(indexer.IndexField(ctx, &v1.Operation{}, byTarget, target), indexer.IndexField(ctx, &v1.DataBackup{}, byTarget, target))
}

func targetIn(request client.Object) v1.Target {
	if operation, is := request.(*v1.Operation); is {
		return operation.Spec.Target
	}
	return request.(*v1.DataBackup).Spec.Target
}

func targetKey(target v1.Target) string { return target.Kind + "/" + target.Name }

// newRecorder keeps every step's Event. The default recorders would fold or drop most of a bootstrap's.
func newRecorder(ctx context.Context, mgr manager.Manager) (record.EventRecorder, error) {
	core, err := typedcorev1.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx),
		record.WithCorrelatorOptions(record.CorrelatorOptions{BurstSize: 1000, QPS: 5, MaxEvents: 1000, LRUCacheSize: 1024}))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})
	return broadcaster.NewRecorder(mgr.GetScheme(), corev1.EventSource{Component: "drover"}), nil
}

func (r *reconciler) register(mgr manager.Manager, pokes *pokes) error {
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	nodeChanged := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return describeNode(e.ObjectOld.(*corev1.Node)) != describeNode(e.ObjectNew.(*corev1.Node))
	}})
	// The operator's own writes of a status are no news. A cluster at rest has none of those.
	atRest := predicate.NewPredicateFuncs(func(cluster client.Object) bool { return r.isResting(client.ObjectKeyFromObject(cluster)) })
	watches := builder.ControllerManagedBy(mgr).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		For(r.driver.New(), builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, atRest))).
		Watches(&v1.Operation{}, handler.EnqueueRequestsFromMapFunc(r.targetOf), specChanged).
		Watches(&v1.DataBackup{}, handler.EnqueueRequestsFromMapFunc(r.targetOf)).
		WatchesRawSource(pokes)
	if len(r.Watched) == 0 {
		watches = watches.Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(r.clustersOn), nodeChanged)
	}
	for _, kind := range ownKinds() {
		watches = watches.Watches(kind, handler.EnqueueRequestsFromMapFunc(r.clusterOf))
	}
	return watches.Complete(r)
}

func (r *reconciler) clusterOf(_ context.Context, object client.Object) []reconcile.Request {
	if object.GetLabels()[v1.LabelKind] != r.driver.Kind {
		return nil
	}
	return requestFor(object.GetNamespace(), object.GetLabels()[v1.LabelCluster])
}

func (r *reconciler) targetOf(_ context.Context, object client.Object) []reconcile.Request {
	if target := targetIn(object); target.Kind == r.driver.Kind {
		return requestFor(object.GetNamespace(), target.Name)
	}
	return nil
}

func (r *reconciler) clustersOn(ctx context.Context, node client.Object) (requests []reconcile.Request) {
	var pods corev1.PodList
	if r.cache.List(ctx, &pods, client.MatchingFields{byNode: node.GetName()}, client.UnsafeDisableDeepCopy) != nil {
		return nil // The next regular pass sees the node.
	}
	for i := range pods.Items {
		requests = append(requests, r.clusterOf(ctx, &pods.Items[i])...)
	}
	return requests
}

func requestFor(namespace, name string) []reconcile.Request {
	return []reconcile.Request{{Namespace: namespace, Name: name}}
}

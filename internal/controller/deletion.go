package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
	"drover.dev/drover/internal/workload"
)

// deletions remembers the clusters that were seen being deleted under the policy Delete.
//
// A database has no finalizer, so no deletion ever hangs on it. In return, a cluster that is deleted
// while no operator runs keeps its volumes: its last policy is then unknown, and unknown is not consent.
type deletions struct {
	mu   sync.Mutex
	seen map[string]time.Time
}

func (d *deletions) add(uid types.UID, namespace string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.seen == nil {
		d.seen = map[string]time.Time{}
	}
	maps.DeleteFunc(d.seen, func(_ string, at time.Time) bool { return time.Since(at) > time.Hour })
	d.seen[namespace+"/"+string(uid)] = time.Now()
}

// has also asks for the namespace, since a copy's record names the original as its owner.
func (d *deletions) has(uid, namespace string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, seen := d.seen[namespace+"/"+uid]
	return seen
}

// witnessDeletions also runs in a replica that does not lead, so that a change of leader loses none.
func (r *reconciler) witnessDeletions(ctx context.Context, informers cache.Informers) error {
	informer, err := informers.GetInformer(ctx, r.driver.New())
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{DeleteFunc: func(object any) {
		// A deletion that the watch missed comes as another type, with no final spec.
		if cluster, final := object.(v1.Cluster); final && cluster.CommonSpec().DeletionPolicy == v1.DeletionDelete {
			r.deletions.add(cluster.GetUID(), cluster.GetNamespace())
			r.poke(client.ObjectKeyFromObject(cluster))
		}
	}})
	return err
}

func (r *reconciler) afterDeletion(ctx context.Context, name types.NamespacedName) (reconcile.Result, error) {
	owner := r.ownerOf(name)
	result, err := r.refuseOperations(ctx, owner)
	if r.cache.Get(ctx, types.NamespacedName{Namespace: name.Namespace, Name: owner.RecordName()}, &corev1.ConfigMap{}) != nil {
		return result, err
	}
	// The cache may not have heard yet of a cluster that has just been created.
	if exists := r.live.Get(ctx, name, r.driver.New()); client.IgnoreNotFound(exists) != nil || exists == nil {
		return result, errors.Join(err, exists)
	}
	stored, readErr := r.readRecord(ctx, owner)
	if readErr == nil && stored.object != nil {
		_, readErr = r.settleLegacy(ctx, owner, stored)
	}
	if _, leftAlone := errors.AsType[lifecycle.ObstacleError](readErr); leftAlone {
		readErr = nil
	}
	return result, errors.Join(err, readErr)
}

// settleLegacy deals with what a deleted cluster has left, and returns the record if that stays.
// The record and the keys live as long as the volumes.
func (r *reconciler) settleLegacy(ctx context.Context, owner workload.Owner, stored storedRecord) (storedRecord, error) {
	ours := []client.ListOption{client.InNamespace(owner.Namespace), client.MatchingLabels(owner.Selector("")), client.MatchingLabels{v1.LabelClusterID: stored.ClusterID}}
	var sets appsv1.StatefulSetList
	var claims corev1.PersistentVolumeClaimList
	if err := errors.Join(r.live.List(ctx, &sets, ours...), r.live.List(ctx, &claims, ours...)); err != nil {
		return stored, err
	}
	// After kubectl delete --cascade=orphan, the members are meant to go on running.
	if slices.ContainsFunc(sets.Items, func(set appsv1.StatefulSet) bool { return len(set.OwnerReferences) == 0 }) {
		return stored, nil
	}
	if stored.PurgingIn == "" && r.deletions.has(stored.Owner, owner.Namespace) {
		stored.Purging, stored.PurgingIn = true, string(stored.object.UID)
		var err error
		if stored, err = r.writeRecord(ctx, owner, stored); err != nil {
			return stored, err
		}
	}

	kept := false
	for i := range claims.Items {
		claim := &claims.Items[i]
		member := workload.MemberOfClaim(claim.Name)
		needless := proof.Ordered(member, "the cluster was deleted under deletionPolicy: Delete", stored.PurgingIn == string(stored.object.UID)).
			Or(proof.Empty(member, proof.Look{Taken: !stored.Bootstrapped, FoundData: claim.Spec.VolumeName != ""}))
		switch {
		case claim.DeletionTimestamp != nil:
		case needless.Holds():
			log.FromContext(ctx).Info("deleting a volume of a deleted cluster", "claim", claim.Name, "because", needless)
			if err := r.removeClaim(ctx, claim, needless); err != nil {
				return stored, err
			}
		default:
			kept = true
		}
	}
	if kept {
		return stored, nil
	}
	var keys corev1.Secret
	err := r.live.Get(ctx, types.NamespacedName{Namespace: owner.Namespace, Name: owner.KeysName()}, &keys)
	if err == nil && keys.Labels[v1.LabelClusterID] == stored.ClusterID {
		err = r.remove(ctx, &keys)
	}
	if client.IgnoreNotFound(err) != nil {
		return stored, err
	}
	return storedRecord{}, r.remove(ctx, stored.object)
}

// remainsOf lists the claims and pods that may hold data of a cluster of this kind and name.
func (r *reader) remainsOf(ctx context.Context, owner workload.Owner) (remains []client.Object, err error) {
	named := []client.ListOption{client.InNamespace(owner.Namespace), client.MatchingLabels(owner.Selector("")), client.HasLabels{v1.LabelClusterID}}
	var claims corev1.PersistentVolumeClaimList
	var sets appsv1.StatefulSetList
	var pods corev1.PodList
	if err := errors.Join(r.live.List(ctx, &claims, named...), r.live.List(ctx, &sets, named...), r.live.List(ctx, &pods, named...)); err != nil {
		return nil, err
	}
	for i := range claims.Items {
		if claims.Items[i].DeletionTimestamp == nil {
			remains = append(remains, &claims.Items[i])
		}
	}
	// Pods count only if they are this very object's, and not those of a deleted one on their way out.
	if slices.ContainsFunc(sets.Items, func(set appsv1.StatefulSet) bool {
		return len(set.OwnerReferences) > 0 && set.OwnerReferences[0].UID == owner.UID
	}) {
		for i := range pods.Items {
			remains = append(remains, &pods.Items[i])
		}
	}
	return remains, nil
}

func (r *reconciler) refuseOperations(ctx context.Context, owner workload.Owner) (result reconcile.Result, err error) {
	if result.RequeueAfter, err = r.refuseBackups(ctx, owner); err != nil {
		return result, err
	}
	operations, err := r.operationsOn(ctx, owner)
	for _, operation := range operations {
		if left := lifecycle.TargetWait - time.Since(operation.CreationTimestamp.Time); left > 0 {
			result.RequeueAfter = left
			continue
		}
		outcome := lifecycle.Outcome{Reason: v1.ReasonTargetNotFound, Message: noTarget(owner)}
		err = errors.Join(err, r.reportOutcome(ctx, operation, &outcome))
	}
	return result, err
}

func noTarget(owner workload.Owner) string {
	return "there is no " + owner.Kind + " " + owner.Name + " in this namespace"
}

// remove deletes this very object, and not another that has taken its name since.
func (w *writer) remove(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return client.IgnoreNotFound(w.kube.Delete(ctx, object, append(options, client.Preconditions{UID: new(object.GetUID())})...))
}

// removeClaim is the only way in which a member's volume is deleted.
func (w *writer) removeClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim, needless proof.Proof) error {
	if err := needless.Allows(workload.MemberOfClaim(claim.Name)); err != nil {
		return err
	}
	return w.remove(ctx, claim)
}

package controller

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

// objects are a cluster's own, by name. They are shared with the cache, and must not be changed.
type objects struct {
	// fresh is true when pods and claims come from the API server itself.
	fresh bool
	pods  map[string]*corev1.Pod
	// claims are keyed by their member's name.
	claims   map[string]*corev1.PersistentVolumeClaim
	sets     map[string]*appsv1.StatefulSet
	services map[string]*corev1.Service
	secrets  map[string]*corev1.Secret
	budgets  map[string]*policyv1.PodDisruptionBudget
	policies map[string]*networkingv1.NetworkPolicy
}

func (o *observer) list(ctx context.Context, fresh bool) (*objects, error) {
	var (
		pods     corev1.PodList
		claims   corev1.PersistentVolumeClaimList
		sets     appsv1.StatefulSetList
		services corev1.ServiceList
		secrets  corev1.SecretList
		budgets  policyv1.PodDisruptionBudgetList
		policies networkingv1.NetworkPolicyList
	)
	here := client.InNamespace(o.site.Namespace)
	cached := func(list client.ObjectList) error {
		return o.cache.List(ctx, list, here, client.MatchingFields{byClusterID: o.site.ClusterID}, client.UnsafeDisableDeepCopy)
	}
	current := cached
	if fresh {
		current = func(list client.ObjectList) error {
			return o.live.List(ctx, list, here, client.MatchingLabels{v1.LabelClusterID: o.site.ClusterID})
		}
	}
	if err := errors.Join(current(&pods), current(&claims), cached(&sets), cached(&services), cached(&secrets), cached(&budgets), cached(&policies)); err != nil {
		return nil, err
	}
	found := &objects{
		fresh: fresh, pods: byName(pods.Items), claims: map[string]*corev1.PersistentVolumeClaim{},
		sets: byName(sets.Items), services: byName(services.Items), secrets: byName(secrets.Items), budgets: byName(budgets.Items),
		policies: byName(policies.Items),
	}
	for name, claim := range byName(claims.Items) {
		found.claims[workload.MemberOfClaim(name)] = claim
	}
	o.site.Services = found.services
	return found, nil
}

// pointerTo is a pointer to a Kubernetes type.
type pointerTo[Item any] interface {
	*Item
	client.Object
}

func byName[Item any, Pointer pointerTo[Item]](items []Item) map[string]*Item {
	named := make(map[string]*Item, len(items))
	for i := range items {
		named[Pointer(&items[i]).GetName()] = &items[i]
	}
	return named
}

// placeOf tells which member a pod or claim belongs to. A copy under another name belongs to none.
func placeOf(cluster string, object client.Object) (*lifecycle.Member, bool) {
	name, group := object.GetName(), object.GetLabels()[v1.LabelGroup]
	if _, isClaim := object.(*corev1.PersistentVolumeClaim); isClaim {
		name = workload.MemberOfClaim(name)
	}
	ordinal, err := strconv.Atoi(name[strings.LastIndexByte(name, '-')+1:])
	return &lifecycle.Member{Name: name, Group: group, Ordinal: ordinal}, err == nil && name == lifecycle.MemberName(cluster, group, ordinal)
}

// members lists the places that the record names, and those of pods and claims beyond them.
func (o *objects) members(cluster string, record *lifecycle.Record) []*lifecycle.Member {
	places := map[string]*lifecycle.Member{}
	for _, group := range record.Groups {
		for ordinal := range group.Members {
			name := lifecycle.MemberName(cluster, group.Name, ordinal)
			places[name] = &lifecycle.Member{Name: name, Group: group.Name, Ordinal: ordinal}
		}
	}
	at := func(object client.Object) *lifecycle.Member {
		place, belongs := placeOf(cluster, object)
		if belongs {
			place = cmp.Or(places[place.Name], place)
			places[place.Name] = place
		}
		return place
	}
	for _, pod := range o.pods {
		member := at(pod)
		member.Pod, member.Obstacle = describePod(pod), podObstacle(pod)
		member.Pod.RestartAsked = o.restartAsked(pod)
	}
	for _, claim := range o.claims {
		at(claim).Claim = describeClaim(claim)
	}
	// Ordering groups by length first puts shard-10 after shard-9.
	return slices.SortedFunc(maps.Values(places), func(a, b *lifecycle.Member) int {
		return cmp.Or(cmp.Compare(len(a.Group), len(b.Group)), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Ordinal, b.Ordinal))
	})
}

// restartedAt is what kubectl rollout restart writes into a pod template. It restarts no pod of an OnDelete StatefulSet by itself.
const restartedAt = "kubectl.kubernetes.io/restartedAt"

// restartAsked goes by the times, since the cache may show a pod that is newer than its StatefulSet.
func (o *objects) restartAsked(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || o.sets[owner.Name] == nil {
		return false
	}
	set := o.sets[owner.Name]
	asked, _ := time.Parse(time.RFC3339, set.Spec.Template.Annotations[restartedAt]) // The zero time is before any.
	made, _ := time.Parse(time.RFC3339, pod.Annotations[restartedAt])
	return set.Status.ObservedGeneration >= set.Generation && asked.After(made)
}

func describeClaim(claim *corev1.PersistentVolumeClaim) *lifecycle.Claim {
	described := &lifecycle.Claim{
		UID: string(claim.UID), Terminating: claim.DeletionTimestamp != nil, Bound: claim.Spec.VolumeName != "", Class: *cmp.Or(claim.Spec.StorageClassName, new("")),
		Requested: claim.Spec.Resources.Requests.Storage().Value(), Capacity: claim.Status.Capacity.Storage().Value(),
	}
	if described.Capacity == 0 { // The status lags a moment behind the binding.
		described.Capacity = described.Requested
	}
	for _, condition := range claim.Status.Conditions {
		described.Resizing = cmp.Or(condition.Message, described.Resizing)
	}
	return described
}

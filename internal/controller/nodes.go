package controller

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/internal/lifecycle"
)

func describeNode(node *corev1.Node) lifecycle.Node {
	described := lifecycle.Node{
		Name: node.Name, Zone: node.Labels[corev1.LabelTopologyZone], Cordoned: node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, announcesDrain),
		Silent: slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
			return condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue
		}),
	}
	// Like Kubernetes, believe the taint only of a node that has stopped reporting.
	described.Gone = described.Silent && slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeOutOfService
	})
	for _, kind := range []corev1.NodeAddressType{corev1.NodeExternalIP, corev1.NodeExternalDNS, corev1.NodeInternalIP, corev1.NodeInternalDNS} {
		for _, address := range node.Status.Addresses {
			if described.Address == "" && address.Type == kind && !strings.Contains(address.Address, ":") {
				described.Address = address.Address
			}
		}
	}
	return described
}

// announcesDrain knows the taints of Karpenter, from 1.0 and before, and of the cluster autoscaler. Neither cordons a node first.
func announcesDrain(taint corev1.Taint) bool {
	return slices.Contains([]string{"karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"}, taint.Key)
}

func (o *observer) readerFor(found *objects) client.Reader {
	if found.fresh {
		return o.live
	}
	return o.cache
}

func (o *observer) lookUpNode(ctx context.Context, name string, found *objects) (lifecycle.Node, error) {
	var node corev1.Node
	err := o.cache.Get(ctx, types.NamespacedName{Name: name}, &node, client.UnsafeDisableDeepCopy)
	if found.fresh && (err != nil || describeNode(&node).Gone) {
		node = corev1.Node{}
		err = o.live.Get(ctx, types.NamespacedName{Name: name}, &node)
	}
	if apierrors.IsNotFound(err) {
		return lifecycle.Node{Name: name, Silent: true, Gone: true}, nil
	}
	return describeNode(&node), err
}

// stranded reports whether a volume is tied to nodes that are all gone. One that is tied only to a zone is not:
// a node may well come up there.
func (o *observer) stranded(ctx context.Context, claim *corev1.PersistentVolumeClaim, found *objects) (bool, error) {
	var volume corev1.PersistentVolume
	if err := o.live.Get(ctx, types.NamespacedName{Name: claim.Spec.VolumeName}, &volume); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil || !namesNodes(volume.Spec.NodeAffinity.Required) {
		return false, nil
	}
	selector := nodeaffinity.NewLazyErrorNodeSelector(volume.Spec.NodeAffinity.Required)
	var nodes corev1.NodeList
	if err := o.readerFor(found).List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return false, err
	}
	for i := range nodes.Items {
		if matches, err := selector.Match(&nodes.Items[i]); err != nil || matches && !describeNode(&nodes.Items[i]).Gone {
			return false, err
		}
	}
	return true, nil
}

// namesNodes knows the keys that local volume provisioners use, such as kubernetes.io/hostname and topology.topolvm.io/node.
func namesNodes(selector *corev1.NodeSelector) bool {
	for _, term := range selector.NodeSelectorTerms {
		names := len(term.MatchFields) > 0 || slices.ContainsFunc(term.MatchExpressions, func(requirement corev1.NodeSelectorRequirement) bool {
			_, name, _ := strings.Cut(requirement.Key, "/")
			return slices.Contains([]string{"hostname", "node", "nodename", "nodeid"}, name)
		})
		if !names {
			return false
		}
	}
	return len(selector.NodeSelectorTerms) > 0
}

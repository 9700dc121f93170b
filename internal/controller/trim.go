package controller

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

// trim drops from the cache what no pass reads. Nothing that it has trimmed may be written back whole.
func trim(object any) (any, error) {
	if whole, is := object.(metav1.Object); is {
		whole.SetManagedFields(nil)
	}
	switch whole := object.(type) {
	case *corev1.Pod:
		trimPod(whole)
	case *appsv1.StatefulSet:
		whole.Spec.Template.Spec = corev1.PodSpec{}
	case *networkingv1.NetworkPolicy:
		whole.Spec = networkingv1.NetworkPolicySpec{}
	case *policyv1.PodDisruptionBudget:
		whole.Spec, whole.Status = policyv1.PodDisruptionBudgetSpec{}, policyv1.PodDisruptionBudgetStatus{}
	case *corev1.Node:
		return trimNode(whole), nil
	case *corev1.PersistentVolume:
		if whole.Spec.CSI == nil || !strings.HasSuffix(whole.Spec.CSI.Driver, "."+v1.GroupVersion.Group) {
			return &corev1.PersistentVolume{Name: whole.Name, UID: whole.UID, ResourceVersion: whole.ResourceVersion}, nil
		}
	}
	return object, nil
}

func trimPod(pod *corev1.Pod) {
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i, container := range containers {
			containers[i] = corev1.Container{Name: container.Name, Resources: container.Resources}
		}
	}
	maps.DeleteFunc(pod.Annotations, func(name, _ string) bool { return name != restartedAt })
	pod.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName, InitContainers: pod.Spec.InitContainers, Containers: pod.Spec.Containers}
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i, status := range statuses {
			statuses[i] = corev1.ContainerStatus{Name: status.Name, Image: status.Image, Ready: status.Ready, State: status.State, LastTerminationState: status.LastTerminationState}
			if pod.Labels[v1.LabelResize] != "" {
				statuses[i].Resources = status.Resources
			}
		}
	}
}

func trimNode(node *corev1.Node) *corev1.Node {
	return &corev1.Node{
		Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion, Labels: node.Labels,
		Spec: corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
		Status: corev1.NodeStatus{
			Addresses:  node.Status.Addresses,
			Conditions: slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type != corev1.NodeReady }),
		},
	}
}

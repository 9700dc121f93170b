package controller

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// claimUsers names the pods that have one of the volumes mounted, or are about to. Other people's pods are not cached.
func (p *pass) claimUsers(ctx context.Context, volumes []*corev1.PersistentVolume) (users []string, err error) {
	claims := map[string][]string{}
	for _, volume := range volumes {
		if claim := volume.Spec.ClaimRef; claim != nil {
			claims[claim.Namespace] = append(claims[claim.Namespace], claim.Name)
		}
	}
	for namespace, names := range claims {
		var pods corev1.PodList
		if err := p.live.List(ctx, &pods, client.InNamespace(namespace)); err != nil {
			return nil, fmt.Errorf("list the pods of namespace %s: %w", namespace, err)
		}
		for i := range pods.Items {
			if pod := &pods.Items[i]; mountsAny(pod, names) {
				users = append(users, namespace+"/"+pod.Name)
			}
		}
	}
	slices.Sort(users)
	return users, nil
}

func mountsAny(pod *corev1.Pod, claims []string) bool {
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return !ended && slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		if volume.Ephemeral != nil {
			return slices.Contains(claims, pod.Name+"-"+volume.Name)
		}
		return volume.PersistentVolumeClaim != nil && slices.Contains(claims, volume.PersistentVolumeClaim.ClaimName)
	})
}

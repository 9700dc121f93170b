package controller

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/lifecycle"
)

// A cluster that serves volumes is backed up claim by claim, and its mounters reach the store in place of its members.

// mountersAsked bounds the calls of one pass. There is a mounter on every node.
const mountersAsked = 3

// served is what a pass has found of such a cluster.
type served struct {
	volumes  []*corev1.PersistentVolume
	mounters []*lifecycle.Member
}

func isMounter(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

// readyMounters has the newest first, since a mounter keeps the agent that it was made with.
func readyMounters(found *objects) (mounters []*lifecycle.Member) {
	for name, pod := range found.pods {
		if !isMounter(pod) {
			continue
		}
		if described := describePod(pod); described.Ready && !described.Terminating {
			mounters = append(mounters, &lifecycle.Member{Name: name, Pod: described})
		}
	}
	slices.SortFunc(mounters, func(a, b *lifecycle.Member) int {
		return cmp.Or(found.pods[b.Name].CreationTimestamp.Compare(found.pods[a.Name].CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	return mounters
}

// askMounters returns the one that saves an attempt, or else the first few, with their reports.
func (o *observer) askMounters(ctx context.Context, mounters []*lifecycle.Member, attempt *lifecycle.BackupAttempt) []*lifecycle.Member {
	if attempt != nil && !attempt.Ended {
		mounters = slices.DeleteFunc(slices.Clone(mounters), func(m *lifecycle.Member) bool { return attempt.Pods[m.Name] == "" })
	}
	mounters = mounters[:min(len(mounters), mountersAsked)]
	ctx, cancel := context.WithTimeout(ctx, max(answerTimeout, o.patience))
	defer cancel()
	var asking sync.WaitGroup
	for _, m := range mounters {
		asking.Go(func() {
			if report, err := channel.Call(ctx, o.agents, m.Pod.IP, protocol.GetReport, protocol.Memo{}); err == nil {
				m.Agent = &report
			}
		})
	}
	asking.Wait()
	return mounters
}

func bound(volume *corev1.PersistentVolume) bool {
	return volume.Status.Phase == corev1.VolumeBound && volume.Spec.ClaimRef != nil
}

func boundClaims(volumes []*corev1.PersistentVolume) (claims []lifecycle.ServedClaim) {
	for _, volume := range volumes {
		if bound(volume) {
			claims = append(claims, lifecycle.ServedClaim{
				Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name,
				Volume: volume.Name, Handle: volume.Spec.CSI.VolumeHandle, Capacity: volume.Spec.Capacity.Storage().Value(),
			})
		}
	}
	slices.SortFunc(claims, func(a, b lifecycle.ServedClaim) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return claims
}

// released reports whether the files of a volume may have been going. None go before it has stopped being bound.
func released(ctx context.Context, live client.Reader, name string) (bool, error) {
	var volume corev1.PersistentVolume
	err := client.IgnoreNotFound(live.Get(ctx, client.ObjectKey{Name: name}, &volume))
	return err == nil && !bound(&volume), err
}

// backupsAwaited names those that a claim in any namespace has yet to be filled from.
func (r *reconciler) backupsAwaited(ctx context.Context) (names []string, err error) {
	var claims corev1.PersistentVolumeClaimList
	err = r.live.List(ctx, &claims)
	for i := range claims.Items {
		if spec := &claims.Items[i].Spec; spec.VolumeName == "" && v1.BackupNamedBy(spec) != "" {
			names = append(names, v1.BackupNamedBy(spec))
		}
	}
	return names, err
}

package controller

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

// slowStart is how long a pod may take before Events are searched for the reason, and how long the answer is kept.
const slowStart = 5 * time.Second

func describePod(pod *corev1.Pod) *lifecycle.Pod {
	sizing := sizingOf(pod)
	var endedAt, oomKilledAt time.Time
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name != workload.EngineContainer {
			continue
		}
		if end := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); end != nil {
			endedAt = end.FinishedAt.Time
		}
		if end := status.LastTerminationState.Terminated; end != nil && end.Reason == "OOMKilled" {
			oomKilledAt = end.FinishedAt.Time
		}
	}
	return &lifecycle.Pod{
		Agent: pod.Labels[v1.LabelAgent], EndedAt: endedAt, OOMKilledAt: oomKilledAt, MustSpread: pod.Labels[v1.LabelSpread] != "",
		UID: string(pod.UID), IP: pod.Status.PodIP, Revision: pod.Labels[v1.LabelRevision], Role: pod.Labels[v1.LabelRole],
		MemoryLimit: sizing.Actual.Limits.Memory().Value(), Sizing: sizing,
		Terminating: pod.DeletionTimestamp != nil, Node: lifecycle.Node{Name: pod.Spec.NodeName, Address: pod.Status.HostIP},
		Running: slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
			return status.Name == workload.EngineContainer && status.State.Running != nil
		}),
		Ready: slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
			return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
		}),
	}
}

// podObstacle returns what keeps a pod from running, in the words of the scheduler or the kubelet.
func podObstacle(pod *corev1.Pod) *lifecycle.Finding {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return lifecycle.Findingf(v1.ReasonUnschedulable, "cannot be scheduled: %s", condition.Message)
		}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if obstacle := containerObstacle(&status); obstacle != nil {
			return obstacle
		}
	}
	return nil
}

func containerObstacle(status *corev1.ContainerStatus) *lifecycle.Finding {
	waiting, ended := status.State.Waiting, status.State.Terminated
	if waiting != nil {
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
			return lifecycle.Findingf(v1.ReasonImagePullFailed, "cannot pull image %s: %s: %s", status.Image, waiting.Reason, waiting.Message)
		case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
			return lifecycle.Findingf(v1.ReasonCannotStart, "container %s cannot start: %s", status.Name, waiting.Message)
		case "CrashLoopBackOff":
			ended = status.LastTerminationState.Terminated
		}
	}
	if ended == nil || ended.ExitCode == 0 {
		return nil
	}
	lines := strings.Split(strings.TrimSpace(ended.Message), "\n")
	return lifecycle.Findingf(v1.ReasonMemberCrashing, "container %s ended with %s (exit code %d) %s",
		status.Name, ended.Reason, ended.ExitCode, lines[len(lines)-1])
}

// warning is the last one that Kubernetes gave about an object.
type warning struct {
	message      string
	at, lookedAt time.Time
}

// explainDelay finds the causes that only Events tell: a pod that may not be created, a volume that
// cannot be made or mounted, a sandbox that does not start.
func (o *observer) explainDelay(ctx context.Context, m *lifecycle.Member, found *objects) {
	if m.UnreadyFor < slowStart || m.Obstacle != nil && m.Obstacle.Reason != v1.ReasonUnschedulable || m.Pod != nil && (m.Pod.Running || m.Pod.Terminating) {
		return
	}
	var about types.UID
	switch set := found.sets[o.site.SetName(m.Group)]; {
	case m.Pod == nil && set != nil:
		about = set.UID
	case m.Pod != nil && m.Claim != nil && !m.Claim.Bound:
		about = types.UID(m.Claim.UID)
	case m.Pod != nil && m.Obstacle == nil:
		about = types.UID(m.Pod.UID)
	default:
		return
	}
	// Times in Events are whole seconds.
	if last := o.lastWarning(ctx, about); last.message != "" && time.Since(last.at) < m.UnreadyFor+slowStart {
		m.Obstacle = lifecycle.Findingf(v1.ReasonCannotStart, "cannot start: %s", last.message)
	}
}

func (o *observer) lastWarning(ctx context.Context, about types.UID) warning {
	for uid, known := range o.warnings {
		if time.Since(known.lookedAt) > slowStart {
			delete(o.warnings, uid)
		}
	}
	if known, looked := o.warnings[about]; looked {
		return known
	}
	last := warning{lookedAt: time.Now()}
	var events corev1.EventList
	// Without Events the status is only less helpful.
	_ = o.live.List(ctx, &events, client.InNamespace(o.site.Namespace), client.MatchingFields{"involvedObject.uid": string(about), "type": corev1.EventTypeWarning})
	for i := range events.Items {
		// The pod's own status says it while scheduling fails, and the Event stays after that. A pod that fails a probe has started.
		if event := &events.Items[i]; event.Reason != "FailedScheduling" && event.Reason != "Unhealthy" && event.LastTimestamp.After(last.at) {
			last.message, last.at = event.Message, event.LastTimestamp.Time
		}
	}
	o.warnings[about] = last
	return last
}

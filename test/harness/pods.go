package harness

import (
	"context"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (c *Cluster) selector() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: "drover.dev/kind=" + c.Kind.Name + ",drover.dev/cluster=" + c.Name}
}

// ListPods returns the cluster's pods, sorted by name.
func (c *Cluster) ListPods() ([]corev1.Pod, error) {
	list, err := Kube.CoreV1().Pods(c.Namespace.Name).List(context.Background(), c.selector())
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// Pods is ListPods for a test that cannot go on without them.
func (c *Cluster) Pods(t *testing.T) []corev1.Pod {
	t.Helper()
	pods, err := c.ListPods()
	Must(t, err)
	return pods
}

// Pod returns one pod.
func (c *Cluster) Pod(t *testing.T, name string) corev1.Pod {
	t.Helper()
	pod, err := Kube.CoreV1().Pods(c.Namespace.Name).Get(t.Context(), name, metav1.GetOptions{})
	Must(t, err)
	return *pod
}

// PodReady reports whether Services send traffic to the pod.
func PodReady(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// DeletePods deletes the pods at once, with their grace period.
func DeletePods(t *testing.T, pods ...corev1.Pod) {
	t.Helper()
	for _, pod := range pods {
		Must(t, Kube.CoreV1().Pods(pod.Namespace).Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
	}
}

// AwaitSuccessor waits for a new pod of the same name and returns it. It may not have started yet.
func AwaitSuccessor(t *testing.T, old corev1.Pod) corev1.Pod {
	t.Helper()
	var pod *corev1.Pod
	Await(t, "a new pod "+old.Name, func() (err error) {
		pod, err = Kube.CoreV1().Pods(old.Namespace).Get(t.Context(), old.Name, metav1.GetOptions{})
		if err == nil && pod.UID == old.UID {
			return fmt.Errorf("the old pod is still there, deleted at %v", pod.DeletionTimestamp)
		}
		return err
	})
	return *pod
}

// Evict asks to evict the pod, which its budget may refuse. Options can make it a dry run.
func Evict(pod corev1.Pod, options metav1.DeleteOptions) error {
	return Kube.CoreV1().Pods(pod.Namespace).EvictV1(context.Background(), &policyv1.Eviction{
		Name: pod.Name, Namespace: pod.Namespace,
		DeleteOptions: &options,
	})
}

// Kill sends SIGKILL to the pod's engine container, or to the one process named.
func Kill(t *testing.T, pod corev1.Pod, process ...string) {
	t.Helper()
	lab(t, append([]string{"kill", pod.Namespace, pod.Name}, process...)...)
}

// TryKill is Kill for a pod that may have stopped.
func TryKill(pod corev1.Pod) error {
	_, err := run(labScript, "kill", pod.Namespace, pod.Name)
	return err
}

// Signal sends a signal, such as STOP, to a process in the pod.
func Signal(t *testing.T, pod corev1.Pod, process, signal string) {
	t.Helper()
	lab(t, "signal", pod.Namespace, pod.Name, process, signal)
}

// Logs returns the logs of all of a pod's containers, with those of their previous runs.
func Logs(pod corev1.Pod, lines *int64) (string, error) {
	var text string
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		for _, previous := range []bool{true, false} {
			if previous && container.RestartCount == 0 {
				continue
			}
			options := &corev1.PodLogOptions{Container: container.Name, Previous: previous, TailLines: lines}
			ctx, cancel := context.WithTimeout(context.Background(), logDeadline)
			log, err := Kube.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
			cancel()
			if err != nil && !previous {
				return text, fmt.Errorf("log of %s, container %s: %w", pod.Name, container.Name, err)
			}
			text += string(log)
		}
	}
	return text, nil
}

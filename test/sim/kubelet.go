package sim

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1 "k8s.io/api/core/v1"
)

// BadImage cannot be pulled.
const BadImage = "example.invalid/typo"

// podStatus is what the API server says of a pod.
type podStatus struct {
	node, ip                  string
	running, ready            bool
	unschedulable, pullFailed bool
	endedAt                   time.Time
}

func (p *Pod) show(status podStatus) {
	if p.shown == status {
		return
	}
	p.shown = status
	p.Cluster.Notef("kube", "%spod %s: %+v", p.Cluster.label(), p.Name, status)
	change(p.Cluster.World, p.Cluster.key(p.Name), func(object *corev1.Pod) {
		engine := corev1.ContainerStatus{Name: p.engine().Name, Image: p.engine().Image}
		if !status.endedAt.IsZero() {
			engine.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{FinishedAt: metav1.NewTime(status.endedAt)}
		}
		object.Spec.NodeName, object.Status = status.node, corev1.PodStatus{PodIP: status.ip}
		switch {
		case status.unschedulable:
			object.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable, Message: "no node can mount its volume"}}
		case status.pullFailed:
			engine.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "not found"}
		case status.running:
			engine.State.Running = &corev1.ContainerStateRunning{}
		}
		if object.Status.ContainerStatuses = []corev1.ContainerStatus{engine}; status.ready {
			object.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		}
	})
}

func (c *Cluster) runKubelets() {
	for _, running := range slices.Clone(c.containers) {
		if pod := running.pod; pod.Cluster == c && pod.Abandoned && pod.Node.reachesAPI() {
			c.kill(pod, ContainerKill)
		}
	}
	for _, pod := range slices.Clone(c.pods) {
		switch {
		case pod.Node == nil:
		case pod.Node.reachesAPI():
			c.tend(pod)
		case pod.Node.shown.silent:
			status := pod.shown
			status.ready = false
			pod.show(status)
		}
	}
}

func (c *Cluster) tend(pod *Pod) {
	status := podStatus{node: pod.Node.Name, endedAt: pod.endedAt}
	switch {
	case pod.killAt != 0 && pod.container == nil:
		c.deletePod(pod, true)
		return
	case pod.killAt != 0 && c.Now() >= pod.killAt:
		c.Tally["grace period ended"]++
		pod.container.kill(ContainerKill)
	case pod.killAt != 0:
		pod.container.terminate()
	case pod.container != nil || c.Now() < pod.startAt:
	case pod.Volume != nil && pod.Volume.user != nil && !pod.Volume.user.gone: // It is still attached elsewhere.
	case pod.engine().Image == BadImage:
		status.pullFailed = true
	default:
		if pod.IP == "" {
			pod.IP = c.freeIP(pod.shown.ip)
		}
		c.startContainer(pod)
	}
	status.ip, status.running, status.ready = pod.IP, pod.container != nil, pod.Ready()
	pod.show(status)
}

// kill is a fault.
func (c *Cluster) kill(pod *Pod, blow Blow) {
	if pod != nil && pod.container != nil {
		c.Model.Hit(pod, blow)
		pod.container.kill(blow)
	}
}

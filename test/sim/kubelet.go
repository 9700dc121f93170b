package sim

import (
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// BadImage cannot be pulled.
const BadImage = "example.invalid/typo"

var pullFailed = lifecycle.Findingf(v1.ReasonImagePullFailed, "cannot pull image %s", BadImage)

func (w *World) runKubelets() {
	for _, pod := range slices.Clone(w.running) {
		if pod.Abandoned && pod.Node.reachesAPI() {
			w.kill(pod, ContainerKill)
		}
	}
	for _, pod := range slices.Clone(w.pods) {
		switch {
		case pod.Node == nil:
		case pod.Node.reachesAPI():
			w.tend(pod)
		case pod.Node.shown.Silent:
			pod.shown.Ready = false
		}
	}
}

func (w *World) tend(pod *Pod) {
	switch {
	case pod.shown.Terminating:
		if !pod.running || w.model.Terminate(pod) {
			w.stopped(pod)
			w.deletePod(pod, true)
			return
		}
	case pod.running || w.now < pod.startAt:
	case pod.Inputs.Image == BadImage:
		pod.obstacle = pullFailed
	default:
		if pod.IP == "" {
			pod.IP = w.freeIP(pod.shown.IP)
		}
		pod.running, w.running = true, append(w.running, pod)
		w.model.Start(pod)
	}
	ready := pod.running && w.model.Ready(pod)
	if shown := &pod.shown; shown.Running != pod.running || shown.Ready != ready || shown.IP != pod.IP {
		shown.Running, shown.Ready, shown.IP = pod.running, ready, pod.IP
		w.changed("pod %s at %s on %s: running %t, ready %t", pod.Name, pod.IP, pod.Node.shown.Name, pod.running, ready)
	}
}

func (w *World) kill(pod *Pod, blow Blow) {
	if pod == nil || !pod.running {
		return
	}
	w.model.Kill(pod, blow)
	if blow != ServerCrash {
		w.stopped(pod)
		pod.startAt = w.now + Tick + w.Jitter(6)
	}
}

func (w *World) stopped(pod *Pod) {
	pod.running = false
	w.running = slices.DeleteFunc(w.running, func(other *Pod) bool { return other == pod })
}

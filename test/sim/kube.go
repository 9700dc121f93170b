package sim

import (
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// Place is a member's place in its group.
type Place struct {
	Name, Group string
	Ordinal     int
}

// Pod is a pod, and the container that runs for it.
type Pod struct {
	Place
	IP     string
	Inputs lifecycle.PodInputs
	// Node and Volume are nil until it is scheduled.
	Node   *Node
	Volume *Volume
	// Abandoned means that it was deleted by force, and its node has not heard of that.
	Abandoned bool

	// shown and obstacle are what the API says of it.
	shown    lifecycle.Pod
	obstacle *lifecycle.Finding
	running  bool
	startAt  time.Duration
}

// Terminating reports whether the pod has been deleted.
func (p *Pod) Terminating() bool { return p.shown.Terminating || p.Abandoned }

// Volume is a claim, and the disk behind it.
type Volume struct {
	Place
	shown lifecycle.Claim
	// home is the only node that can mount it, if there is such a one.
	home *Node
	// givenUp means that a person chose to lose it, whatever it holds.
	givenUp bool
	// sentenced means that the pass under way has decided to delete it.
	sentenced bool
	// heldByPod means that the pass under way saw it deleted, and kept only by a pod that serves.
	heldByPod bool
}

// Condemned reports whether it is too late to keep the volume, should a fault now destroy the other copies.
func (v *Volume) Condemned() bool { return v.sentenced || v.shown.Terminating }

type statefulSet struct {
	lifecycle.Group
	inputs     lifecycle.PodInputs
	volumeSize int64
	places     []Place
}

func (w *World) pod(name string) *Pod {
	if at := slices.IndexFunc(w.pods, func(pod *Pod) bool { return pod.Name == name }); at >= 0 {
		return w.pods[at]
	}
	return nil
}

func (w *World) claim(name string) *Volume {
	if at := slices.IndexFunc(w.claims, func(claim *Volume) bool { return claim.Name == name }); at >= 0 {
		return w.claims[at]
	}
	return nil
}

// changed stands for a watch event, which brings a pass at once.
func (w *World) changed(format string, args ...any) {
	w.Notef("kube", format, args...)
	w.operator.passAt = 0
}

// applySets makes the StatefulSets follow the record.
func (w *World) applySets(desired *lifecycle.Desired) {
	if slices.EqualFunc(w.sets, w.record.Groups, func(set statefulSet, group lifecycle.Group) bool { return set.Group == group }) {
		return
	}
	w.writes++
	before := w.sets
	w.sets = nil
	for _, group := range w.record.Groups {
		set := statefulSet{Group: group, inputs: w.record.Pods[group.Revision], volumeSize: desired.Group(group.Name).VolumeSize}
		if at := slices.IndexFunc(before, func(old statefulSet) bool { return old.Name == group.Name }); at >= 0 {
			set.volumeSize = min(set.volumeSize, before[at].volumeSize)
		}
		for ordinal := range group.Members {
			set.places = append(set.places, Place{lifecycle.MemberName(clusterName, group.Name, ordinal), group.Name, ordinal})
		}
		w.sets = append(w.sets, set)
	}
}

func (w *World) runStatefulSets() {
	for i := range w.sets {
		for _, place := range w.sets[i].places {
			w.fill(&w.sets[i], place)
		}
	}
	for _, pod := range slices.Clone(w.pods) {
		wanted := slices.ContainsFunc(w.sets, func(set statefulSet) bool { return set.Name == pod.Group && pod.Ordinal < set.Members })
		if !wanted {
			w.deletePod(pod, false)
		}
	}
}

func (w *World) fill(set *statefulSet, place Place) {
	claim := w.claim(place.Name)
	if claim == nil {
		claim = &Volume{Place: place, shown: lifecycle.Claim{UID: w.NewID("volume-"), Requested: set.volumeSize, Capacity: set.volumeSize}}
		w.claims = append(w.claims, claim)
	}
	if w.pod(place.Name) == nil && !claim.shown.Terminating {
		w.pods = append(w.pods, &Pod{Place: place, Inputs: set.inputs, shown: lifecycle.Pod{UID: w.NewID("pod-"), Revision: set.Revision}})
		w.changed("pod %s is created", place.Name)
	}
}

func (w *World) schedule() {
	for _, pod := range w.pods {
		claim := w.claim(pod.Name)
		if pod.Node != nil || claim == nil || claim.shown.Terminating {
			continue
		}
		if pod.Node = w.bestNode(pod, claim); pod.Node == nil {
			pod.obstacle = unschedulable
			continue
		}
		pod.Volume, pod.obstacle, pod.startAt, claim.shown.Bound = claim, nil, w.now+w.Jitter(2), true
		if w.options.LocalVolumes {
			claim.home = pod.Node
		}
	}
}

var unschedulable = lifecycle.Findingf(v1.ReasonUnschedulable, "cannot be scheduled: no node can mount its volume")

// bestNode spreads a group, but only by preference.
func (w *World) bestNode(pod *Pod, claim *Volume) (best *Node) {
	least, careless := 0, w.Roll(8) == 7
	for _, node := range w.nodes {
		if node.shown.Silent || node.shown.Cordoned || claim.home != nil && claim.home != node {
			continue
		}
		cost := w.Roll(3)
		for _, other := range w.pods {
			if other.Node == node && other.Group == pod.Group && !careless {
				cost += 100
			} else if other.Node == node {
				cost++
			}
		}
		if best == nil || cost < least {
			best, least = node, cost
		}
	}
	return best
}

func (w *World) deletePod(pod *Pod, force bool) {
	switch {
	case force || pod.Node == nil:
		pod.Abandoned = true
		w.pods = slices.DeleteFunc(w.pods, func(other *Pod) bool { return other == pod })
		w.changed("pod %s is gone", pod.Name)
	case !pod.shown.Terminating:
		pod.shown.Terminating = true
		w.changed("pod %s is terminating", pod.Name)
	}
}

// releaseClaims ends the deletion of claims that no scheduled pod uses, and grows the others.
func (w *World) releaseClaims() {
	w.claims = slices.DeleteFunc(w.claims, func(claim *Volume) bool {
		claim.shown.Capacity = claim.shown.Requested
		if !claim.shown.Terminating || slices.ContainsFunc(w.pods, func(pod *Pod) bool { return pod.Volume == claim }) {
			return false
		}
		w.changed("the volume of %s is gone", claim.Name)
		w.model.Destroy(claim, !claim.givenUp)
		return true
	})
}

package lifecycle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
)

// ResizeBegun marks a pod whose resources may differ from those of its revision.
const ResizeBegun = "begun"

// Sizing is how far a pod has come with a change of its resources.
type Sizing struct {
	// Asked is in the pod's spec, and Actual is what the engine's container runs with.
	Asked, Actual v1.Resources
	// Floor is what the init container requests. That cannot change, so the scheduler never reserves less for this pod.
	Floor corev1.ResourceList
	// Mark is empty, ResizeBegun, or the revision that the pod could not take.
	Mark string
	// NoRoom means that the kubelet cannot give it what is asked now.
	NoRoom bool
	// Unsettled means that the kubelet is not done with the pod's spec, so Actual may yet change to what was asked before.
	Unsettled bool
	// Version is the resource version at which a pod with a Mark was seen.
	Version string
}

// ResizePod asks Kubernetes for the resources of a revision, in a running pod.
type ResizePod struct {
	Member, UID, Revision string
	Resources             v1.Resources
}

// About describes the step.
func (r ResizePod) About() About {
	return About{Reason: "ResizePod", Message: "giving " + r.Member + " its new resources, with no restart", Member: r.Member}
}

// EndResize notes on a pod that it now has a revision, or cannot get it without a restart.
type EndResize struct {
	Member, UID, Revision string
	Failed                bool
	// Version, if set, is one that the pod must still have: a cache may show it from before the last ResizePod.
	Version string
}

// About describes the step.
func (e EndResize) About() About {
	if e.Failed {
		return About{Reason: "ResizeFailed", Message: fmt.Sprintf("the node of %s has not given it its new resources, so it restarts", e.Member), Member: e.Member}
	}
	return About{Reason: "ResizePod", Message: e.Member + " has its new resources", Member: e.Member, Subject: "end", Routine: true}
}

// differs reports whether the pod is not as the spec wants it.
func (p *planner) differs(m *Member) bool {
	return m.Pod.Revision != p.wantedRevision(m.Group) || m.Pod.Sizing.Mark != ""
}

// resizable reports whether the pod can become what the spec wants where it runs.
func (p *planner) resizable(m *Member) bool {
	sizing, revision := &m.Pod.Sizing, p.wantedRevision(m.Group)
	had, known := p.was.Pods[m.Pod.Revision]
	before, wanted := asInPod(had.Resources), asInPod(p.wantedPod(m.Group).Resources)
	had.Resources = p.wantedPod(m.Group).Resources
	switch {
	case !known || had.Revision() != revision, sizing.Mark == revision:
		return false
	case !m.Pod.Running || m.Agent == nil && !m.Pod.Ready:
		return false
	case !sameNames(before.Requests, wanted.Requests) || !sameNames(before.Limits, wanted.Limits):
		return false
	case wanted.Limits.Memory().Cmp(*sizing.Actual.Limits.Memory()) < 0: // The server would be killed for what it has yet to give back.
		return false
	}
	for name, request := range wanted.Requests {
		if request.Cmp(sizing.Floor[name]) < 0 {
			return false
		}
	}
	for name, limit := range wanted.Limits {
		// An older agent may read the limit only once.
		follows := slices.Contains(p.Desired.Group(m.Group).LiveLimits, name) && (name != corev1.ResourceMemory || !m.Pod.AgentOutdated)
		if !follows && !limit.Equal(before.Limits[name]) {
			return false
		}
	}
	return true
}

// resizePods changes one pod of a group at a time, and its leader last.
func (p *planner) resizePods() {
	for _, group := range p.was.Groups {
		due := slices.DeleteFunc(p.inGroup(group.Name), func(m *Member) bool {
			return !m.Staying() || p.Leaving(m) || p.Retired(m) || !p.differs(m) || p.outdated(m)
		})
		if len(due) == 0 {
			continue
		}
		p.resizePod(slices.MinFunc(due, func(a, b *Member) int { return cmp.Compare(p.turnInResize(a), p.turnInResize(b)) }))
		p.Report(v1.ReasonResizing, "%d pods of %s are getting their new resources, with no restart", len(due), group.Name)
	}
}

func (p *planner) turnInResize(m *Member) int {
	switch {
	case m.Pod.Node.Silent:
		return 3
	case m.Pod.Sizing.Mark == ResizeBegun:
		return 0
	case p.leads(m):
		return 2
	}
	return 1
}

func (p *planner) resizePod(m *Member) {
	sizing, revision, wanted := &m.Pod.Sizing, p.wantedRevision(m.Group), asInPod(p.wantedPod(m.Group).Resources)
	switch {
	case !hasAll(sizing.Asked, wanted):
		p.Do(ResizePod{m.Name, m.Pod.UID, revision, wanted})
	case hasAll(sizing.Actual, wanted) && !sizing.Unsettled:
		p.Do(EndResize{Member: m.Name, UID: m.Pod.UID, Revision: revision, Version: sizing.Version})
	case sizing.NoRoom || p.Doubt(p.Snapshot, "resize of "+m.Name) > Patience:
		p.Do(EndResize{Member: m.Name, UID: m.Pod.UID, Revision: revision, Failed: true})
	}
}

// asInPod fills in the requests that Kubernetes takes from the limits.
func asInPod(resources v1.Resources) v1.Resources {
	requests := corev1.ResourceList{}
	maps.Copy(requests, resources.Limits)
	maps.Copy(requests, resources.Requests)
	return v1.Resources{Requests: requests, Limits: resources.Limits}
}

func sameNames(a, b corev1.ResourceList) bool {
	return slices.Equal(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b)))
}

// hasAll passes over what a LimitRange has added.
func hasAll(has, wanted v1.Resources) bool {
	covers := func(has, wanted corev1.ResourceList) bool {
		for name, amount := range wanted {
			if !amount.Equal(has[name]) {
				return false
			}
		}
		return true
	}
	return covers(has.Requests, wanted.Requests) && covers(has.Limits, wanted.Limits)
}

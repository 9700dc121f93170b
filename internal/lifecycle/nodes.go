package lifecycle

import (
	"slices"

	v1 "drover.dev/drover/api/v1"
)

// clearDeadNodes frees members from nodes that a person has declared dead. A node that is merely silent is left alone.
func (p *planner) clearDeadNodes() {
	for _, m := range p.Members {
		switch {
		case p.disturbed[m.Group]:
		case m.Pod != nil && m.Pod.Node.Gone:
			p.Do(DeletePod{Member: m.Name, UID: m.Pod.UID, Force: true, Why: "node " + m.Pod.Node.Name + " is gone"})
		case m.Claim == nil || p.Retired(m):
		case m.Claim.Stranded && p.expendable(m):
			p.Report(v1.ReasonReplacing, "replacing %s, whose volume is on a node that is gone", m.Name)
			p.Discard(m, p.engine.Expendable(m), false, "it is on a node that is gone, and other members serve its data")
		case m.Claim.Stranded && m.UnreadyFor > Patience:
			p.Add(Findingf(v1.ReasonVolumeStranded, "the volume of %s is on a node that is gone, and may hold the newest copy. Bring the node back, "+
				"or create an Operation of type ReplaceMember with member: %s and confirm: %s", m.Name, m.Name, p.ReplaceToken(m)).Of(m.Name))
		case m.Claim.Terminating:
			p.finishDiscard(m)
		}
	}
}

// finishDiscard restarts a pod that is all that keeps its deleted claim alive, once its data can go.
func (p *planner) finishDiscard(m *Member) {
	if p.irreplaceable(m) && !p.expendable(m) {
		p.Report(v1.ReasonOnlyCopy, "the volume of %s has been deleted, and no member can take its place; "+
			"add a member to keep the data, or delete the pod to lose it", m.Name)
		return
	}
	p.Report(v1.ReasonReplacing, "the volume of %s has been deleted, and goes once other members serve its data", m.Name)
	switch {
	case p.expendable(m):
		p.Discard(m, p.engine.Expendable(m), false, "its volume has been deleted")
		p.disturbByDiscard(m)
	case p.leads(m):
		p.handOver(m, keepsVolume)
	}
}

// disturbByDiscard keeps the rest of the plan from counting on m. Distinct groups hold copies and votes for one another.
func (p *planner) disturbByDiscard(m *Member) {
	p.disturbed[m.Group] = true
	if p.Desired.Distinct && m.Staying() {
		for _, group := range p.was.Groups {
			p.disturbed[group.Name] = true
		}
	}
}

// irreplaceable reports whether m leads a group that is to stay, and the spec has no other member that could keep its data.
func (p *planner) irreplaceable(m *Member) bool {
	wanted := p.Desired.Group(m.Group).Members
	return p.leads(m) && wanted > 0 && wanted <= p.was.Group(m.Group).Members &&
		!slices.ContainsFunc(p.inGroup(m.Group), func(other *Member) bool {
			return other != m && !p.Leaving(other) && keepsVolume(other) && !p.health.Members[other.Name].Auxiliary
		})
}

func keepsVolume(m *Member) bool { return m.Claim == nil || !m.Claim.Terminating }

// leaveCordonedNodes moves leaders ahead of a drain, so that the eviction interrupts nobody.
func (p *planner) leaveCordonedNodes() {
	for _, m := range p.Members {
		if !p.leads(m) || !m.Staying() || !m.Pod.Node.Cordoned {
			continue
		}
		verdict := p.handOver(m, func(to *Member) bool { return !to.Pod.Node.Cordoned && !p.outdated(to) && keepsVolume(to) })
		if verdict.Wait != "" { // At rest, no agent would tell that a replica has caught up.
			p.Doubts = append(p.Doubts, m.Name+" leads on a cordoned node")
		}
	}
}

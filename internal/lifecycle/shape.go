package lifecycle

import (
	"cmp"
	"maps"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/proof"
)

// reshape moves the number of members in each group towards the spec.
func (p *planner) reshape() {
	for _, wanted := range p.Desired.Groups {
		if wanted.Members > p.was.Group(wanted.Name).Members {
			p.grow(wanted)
		}
	}
	for _, group := range p.was.Groups {
		if wanted := p.Desired.Group(group.Name).Members; wanted < group.Members {
			p.shrink(group, wanted)
		}
	}
	maps.DeleteFunc(p.next.Removing, func(name, _ string) bool {
		m := p.Member(name)
		return m == nil || m.Ordinal < p.next.Group(m.Group).Members
	})
	for _, m := range p.Members {
		if p.Retired(m) {
			p.clearRemains(m)
		}
	}
	p.next.Groups = slices.DeleteFunc(p.next.Groups, func(group Group) bool {
		return group.Members == 0 && len(p.inGroup(group.Name)) == 0
	})
}

func (p *planner) grow(wanted DesiredGroup) {
	p.Report(v1.ReasonScaling, "adding members to %s", wanted.Name)
	// A member that came back on the volume of a removed one would bring a stale identity.
	if slices.ContainsFunc(p.inGroup(wanted.Name), p.Retired) {
		return
	}
	group := p.next.Group(wanted.Name)
	if group.Members == 0 {
		group.Revision, group.Ephemeral = p.next.UsePod(p.firstPod(wanted)), wanted.Ephemeral
	}
	p.Do(Notef("AddMembers", "growing %s from %d to %d members", group.Name, group.Members, wanted.Members))
	group.Members = wanted.Members
	p.next.SetGroup(group)
}

// firstPod starts a new group on the oldest release in use, if its turn for the spec's has not come.
func (p *planner) firstPod(wanted DesiredGroup) PodInputs {
	pod := wanted.Pod
	for _, group := range p.was.Groups {
		if other := p.was.Pods[group.Revision]; p.health.KeepsRelease[wanted.Name] && other.Release.Compare(pod.Release) < 0 {
			pod.Release, pod.Image = other.Release, other.Image
		}
	}
	return pod
}

// shrink retires members from the highest ordinal down, since that is how a StatefulSet shrinks.
func (p *planner) shrink(group Group, wanted int) {
	kept := group.Members
	for ; kept > wanted && !p.disturbed[group.Name]; kept-- {
		m := p.Member(MemberName(p.Name, group.Name, kept-1))
		if p.leads(m) && wanted > 0 {
			if verdict := p.handOver(m, func(*Member) bool { return true }); verdict.Never == "" {
				p.Report(v1.ReasonScaling, "%s hands over before it is removed%s", m.Name, because(verdict.Wait))
				break
			}
		}
		if verdict := p.engine.MayRetire(m); verdict.Wait != "" {
			p.Add(cmp.Or(verdict.Blocker, Findingf(v1.ReasonScaling, "%s is not removed yet: %s", m.Name, verdict.Wait)))
			break
		}
		p.noteRemoval(m)
	}
	if kept == group.Members {
		return
	}
	note := Notef("RemoveMembers", "shrinking %s from %d to %d members", group.Name, group.Members, kept)
	note.Destructive = true
	p.Do(note)
	p.Report(v1.ReasonScaling, "%s", note.Message)
	group.Members, p.disturbed[group.Name] = kept, true
	p.next.SetGroup(group)
}

func (p *planner) noteRemoval(m *Member) {
	if p.next.Removing == nil {
		p.next.Removing = map[string]string{}
	}
	if p.next.Removing[m.Name] = ""; m.Claim != nil {
		p.next.Removing[m.Name] = m.Claim.UID
	}
}

func (p *planner) clearRemains(m *Member) {
	needless := proof.Empty(m.Name, proof.Look{Taken: true, FoundData: m.Claim != nil && m.Claim.Bound}).Or(p.engine.Expendable(m))
	kept := !needless.Holds() && keepsVolume(m)
	lost := p.health.Bereft[m.Group] || p.health.Loss != nil && slices.Contains(p.health.Loss.Groups, m.Group)
	switch {
	// A group that is to grow again cannot wait for the volume to go: the new member may be what that waits for.
	case kept && (lost || !p.Leaving(m) && (p.was.Group(m.Group).Members > 0 || p.Desired.Distinct)):
		p.recall(m)
	case m.Pod != nil || m.Claim == nil || m.Claim.Terminating:
		p.Report(v1.ReasonScaling, "removing %s", m.Name)
	case kept:
		p.Report(v1.ReasonScaling, "the volume of the removed %s is kept until other members serve its data", m.Name)
	default:
		p.Report(v1.ReasonScaling, "removing %s", m.Name)
		p.Discard(m, needless, false, "the member has been removed")
	}
}

// recall takes back a removed member, because its volume may hold the last copy.
func (p *planner) recall(m *Member) {
	group := p.next.Group(m.Group)
	group.Members = max(group.Members, m.Ordinal+1)
	p.next.SetGroup(group)
	p.Do(Notef("RecallMember", "bringing back the removed %s, whose volume may hold the last copy", m.Name))
}

func because(why string) string {
	if why == "" {
		return ""
	}
	return ": " + why
}

package lifecycle

import (
	"cmp"
	"slices"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
)

// Patience is how long something that usually passes in seconds may last before it counts as stuck.
const Patience = 30 * time.Second

// rollOut replaces outdated pods. A new revision is tried on one pod; once that serves, groups roll side by side.
func (p *planner) rollOut(releaseRose bool) {
	outdated := len(slices.DeleteFunc(slices.Clone(p.Members), func(m *Member) bool { return !p.outdated(m) || p.Leaving(m) }))
	progress := func(why string) {
		if outdated > 0 {
			p.Report(v1.ReasonRollingOut, "%d of %d pods still have to restart%s", outdated, len(p.Members), because(why))
		}
	}
	if releaseRose { // The spec must first be judged against what has really run.
		progress("")
		return
	}
	var waiting []*Member
	for _, m := range p.Members {
		if p.stuck(m) {
			p.replace(m, "it serves nothing, and the spec has changed")
		} else if p.outdated(m) && m.Staying() && !p.Leaving(m) && !m.Pod.Node.Silent {
			waiting = append(waiting, m)
		}
	}
	p.moveIdleTemplates()
	if broken := p.firstBroken(); broken != nil {
		progress("stopped at " + broken.Name)
		return
	}

	// Leaders go last, and members that are not ready first, since they cost nothing.
	rank := func(m *Member) int {
		switch {
		case p.leads(m):
			return 2
		case p.ready(m):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(waiting, func(a, b *Member) int {
		return cmp.Or(cmp.Compare(p.tier(a), p.tier(b)), cmp.Compare(rank(a), rank(b)))
	})
	var stopping []*Member
	var firstWait string
	for _, m := range waiting {
		verdict := Verdict{Wait: cmp.Or(p.awaitTier(m), p.awaitTrial(m, stopping))}
		if verdict.Wait == "" {
			verdict = p.clearToStop(m, stopping)
		}
		if verdict.Wait == "" {
			stopping = append(stopping, m)
			p.replace(m, strings.TrimSuffix("it is outdated; "+verdict.Cost, "; "))
		}
		firstWait = cmp.Or(firstWait, verdict.Wait, verdict.Cost)
	}
	progress(firstWait)
}

func (p *planner) outdated(m *Member) bool {
	if m.Pod == nil || p.Retired(m) {
		return false
	}
	asked := p.restarts[m.Pod.UID] || m.Pod.RestartAsked
	changed := p.differs(m) && !p.resizable(m) || p.health.Members[m.Name].NeedsRestart
	return asked || changed || p.dueForAgent(m)
}

// stuck reports whether an outdated pod is known to serve nothing, so that the engine need not be asked.
func (p *planner) stuck(m *Member) bool {
	if !p.outdated(m) || !m.Staying() || m.Pod.Node.Silent {
		return false
	}
	idle := m.Agent == nil && !m.Pod.Running || p.starved(m) || p.health.Members[m.Name].Down
	// A pod that is merely starting is left alone, unless its successor is known to do better.
	return idle && (broken(p.members[m.Name]) || m.UnreadyFor > Patience || p.proven(p.wantedRevision(m.Group)))
}

func broken(why *Finding) bool {
	return why != nil && slices.Contains([]string{
		v1.ReasonUnschedulable, v1.ReasonImagePullFailed, v1.ReasonMemberCrashing, v1.ReasonCannotStart, v1.ReasonMemoryTooSmall,
	}, why.Reason)
}

func (p *planner) proven(revision string) bool {
	return slices.ContainsFunc(p.Members, func(m *Member) bool { return p.ready(m) && m.Pod.Revision == revision && !p.dueForAgent(m) })
}

// revisionOf is the revision that the member has, or will have when its pod is back.
func (p *planner) revisionOf(m *Member) string {
	if m.Staying() {
		return m.Pod.Revision
	}
	return p.was.Group(m.Group).Revision
}

func (p *planner) firstBroken() *Member {
	for _, m := range p.Members {
		// One that waits for its turn says nothing about the new release, and may need it.
		if !p.Leaving(m) && !p.outdated(m) && p.revisionOf(m) == p.wantedRevision(m.Group) && broken(p.members[m.Name]) &&
			p.wantedPod(m.Group).Release == p.Desired.Group(m.Group).Pod.Release {
			return m
		}
	}
	return nil
}

func (p *planner) tier(m *Member) int { return p.health.Members[m.Name].Tier }

// awaitTier holds back a member that works until all of the earlier tiers have restarted and are back.
func (p *planner) awaitTier(m *Member) (wait string) {
	for _, other := range p.Members {
		if p.tier(other) < p.tier(m) && p.ready(m) && !p.Leaving(other) && (p.outdated(other) || !p.ready(other) && other.UnreadyFor < 10*Patience) {
			return other.Group + " restarts before " + m.Group
		}
	}
	return ""
}

// awaitTrial holds m back while another pod is the first to try the revision that m is to get.
func (p *planner) awaitTrial(m *Member, stopping []*Member) (wait string) {
	revision := p.wantedRevision(m.Group)
	if p.proven(revision) {
		return ""
	}
	for _, other := range p.Members {
		tries := other != m && !p.Leaving(other) && p.revisionOf(other) == revision && !p.outdated(other) &&
			(other.Pod == nil || !other.Pod.Node.Silent)
		returning := other != m && p.revisionOf(other) == revision && other.Pod != nil && other.Pod.Terminating && !other.Pod.Node.Silent
		// A member that is not ready loses nothing by trying too, and may be what the first one waits for.
		if (tries || returning || slices.Contains(stopping, other)) && p.ready(m) {
			return other.Name + " tries the new spec first"
		}
	}
	return ""
}

// clearToStop says whether m can stop now. For a leader it plans the hand-over that comes first.
func (p *planner) clearToStop(m *Member, stopping []*Member) Verdict {
	if p.disturbed[m.Group] {
		return Waitf("%s restarts one member at a time", m.Group)
	}
	if p.leads(m) && p.Desired.Group(m.Group).Members > 1 {
		verdict := p.handOver(m, func(to *Member) bool { return !p.outdated(to) })
		if verdict.Never == "" {
			return Waitf("%s hands over first%s", m.Name, because(verdict.Wait))
		}
	}
	if !keepsVolume(m) && !p.expendable(m) {
		return Waitf("%s would lose its volume, which has been deleted", m.Name)
	}
	verdict := p.engine.MayStop(m, stopping)
	if verdict.Wait != "" {
		verdict.Wait = m.Name + " waits: " + verdict.Wait
	}
	return verdict
}

// replace moves the group's template to the spec, and deletes the pod once its successor would be made from that.
func (p *planner) replace(m *Member, why string) {
	p.disturbed[m.Group] = true
	p.moveTemplate(m.Group)
	if revision := p.wantedRevision(m.Group); p.was.Group(m.Group).Revision == revision && p.SetRevisions[m.Group] == revision {
		p.Do(DeletePod{Member: m.Name, UID: m.Pod.UID, Hurry: p.starved(m), Why: why})
	}
}

// moveIdleTemplates moves the templates that no replacement will: where no pod is outdated, as after
// a quick revert, or where a pod cannot be created at all.
func (p *planner) moveIdleTemplates() {
	for _, group := range p.was.Groups {
		if group.Revision == p.wantedRevision(group.Name) {
			continue
		}
		members := p.inGroup(group.Name)
		barren := func(m *Member) bool {
			return m.Pod == nil && !p.Retired(m) && (m.Obstacle != nil || m.UnreadyFor > Patience)
		}
		settled := func(m *Member) bool { return m.Staying() && m.Pod.Revision == p.wantedRevision(group.Name) }
		if slices.ContainsFunc(members, barren) || slices.ContainsFunc(members, settled) {
			p.moveTemplate(group.Name)
		}
	}
}

func (p *planner) moveTemplate(name string) {
	group := p.next.Group(name)
	if group.Revision != p.wantedRevision(name) {
		group.Revision = p.next.UsePod(p.wantedPod(name))
		p.next.SetGroup(group)
		p.Do(Notef("UpdateTemplate", "new pods of %s now follow the spec", name))
	}
}

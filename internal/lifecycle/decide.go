package lifecycle

import (
	"cmp"
	"maps"
	"slices"

	v1 "drover.dev/drover/api/v1"
)

// planner holds one call of Decide.
type planner struct {
	*Snapshot
	*Plan
	engine Engine
	// next is the record being made; was is the one observed.
	next, was *Record
	// revisions holds the revision that the spec wants, by group.
	revisions map[string]string
	// cramped names the groups whose data would not fit the spec's pods.
	cramped map[string]bool
	// disturbed names the groups in which this plan already stops a member or moves a role.
	disturbed map[string]bool
	// restarts holds the UIDs of pods that an Operation wants restarted.
	restarts map[string]bool
}

// Decide plans the next steps. Repair comes before changes of shape, and those before rollouts.
func Decide(s *Snapshot, engine Engine) *Plan {
	plan := &Plan{Record: s.Record.Clone(), Findings: slices.Clone(s.Findings), health: engine.Health()}
	p := &planner{
		Snapshot: s, Plan: plan, engine: engine, next: &plan.Record, was: &s.Record,
		revisions: map[string]string{}, disturbed: map[string]bool{}, restarts: map[string]bool{},
	}
	if !p.stop() && !p.wipe() {
		p.run()
	}
	plan.Record.tidy(s.Members)
	slices.SortStableFunc(plan.Findings, func(a, b Finding) int { return cmp.Compare(a.Urgency(), b.Urgency()) })
	return plan
}

// run plans for a cluster that is to serve.
func (p *planner) run() {
	plan, engine := p.Plan, p.engine
	if outage := p.restoreOutage(); outage != nil {
		plan.health = new(*plan.health)
		plan.health.Outage = outage
	}
	p.cramped = map[string]bool{}
	for _, group := range p.was.Groups {
		p.cramped[group.Name] = p.holdsItsMemory(group.Name)
	}
	p.diagnose()
	releaseRose := p.noteRelease()
	engine.Sustain(plan)
	sustained, sustaining := plan.Record.Clone(), len(plan.Steps)

	p.operate()
	p.clearDeadNodes()
	if p.learnTLS() && p.networkFits() && p.restore() {
		engine.Converge(plan)
	}
	p.switchTLS()
	p.reshape()
	p.spread()
	p.sizeVolumes()
	p.moveVolumes()
	p.resizePods()
	p.rollOut(releaseRose)
	p.leaveCordonedNodes()
	p.scheduleBackup()
	p.explainSteps()
	p.advise()

	if p.Desired.Paused {
		p.pause(sustained, sustaining)
	}
	p.stream()
	p.backUp()
}

func (p *planner) noteRelease() (rose bool) {
	for _, m := range p.Members {
		if release := p.health.Members[m.Name].Release; release.Compare(p.next.Ran) > 0 {
			p.next.Ran, rose = release, true
		}
	}
	return rose
}

// explainSteps makes sure that no work goes unmentioned, and that a step which keeps failing says why.
func (p *planner) explainSteps() {
	for _, step := range p.Steps {
		about := step.About()
		if failure, failed := p.Failures[about.ID()]; failed {
			p.Report(v1.ReasonStepFailed, "%s: %s", about.Message, failure)
		} else if !about.Routine && len(p.Plan.Findings) == 0 {
			p.Report(v1.ReasonConfiguring, "%s", about.Message)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(p.Plan.Jobs)) {
		if state := p.Snapshot.Jobs[id]; state.Reason != "" && state.Err != "" {
			p.Report(state.Reason, "%s", state.Err)
		} else if state.Lasting {
			p.Report(v1.ReasonRestoreFailed, "the last attempt to restore failed, and is repeated: %s", state.Err)
		} else if state.Err != "" {
			p.Report(v1.ReasonStepFailed, "%s: %s", state.Step.Message, state.Err)
		}
	}
}

// pause takes back all but what Sustain planned, and keeps the account of what is amiss.
func (p *planner) pause(record Record, steps int) {
	p.Plan.Record, p.Steps, p.Plan.Jobs, p.Outcomes = record, p.Steps[:steps], nil, nil
	p.holdOperations("the cluster is paused")
	if len(p.Plan.Findings) > 0 {
		p.explainPause()
	}
}

func (p *planner) explainPause() {
	p.Plan.Findings = slices.Insert(p.Plan.Findings, 0, Finding{Reason: v1.ReasonPaused, Message: "paused, so nothing is done about what follows"})
}

func (p *planner) wantedRevision(group string) string {
	if _, known := p.revisions[group]; !known {
		inputs := p.wantedPod(group)
		p.revisions[group] = inputs.Revision()
	}
	return p.revisions[group]
}

// wantedPod is what the group's pods should be made from now.
func (p *planner) wantedPod(group string) PodInputs {
	wanted := p.Desired.Group(group)
	switch present, exists := p.was.Pods[p.was.Group(group).Revision]; {
	case exists && p.Desired.Distinct && wanted.Members == 0:
		// It must run in order to be drained, and the spec has no other place to mend its image.
		unpulled := func(m *Member) bool { return m.Obstacle != nil && m.Obstacle.Reason == v1.ReasonImagePullFailed }
		if slices.ContainsFunc(p.inGroup(group), unpulled) && (!p.health.KeepsRelease[group] || present.Release == wanted.Pod.Release) {
			present.Release, present.Image = wanted.Pod.Release, wanted.Pod.Image
		}
		return present
	case exists && p.cramped[group]:
		return present
	case exists && p.health.KeepsRelease[group] && present.Release != wanted.Pod.Release:
		wanted.Pod.Release, wanted.Pod.Image = present.Release, present.Image
	}
	return wanted.Pod
}

func (p *planner) expendable(m *Member) bool { return p.engine.Expendable(m).Holds() }

func (p *planner) ready(m *Member) bool { return p.members[m.Name] == nil }

func (p *planner) leads(m *Member) bool { return p.health.Members[m.Name].Leader }

func (p *planner) inGroup(group string) []*Member {
	var members []*Member
	for _, m := range p.Members {
		if m.Group == group {
			members = append(members, m)
		}
	}
	return members
}

// handOver plans that from passes on its role, and returns why it cannot.
func (p *planner) handOver(from *Member, fit func(*Member) bool) Verdict {
	if p.disturbed[from.Group] {
		return Verdict{Wait: "other work on " + from.Group + " comes first"}
	}
	verdict := p.engine.HandOver(from, func(m *Member) bool { return p.ready(m) && !p.Leaving(m) && fit(m) })
	if verdict.Step != nil {
		p.Do(verdict.Step)
		p.disturbed[from.Group] = true
	}
	return verdict
}

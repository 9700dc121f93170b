package lifecycle

import (
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
)

// A stopped cluster keeps its record's groups, and its StatefulSets are rendered with no pods. Each agent saves as on any SIGTERM.
// To the engine, a start is then no different from all pods having been deleted.

// stop plans all of a pass for a cluster that is to be stopped. It reports whether it has, or the cluster runs on.
func (p *planner) stop() bool {
	switch {
	case !p.Desired.Stopped:
		if p.next.Stopped = false; p.was.Stopped {
			p.Do(Notef("Start", "starting all members again"))
		}
		return false
	case p.was.Stopped:
	case p.Desired.Paused:
		return false
	case p.whyNotStop() != nil:
		p.Add(p.whyNotStop())
		return false
	default:
		p.next.Stopped = true
		p.Do(Notef("Stop", "stopping all members; their volumes, passwords and addresses stay"))
	}

	state := Findingf(v1.ReasonStopped, "the cluster is stopped, and keeps its data")
	if slices.ContainsFunc(p.Members, func(m *Member) bool { return m.Pod != nil }) {
		state = Findingf(v1.ReasonStopping, "the members are saving their data and stopping")
	}
	if workWaits := state.Reason == v1.ReasonStopping || len(p.Plan.Findings) > 0; workWaits && p.Desired.Paused {
		p.explainPause()
	}
	p.rest(state, "the cluster is stopped")
	return true
}

// rest plans for members that are on their way out, and that the engine is not asked about.
func (p *planner) rest(state *Finding, why string) {
	p.Add(state)
	p.health, p.members = &Health{Outage: state}, map[string]*Finding{}
	for _, m := range p.Members {
		p.members[m.Name] = state
		switch {
		case m.Pod == nil:
		case m.Pod.Node.Gone && !p.Desired.Paused:
			p.Do(DeletePod{Member: m.Name, UID: m.Pod.UID, Force: true, Why: "node " + m.Pod.Node.Name + " is gone"})
		case m.Pod.Node.Silent:
			p.Add(p.nodeSilent(m))
		}
	}
	if p.holdOperations(why); p.Continuous != nil {
		p.Windows = backup.Windows(p.Continuous.Streams)
	}
	p.backUp()
}

func (p *planner) whyNotStop() *Finding {
	volatile := func(m *Member) bool { return p.health.Members[m.Name].Volatile }
	if p.was.Bootstrapped && (p.Desired.Ephemeral || slices.ContainsFunc(p.Members, volatile)) {
		return Findingf(v1.ReasonSpecRefused, "stopped: some data is on no volume, and would be lost, so the cluster runs on; to be rid of that data, delete the cluster")
	}
	if following := p.was.Following; following != nil && following.Stage != StageFollowing && following.Stage != StageOpen {
		return Findingf(v1.ReasonStopping, "the cluster stops after the cut-over, since the source would stay fenced")
	}
	if at := slices.IndexFunc(p.Members, func(m *Member) bool { return m.Pod != nil && !p.Retired(m) && !keepsVolume(m) }); at >= 0 {
		return Findingf(v1.ReasonStopping, "the cluster stops once %s has a new volume; its own has been deleted, and would go with its pod", p.Members[at].Name)
	}
	return p.health.InUse
}

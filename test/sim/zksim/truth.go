package zksim

import (
	"fmt"
	"slices"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/engine/zookeeper/plan"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/test/sim"
)

// backers are the leader and the followers that would acknowledge a write now, of those whose pods pass the test.
func (s *server) backers(counts func(*sim.Pod) bool) (ids idSet) {
	if counts(s.pod) {
		ids = only(s.id)
	}
	for _, l := range s.term.links {
		if l.synced && !l.observer && s.live(l) && counts(l.learner.pod) {
			ids |= only(l.learner.id)
		}
	}
	return ids
}

// sanctioned leaves out those that a person has replaced while they still run behind a partition. Nothing can fence them.
func (s *server) sanctioned() idSet {
	return s.backers(func(pod *sim.Pod) bool { return !pod.Abandoned })
}

func (s *server) canCommit() bool {
	return s != nil && s.mode() == peer.Leading && s.disk.quorate(s.sanctioned())
}

// sovereign returns the leader that can commit, or nil.
func (m *model) sovereign() *server {
	for _, s := range m.servers {
		if s.canCommit() {
			return s
		}
	}
	return nil
}

func (m *model) checkLeaders() {
	first := m.sovereign()
	for _, s := range m.servers {
		if s != first && s.canCommit() {
			m.world.Failf("two leaders: %s and %s can both commit", first.pod.Name, s.pod.Name)
		}
	}
}

// Audit fails a plan that takes the quorum from three or more voters.
func (m *model) Audit(_ *lifecycle.Snapshot, decided *lifecycle.Plan) {
	leader := m.sovereign()
	if leader == nil || m.world.Now() < m.darkUntil {
		return
	}
	was := leader.disk.committed
	next, stopped := was.Newer(leader.disk.proposed), map[string]bool{}
	for _, action := range decided.Steps {
		switch action := action.(type) {
		case lifecycle.DeletePod:
			stopped[action.Member] = !m.world.AskedToReplace(action.Member) || m.seenToServe(action.Member)
		case lifecycle.Call:
			if change, reconfigures := action.Request.(peer.Change); reconfigures {
				next = was.With(change.Server, change.Seat)
			}
		}
	}
	kept := decided.Record.Group(plan.Group).Members
	before := leader.backers(func(pod *sim.Pod) bool { return !pod.Terminating() && pod.Ordinal < kept })
	after := leader.backers(func(pod *sim.Pod) bool { return !pod.Terminating() && pod.Ordinal < kept && !stopped[pod.Name] })
	if len(was.Voters) >= 3 && len(next.Voters) >= 3 && leader.disk.quorate(before) && (!after.carries(was) || !after.carries(next)) {
		m.world.Failf("quorum given up: the plan leaves %d of the voters %v, with %v", after.votersOf(next), next.Voters, decided.Steps)
	}
	for _, id := range was.Voters {
		if int(id) > kept {
			m.world.Failf("quorum given up: server %d is retired while it votes", id)
		}
	}
}

// seenToServe reports whether the operator can see the member serve. One that it cannot is replaced on a person's word.
func (m *model) seenToServe(name string) bool {
	return slices.ContainsFunc(m.servers, func(s *server) bool { return s.pod.Name == name && s.pod.Visible() && s.mode() != peer.NotServing })
}

// WhyUnavailable allows for the time in which no server can know that a link has gone dark.
func (m *model) WhyUnavailable() string {
	if m.sovereign() != nil || m.world.Now() < m.darkUntil {
		return ""
	}
	return "no leader can commit"
}

func (m *model) WhyUnready(spec sim.Spec) string {
	leader := m.sovereign()
	if leader == nil {
		return "no leader can commit"
	}
	committed := leader.disk.committed
	if len(committed.Voters) != spec.Members || len(committed.Observers) != spec.Groups || leader.disk.changing() {
		return fmt.Sprintf("the membership is %v", committed)
	}
	members := slices.DeleteFunc(slices.Clone(m.servers), func(s *server) bool { return s.pod.Abandoned })
	for _, s := range members {
		switch {
		case s.mode() == peer.NotServing || s != leader && (s.leader != leader || !s.inTouch()):
			return s.pod.Name + " does not serve"
		case s.config["snapCount"] != spec.Config["snapCount"] || s.config["maxCnxns"] != spec.Config["maxCnxns"] || spec.Config[fatalSetting] != "":
			return s.pod.Name + " runs with another config"
		case (s.mode() == peer.Observing) != (s.pod.Ordinal >= spec.Members):
			return s.pod.Name + " is a " + string(s.mode())
		}
	}
	if len(members) != spec.Members+spec.Groups {
		return fmt.Sprintf("%d servers run", len(members))
	}
	return ""
}

package lifecycle

import (
	v1 "drover.dev/drover/api/v1"
)

// Delivery is how far new agents are delivered to a cluster.
type Delivery int

// The stages.
const (
	// HeldBack restarts no pod for its agent.
	HeldBack Delivery = iota
	// Queued restarts only the pods that serve nothing, for which the new agent may be the cure.
	Queued
	// Underway rolls all.
	Underway
)

// dueForAgent reports whether the pod is to restart for a new agent.
func (p *planner) dueForAgent(m *Member) bool {
	if !m.Pod.AgentOutdated || p.restartLoses(m) {
		return false
	}
	return p.NewAgents == Underway || p.needsAgentForTLS(m) || p.NewAgents == Queued && broken(p.members[m.Name])
}

// restartLoses reports whether the pod alone holds some data, and has nobody to hand that to.
func (p *planner) restartLoses(m *Member) bool {
	handsOver := p.leads(m) && p.was.Group(m.Group).Members > 1
	return (p.Ephemeral(m.Group) || p.health.Members[m.Name].Volatile) && !handsOver && !p.expendable(m)
}

// adviseOnAgents also notes whether the cluster wants a turn.
func (p *planner) adviseOnAgents() {
	var waiting, spared []string
	for _, m := range p.Members {
		switch {
		case m.Pod == nil || !m.Pod.AgentOutdated || p.Retired(m):
		case p.restartLoses(m):
			spared = append(spared, m.Name)
		default:
			waiting = append(waiting, m.Name)
		}
	}
	if len(spared) > 0 {
		p.Advise(v1.AdviceAgentOutdated, "%s keeps its old agent, since a restart would lose data that is on no volume; add a member, or create an Operation of type Restart", spared[0])
	}
	switch p.AwaitsAgents = len(waiting) > 0; {
	case !p.AwaitsAgents:
	case p.NewAgents == HeldBack:
		p.Advise(v1.AdviceAgentOutdated, "%d pods keep their old agents, since the chart's agentRollouts is 0; raise that, or create an Operation of type Restart", len(waiting))
	case p.NewAgents == Queued:
		p.Advise(v1.AdviceAgentOutdated, "%d pods get new agents once the cluster is Ready, and others have had their turn", len(waiting))
	}
}

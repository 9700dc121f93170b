package plan

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
)

// mend gives a node whose state is damaged a new one. Its shards stay on its volume, so only the cluster's state must be served by others.
func (c *Cluster) mend(plan *lifecycle.Plan) {
	for _, m := range c.members {
		switch {
		case m.Damaged() && c.informed():
			plan.SetAside(m.Member, proof.Served(m.Name, c.stateServers(m)))
		case m.Damaged() && c.memory.Founder != nil && c.snapshot.Record.Bootstrapped:
			plan.SetAside(m.Member, c.snapshot.Consent(&lifecycle.Loss{Token: c.memory.Founder.Loss}, m.Name))
		case m.seen != nil && m.seen.Garbled != "":
			plan.Report(v1.ReasonDamaged, "%s: %s, and no other node has a copy; restore or reindex the index", m.Name, m.seen.Garbled)
		}
	}
	if !c.informed() {
		return
	}
	for _, failed := range c.view.Failed {
		if m := c.byName[failed.Node]; m.steady() && m.seen.Rescues {
			plan.Do(condemn(m, failed))
		}
	}
}

// stateServers names the masters, if they have a majority of the votes without m.
func (c *Cluster) stateServers(m *member) proof.Part {
	if !c.keepsQuorum(m, func(other *member) bool { return other != m && other.steady() }) {
		return nil
	}
	var servers proof.Part
	for _, other := range c.where(func(other *member) bool { return other.roles.Master() && other.steady() }) {
		servers = append(servers, other.Name)
	}
	return servers
}

package lifecycle

import (
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
)

// spreadPatience is how long a pod waits for a node of its own before it may share one.
const spreadPatience = 5 * time.Second

// spread keeps the rule that members spread evenly over nodes from ever keeping one down. A group whose members share a node
// goes without it, since a local volume would tie a member to a node that the rule forbids.
func (p *planner) spread() {
	for i := range p.next.Groups {
		group := &p.next.Groups[i]
		members := p.inGroup(group.Name)
		blocked := slices.DeleteFunc(slices.Clone(members), func(m *Member) bool { return !m.blockedBySpread() })
		_, sharers := fullestNode(members)
		switch placed := !slices.ContainsFunc(members, func(m *Member) bool { return m.node() == "" }); {
		case len(blocked) > 0:
			group.Crowded = true
		case placed:
			group.Crowded = len(sharers) > 1
		}
		for _, m := range blocked {
			if p.was.Group(group.Name).Crowded && !p.outdated(m) {
				p.Do(DeletePod{Member: m.Name, UID: m.Pod.UID, Why: "it finds no node of its own, and may now share one"})
			}
		}
	}
}

func (m *Member) blockedBySpread() bool {
	return m.Staying() && m.Pod.MustSpread && m.Obstacle != nil && m.Obstacle.Reason == v1.ReasonUnschedulable && m.UnreadyFor > spreadPatience
}

func (m *Member) node() string {
	if m.Pod == nil {
		return ""
	}
	return m.Pod.Node.Name
}

func fullestNode(members []*Member) (node string, sharers []*Member) {
	byNode := map[string][]*Member{}
	for _, m := range members {
		if byNode[m.node()] = append(byNode[m.node()], m); m.node() != "" && len(byNode[m.node()]) > len(sharers) {
			node, sharers = m.node(), byNode[m.node()]
		}
	}
	return node, sharers
}

// adviseOnSpread names a node whose loss would take half of a group, and so its quorum or most copies of its data.
func (p *planner) adviseOnSpread() {
	for _, group := range p.was.Groups {
		members := p.inGroup(group.Name)
		if node, sharers := fullestNode(members); len(sharers) > 1 && 2*len(sharers) >= len(members) {
			p.Advise(v1.AdviceSharedNode, "%d of the %d members of %s are on node %s, and would go down with it; once there is another node, replace %s",
				len(sharers), len(members), group.Name, node, sharers[len(sharers)-1].Name)
			return
		}
	}
}

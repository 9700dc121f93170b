package controller

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// turns lets a few clusters at a time roll for a new agent. One that fails keeps its turn, so a bad agent reaches no more than these.
type turns struct {
	mu      sync.Mutex
	holders map[types.UID]bool
}

func (t *turns) holds(cluster types.UID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.holders[cluster]
}

func (t *turns) take(cluster types.UID, most int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.holders) < most {
		t.holders[cluster] = true
	}
}

func (t *turns) end(cluster types.UID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.holders, cluster)
}

// compareAgents goes by each StatefulSet's template, so that no pod is restarted only to get the same agent again.
func (o *observer) compareAgents(snapshot *lifecycle.Snapshot, found *objects) {
	for _, m := range snapshot.Members {
		if set := found.sets[o.site.SetName(m.Group)]; m.Pod != nil && set != nil {
			next := set.Spec.Template.Labels[v1.LabelAgent]
			m.Pod.AgentOutdated = next == o.Agent.Identity() && m.Pod.Agent != next
		}
	}
}

func (p *pass) delivery() lifecycle.Delivery {
	switch {
	case p.AgentRollouts == 0:
		return lifecycle.HeldBack
	case p.turns.holds(p.uid):
		return lifecycle.Underway
	}
	return lifecycle.Queued
}

// passTurn begins and ends a turn only while the cluster is Ready.
func (p *pass) passTurn(plan *lifecycle.Plan) {
	switch ready := len(plan.Findings) == 0; {
	case p.desired.Paused, ready && !plan.AwaitsAgents:
		p.turns.end(p.uid)
	case ready:
		p.turns.take(p.uid, p.AgentRollouts)
	}
}

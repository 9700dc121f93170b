package member

import (
	"context"
	"encoding/json"

	"github.com/prometheus/client_golang/prometheus"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/gluster/brick"
)

// Collector gives what the agent knows under the names of gluster-prometheus, whose own code runs commands that lock the pool.
func (m *Member) Collector() prometheus.Collector {
	return agent.Samples(func(ctx context.Context, emit agent.Emit) {
		var facts brick.Facts
		text, err := m.Facts(ctx)
		if err != nil || json.Unmarshal(text, &facts) != nil {
			facts.Offline = "unknown"
		}
		labels := []string{"volume", m.store.volume, "host", m.host.Name, "brick_path", facts.Path}
		emit("gluster_brick_up", agent.OneIf(facts.Offline == ""), labels...)
		emit("gluster_peer_count", float64(1+len(facts.Connected)))
		if facts.Offline == "" {
			emit("gluster_brick_capacity_used_bytes", float64(facts.Used), labels...)
			emit("gluster_volume_heal_count", float64(facts.Heals.Pending), labels...)
			emit("gluster_volume_split_brain_heal_count", float64(facts.Heals.SplitBrain), labels...)
		}
	})
}

// Connect becomes Gluster's command line.
func (*Member) Connect(_ context.Context, args []string) error {
	return agent.Become(nil, "gluster", args...)
}

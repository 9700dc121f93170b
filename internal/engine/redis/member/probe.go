package member

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/node"
)

const (
	probeInterval = 2 * time.Second
	// probeFailures in a row outlast any hand-over, which also pauses writes.
	probeFailures = 3
	// emptyWrite changes nothing. For its first line, the server refuses or delays it as it would a write.
	emptyWrite = "#!lua\nreturn 1"
)

// keepProbing has an open primary try a write over the network. The agent's socket knows nothing of bind, maxclients or a pause.
func (m *Member) keepProbing(ctx context.Context) {
	for failures, rest := 0, probeInterval; agent.Pause(ctx, rest); {
		m.mu.Lock()
		run := m.run
		open := m.ready() == nil && !run.info.Replica
		crowded := open && run.info.Crowded
		m.mu.Unlock()
		var why string
		if crowded { // The server hangs up on a new client, often before that has read why.
			why = "it has as many clients as maxclients allows"
		} else if open {
			why = m.probe(ctx)
		}
		if failures, rest = failures+1, steadyInterval; why == "" {
			failures, rest = 0, probeInterval
		}
		if run != nil && (failures == 0 || failures >= probeFailures) {
			m.update(func() { run.turnsAway = why })
		}
	}
}

// probe leaves out the refusals that INFO explains.
func (m *Member) probe(ctx context.Context) (why string) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	client := m.dialServer(m.host.IP)
	defer func() { _ = client.Close() }()
	err := client.Eval(ctx, emptyWrite, nil).Err()
	_, answered := errors.AsType[redis.Error](err)
	switch {

	case err == nil || answered:
		return ""
	case timedOut(err):
		return "writes wait, as after CLIENT PAUSE, which CLIENT UNPAUSE ends"
	}
	return "it takes no new connection: " + channel.RootCause(err).Error()
}

// noteFullness takes in a look. A write counts towards the limit only while it is being read, so at rest a full server is just below that.
// It needs mu.
func (r *run) noteFullness(now *node.Info) {
	refused := now.RefusedForMemory > r.info.RefusedForMemory
	nearLimit := now.MaxMemory > 0 && now.Memory >= now.MaxMemory/10*9
	gainedRoom := now.MaxMemory != r.info.MaxMemory || now.Memory < r.fullAt-now.MaxMemory/50
	takesWrites := !refused && now.Changes > r.info.Changes
	switch {
	case refused && nearLimit:
		r.fullAt = now.Memory
	case gainedRoom || takesWrites:
		r.fullAt = 0
	}
}

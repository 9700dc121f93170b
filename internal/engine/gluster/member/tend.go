package member

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/gluster/brick"
)

const (
	tendInterval = 500 * time.Millisecond
	// reviveAfter leaves glusterd the time to start a daemon by itself.
	reviveAfter = 8 * time.Second
)

// tend keeps the answer to the readiness probe fresh, and brings back daemons that have died, which glusterd does only as it starts.
func (m *Member) tend(ctx context.Context) error {
	completeAt, answeredAt := time.Now(), time.Now()
	for tick := 0; agent.Pause(ctx, tendInterval); tick++ {
		volume, err := m.store.readVolume()
		if err != nil {
			continue
		}
		if err := m.disk.check(volume); err != nil {
			return err
		}
		running := m.kernel.Daemons()
		own := m.brickAmong(running)
		if _, offline := m.lookAtBrick(ctx, volume, running); offline == nil || own == nil {
			answeredAt = time.Now()
		} else if time.Since(answeredAt) > agent.HungAfter {
			slog.Error("the brick has hung; killing it")
			m.kernel.Kill(own.PID)
		}

		m.mu.Lock()
		// glusterd starts no daemon before it has met a peer.
		patient := m.orders.busy || len(m.peers.connected) == 0
		hidden := errors.Is(m.peers.silence, errHidesBrick)
		m.mu.Unlock()
		if missing := m.missingDaemon(volume, running); missing == "" && !hidden || patient {
			completeAt = time.Now()
		} else if time.Since(completeAt) > reviveAfter {
			slog.Warn("restarting glusterd, so that it starts or finds a daemon again", "missing", missing, "brickHidden", hidden)
			m.host.Process.Restart()
			completeAt = time.Now()
		}
		if tick%60 == 0 {
			m.trimLogs()
		}
	}
	return ctx.Err()
}

func (m *Member) missingDaemon(volume *brick.Volume, running Daemons) string {
	switch {
	case !volume.Serves(m.ownBrick()):
	case m.brickAmong(running) == nil:
		return "brick"
	case running.with("--process-name", "glustershd") == nil:
		return "glustershd"
	case volume.Limited() && running.with("--process-name", "quotad") == nil:
		return "quotad"
	}
	return ""
}

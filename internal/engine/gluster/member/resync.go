package member

import (
	"context"
	"log/slog"
	"time"

	"drover.dev/drover/internal/engine/gluster/brick"
)

// resyncAfter is far longer than a command takes to reach all peers.
const resyncAfter = 10 * time.Second

// resync is what the agent has heard of being out of step.
type resync struct {
	newest      brick.Stamp
	since, last time.Time
	// forget makes the next start drop the volume's definition.
	forget bool
}

// hearResync restarts glusterd, since peers compare their definitions only as they connect.
// Of two with the same version neither gives way, so the one that the operator did not choose is dropped.
func (m *Member) hearResync(_ context.Context, newest brick.Stamp) error {
	volume, err := m.store.readVolume()
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if m.resync.newest != newest || now.Sub(m.resync.last) > resyncAfter/2 || m.orders.busy {
		m.resync.newest, m.resync.since = newest, now
	}
	if m.resync.last = now; now.Sub(m.resync.since) >= resyncAfter {
		slog.Warn("glusterd is out of step with its peers; restarting it", "rejected", m.peers.rejected)
		m.resync = resync{forget: volume != nil && volume.Version == newest.Version && volume.Checksum != newest.Checksum}
		m.host.Process.Restart()
	}
	return nil
}

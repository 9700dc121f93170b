package member

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"drover.dev/drover/internal/agent"
)

var errHidesBrick = errors.New("glusterd leads no new client to its brick")

// peerStatus is glusterd's own account.
type peerStatus struct {
	connected, rejected []string
	silence             error
}

// watchPeers asks often while peers are missing, and seldom after that, since each question starts a process.
func (m *Member) watchPeers(ctx context.Context) {
	const eagerly, steadily, timeout = 400 * time.Millisecond, 3 * time.Second, 10 * time.Second

	for waited, interval := time.Duration(0), eagerly; agent.Pause(ctx, eagerly); waited += eagerly {
		m.mu.Lock()
		settings, before := m.settings.Get(), m.peers
		m.mu.Unlock()
		if !m.host.Process.Running() {
			continue
		}
		if waited < interval && before.silence == nil && len(before.connected) == len(m.hosts.Found()) {
			continue
		}
		status := m.askPeers(ctx, timeout)
		if waited, interval = 0, steadily; status.silence == nil {
			m.host.Process.Answered()
			m.host.Process.Recovered()
			if m.hidesBrick() {
				status.silence = errHidesBrick
			}
		} else {
			m.host.Process.Unanswered()
		}
		m.mu.Lock()
		if m.settings.Get() == settings {
			m.peers = status
		}
		m.mu.Unlock()
	}
}

func (m *Member) askPeers(ctx context.Context, timeout time.Duration) (status peerStatus) {
	listed, err := m.gluster(ctx, timeout, "peer", "status")
	if err != nil {
		return peerStatus{silence: fmt.Errorf("glusterd does not answer: %w", err)}
	}
	for _, peer := range listed.Peers {
		switch {
		case !peer.Connected:
		case peer.State == "Peer in Cluster":
			status.connected = append(status.connected, peer.Host)
		case peer.State == "Peer Rejected":
			status.rejected = append(status.rejected, peer.Host)
		}
	}
	return status
}

// watchGrowth undoes an add-brick that failed half way. glusterd then remembers bricks that it has not stored, and refuses them
// for as long as it runs. One that is still going on looks the same, for a few seconds.
func (m *Member) watchGrowth(ctx context.Context) {
	const interval, patience = 5 * time.Second, 4
	for unstored := 0; agent.Pause(ctx, interval); {
		if !m.remembersUnstoredBricks(ctx) {
			unstored = 0
		} else if unstored++; unstored == patience {
			slog.Warn("restarting glusterd, so that it forgets bricks that were never added")
			m.host.Process.Restart()
			unstored = 0
		}
	}
}

func (m *Member) remembersUnstoredBricks(ctx context.Context) bool {
	settings := m.settings.Get()
	stored, _ := m.store.readVolume()
	if stored == nil || settings == nil || settings.Members <= len(stored.Bricks) {
		return false
	}
	remembered, err := m.gluster(ctx, 10*time.Second, "volume", "info", m.store.volume)
	return err == nil && remembered.Bricks > len(stored.Bricks)
}

package member

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/engine/gluster/hosts"
	"drover.dev/drover/internal/vfs"
)

// With no tcp-user-timeout, a peer that has moved to another IP stays Connected for minutes, and every command hangs.
// With no ping-timeout, so does one whose link carries no more answers although TCP holds.
const managementConfig = `volume management
    type mgmt/glusterd
    option working-directory %s
    option transport-type socket
    option transport.socket.listen-port %d
    option transport.socket.keepalive-time 4
    option transport.socket.keepalive-interval 2
    option transport.socket.read-fail-log off
    option transport.tcp-user-timeout 10
    option ping-timeout 30
    option event-threads 1
    option lock-timer 60
    option base-port %d
    option max-port %d
end-volume
`

// peerWait spares a starting glusterd the three seconds until it dials its peers again.
const peerWait = 2 * time.Second

var errStarting = errors.New("glusterd is starting")

// Command waits for the settings, and prepares glusterd's store.
func (m *Member) Command(ctx context.Context) (none agent.Command, err error) {
	if err := m.settings.Await(ctx); err != nil {
		return none, err
	}
	m.mu.Lock()
	settings, forget := *m.settings.Get(), m.resync.forget
	m.resync = resync{}
	m.mu.Unlock()

	if settings.TLS && m.secure.Load() == nil {
		m.stopDaemons() // They look for a certificate only as they start.
		secure, err := hosts.Identify(m.host)
		if err != nil {
			return none, err
		}
		m.secure.Store(secure)
	}
	var peers []string
	for ordinal := range settings.Members {
		if name := m.hosts.Name(ordinal); name != m.host.Name {
			peers = append(peers, name)
		}
	}
	m.hosts.Follow(ctx, settings.Members)
	for start := time.Now(); len(m.hosts.Found()) < len(peers) && time.Since(start) < peerWait && agent.Pause(ctx, peerWait/40); {
	}
	config := filepath.Join(m.host.RunDir, "glusterd.vol")
	err = errors.Join(
		m.store.enrol(m.host.ClusterID, m.host.Name, peers, settings.OpVersion),
		vfs.WriteFile(config, fmt.Appendf(nil, managementConfig, m.store.root, brick.ManagementPort, brick.FirstBrickPort, brick.LastBrickPort)),
	)
	err = errors.Join(err, m.handOverBrick())
	if forget {
		err = errors.Join(err, m.store.forgetVolume())
	}
	m.host.Process.Answered()
	return agent.Command{Path: "glusterd", Args: []string{"--no-daemon", "--volfile", config, "--log-level", "WARNING"}}, err
}

// handOverBrick prepares for a new glusterd, which takes a running brick for started, and tells clients the port that it has stored.
// That is 0 in a definition that came from its peers. A brick that the volume does not list was left by a failed order.
func (m *Member) handOverBrick() error {
	volume, _ := m.store.readVolume()
	switch own := m.brickAmong(m.kernel.Daemons()); {
	case own == nil || volume == nil:
	case listedPath(volume, m.host.Name) != m.disk.path():
		m.kernel.Kill(own.PID)
	default:
		return m.store.notePort(m.ownBrick(), own.port())
	}
	return nil
}

// Exited forgets what glusterd said of its peers.
func (m *Member) Exited(agent.Exit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.peers = peerStatus{silence: agent.ErrNotRunning}
}

// Complaint picks glusterd's last error.
func (*Member) Complaint(output string) string { return brick.LastError(output) }

package member

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/engine/gluster/hosts"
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
func (m *Member) Command(ctx context.Context) (*exec.Cmd, error) {
	select {
	case <-m.configured:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	m.mu.Lock()
	settings, forget := *m.settings, m.resync.forget
	m.resync = resync{}
	m.mu.Unlock()

	if settings.TLS && m.secure.Load() == nil {
		stopDaemons() // They look for a certificate only as they start.
		secure, err := hosts.Identify(m.host)
		if err != nil {
			return nil, err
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
	err := errors.Join(
		m.store.enrol(m.host.ClusterID, m.host.Name, peers, settings.OpVersion),
		os.WriteFile(config, fmt.Appendf(nil, managementConfig, m.store.root, brick.ManagementPort, brick.FirstBrickPort, brick.LastBrickPort), 0o600),
	)
	err = errors.Join(err, m.handOverBrick())
	if forget {
		err = errors.Join(err, m.store.forgetVolume())
	}
	return exec.Command("glusterd", "--no-daemon", "--volfile", config, "--log-level", "WARNING"), err
}

// handOverBrick prepares for a new glusterd, which takes a running brick for started, and tells clients the port that it has stored.
// That is 0 in a definition that came from its peers. A brick that the volume does not list was left by a failed order.
func (m *Member) handOverBrick() error {
	volume, _ := m.store.readVolume()
	switch own := m.brickAmong(listDaemons()); {
	case own == nil || volume == nil:
	case listedPath(volume, m.host.Name) != m.disk.path():
		_ = syscall.Kill(own.pid, syscall.SIGKILL)
	default:
		return m.store.notePort(m.ownBrick(), own.port())
	}
	return nil
}

// dropGeoReplication takes a feature that Drover does not use out of this container.
// glusterd sets it up at every start by running Python some thirty times, which takes far longer than all the rest.
func dropGeoReplication() {
	for _, pattern := range []string{"/usr/lib*/glusterfs/gsyncd", "/usr/lib/*/glusterfs/gsyncd"} {
		found, _ := filepath.Glob(pattern)
		for _, program := range found {
			_ = os.Remove(program)
		}
	}
}

// standInForFuse gives glusterd a /dev/fuse to open, without which it refuses replace-brick. The mount that it then
// tries fails, to no harm: a mounter has done that part. The real device would take a privileged pod.
func standInForFuse() error {
	if err := os.Symlink(os.DevNull, "/dev/fuse"); !errors.Is(err, os.ErrExist) {
		return err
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

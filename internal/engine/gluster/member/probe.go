package member

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/vfs"
)

func (m *Member) ownBrick() brick.Brick { return brick.Brick{Host: m.host.Name, Path: m.disk.path()} }

// brickAmong returns the process that serves the member's brick, or nil.
func (m *Member) brickAmong(running Daemons) *Daemon {
	return running.with("--brick-name", m.disk.path())
}

// lookAtBrick returns the brick's port, or why it does not serve.
func (m *Member) lookAtBrick(ctx context.Context, volume *brick.Volume, running Daemons) (port int, offline error) {
	switch own := m.brickAmong(running); {
	case !volume.Serves(m.ownBrick()):
		offline = errors.New("the volume is not started with its brick")
	case own == nil:
		offline = errors.New("its brick is not running")
	case !hasRoot(m.disk.path()):
		offline = errors.New("its brick's folder is empty")
	default:
		port = own.port()
		offline = m.ping(port)
	}
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.offline = offline; offline != nil {
		m.onlineSince = time.Time{}
	} else if m.onlineSince.IsZero() {
		m.onlineSince = time.Now()
	}
	return port, offline
}

// hidesBrick reports whether the brick serves the clients that it has, while glusterd leads no new one to it.
func (m *Member) hidesBrick() bool {
	own := m.brickAmong(m.kernel.Daemons())
	if own == nil || m.Ready() != nil {
		return false
	}
	port, err := m.advertisedPort(m.disk.path())
	return err == nil && port != own.port()
}

// watchPort asks glusterd for the brick as a new client does. It bears with a restart of glusterd, and so do clients.
func (m *Member) watchPort(ctx context.Context) {
	const reportAfter = 3 * time.Second
	for foundAt := time.Now(); agent.Pause(ctx, time.Second); {
		if m.Ready() != nil {
			foundAt = time.Now()
		} else if port, err := m.advertisedPort(m.disk.path()); err == nil && port != 0 {
			foundAt = time.Now()
		}
		m.unfindable.Store(time.Since(foundAt) > reportAfter)
	}
}

// clientsOn lists who is connected to the port, less the members' own daemons.
func (m *Member) clientsOn(port int) (clients []string) {
	table, _ := vfs.ReadFile(m.host.Root + "/proc/net/tcp")
	members := append(m.hosts.Found(), brick.Location{IP: m.host.IP}, brick.Location{IP: "127.0.0.1"})
	return slices.DeleteFunc(connectedTo(string(table), port), func(ip string) bool {
		return slices.ContainsFunc(members, func(member brick.Location) bool { return member.IP == ip })
	})
}

func connectedTo(table string, port int) (ips []string) {
	const established = "01"
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[3] != established || !strings.HasSuffix(fields[1], fmt.Sprintf(":%04X", port)) {
			continue
		}
		if word, err := hex.DecodeString(strings.Split(fields[2], ":")[0]); err == nil && len(word) == 4 {
			ips = append(ips, netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, binary.BigEndian.Uint32(word)))).String())
		}
	}
	slices.Sort(ips)
	return slices.Compact(ips)
}

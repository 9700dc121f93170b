package member

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/gluster/brick"
)

const (
	tendInterval = 500 * time.Millisecond
	// pingTimeout is shorter than the operator's own deadline, so that it learns the cause of a silence.
	pingTimeout = 900 * time.Millisecond
	// reviveAfter leaves glusterd the time to start a daemon by itself.
	reviveAfter = 8 * time.Second
)

var errNoBrick = errors.New("its brick is not running")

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
		running := listDaemons()
		own := running.with("--brick-name", m.disk.path())
		if _, offline := m.lookAtBrick(ctx, volume, running); offline == nil || own == nil {
			answeredAt = time.Now()
		} else if time.Since(answeredAt) > agent.HungAfter {
			slog.Error("the brick has hung; killing it")
			_ = syscall.Kill(own.pid, syscall.SIGKILL)
		}

		m.mu.Lock()
		// glusterd starts no daemon before it has met a peer.
		patient := m.orders.busy || len(m.peers.connected) == 0
		m.mu.Unlock()
		if missing := m.missingDaemon(volume, running); missing == "" || patient {
			completeAt = time.Now()
		} else if time.Since(completeAt) > reviveAfter {
			slog.Warn("restarting glusterd, so that it starts a daemon again", "daemon", missing)
			m.host.Process.Restart()
			completeAt = time.Now()
		}
		if tick%60 == 0 {
			trimLogs()
		}
	}
	return ctx.Err()
}

func (m *Member) missingDaemon(volume *brick.Volume, running daemons) string {
	switch {
	case !volume.Serves(brick.Brick{Host: m.host.Name, Path: m.disk.path()}):
	case running.with("--brick-name", m.disk.path()) == nil:
		return "brick"
	case running.with("--process-name", "glustershd") == nil:
		return "glustershd"
	case volume.Options[brick.QuotaOption] == "on" && running.with("--process-name", "quotad") == nil:
		return "quotad"
	}
	return ""
}

// lookAtBrick returns the brick's port, or why it does not serve.
func (m *Member) lookAtBrick(ctx context.Context, volume *brick.Volume, running daemons) (port int, offline error) {
	switch own := running.with("--brick-name", m.disk.path()); {
	case !volume.Serves(brick.Brick{Host: m.host.Name, Path: m.disk.path()}):
		offline = errors.New("the volume is not started with its brick")
	case own == nil:
		offline = errNoBrick
	case !hasRoot(m.disk.path()):
		offline = errors.New("its brick's folder is empty")
	default:
		port, _ = strconv.Atoi(own.flag("--brick-port"))
		offline = ping(port)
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

// ping calls the procedure by which clients tell that a brick is alive. The kernel would accept a connection for one that hangs.
func ping(port int) error {
	const lastFragment, rpcVersion, dumpProgram, dumpVersion, pingProcedure = 1 << 31, 2, 123451501, 1, 2
	conn, err := net.DialTimeout("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)), pingTimeout)
	if err == nil {
		defer func() { _ = conn.Close() }()
		_ = conn.SetDeadline(time.Now().Add(pingTimeout))
		call := [11]uint32{lastFragment | 40, 1, 0, rpcVersion, dumpProgram, dumpVersion, pingProcedure}
		if err = binary.Write(conn, binary.BigEndian, call); err == nil {
			var length uint32
			if err = binary.Read(conn, binary.BigEndian, &length); err == nil {
				_, err = io.CopyN(io.Discard, conn, int64(length&^lastFragment))
			}
		}
	}
	if err != nil {
		return fmt.Errorf("its brick does not answer: %w", channel.RootCause(err))
	}
	return nil
}

// clientsOn lists who is connected to the port, less the members' own daemons.
func (m *Member) clientsOn(port int) (clients []string) {
	table, _ := os.ReadFile("/proc/net/tcp")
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

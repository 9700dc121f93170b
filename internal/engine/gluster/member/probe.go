package member

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/gluster/brick"
)

// pingTimeout is shorter than the operator's own deadline, so that it learns the cause of a silence.
const pingTimeout = 900 * time.Millisecond

func (m *Member) ownBrick() brick.Brick { return brick.Brick{Host: m.host.Name, Path: m.disk.path()} }

// brickAmong returns the process that serves the member's brick, or nil.
func (m *Member) brickAmong(running daemons) *daemon {
	return running.with("--brick-name", m.disk.path())
}

// lookAtBrick returns the brick's port, or why it does not serve.
func (m *Member) lookAtBrick(ctx context.Context, volume *brick.Volume, running daemons) (port int, offline error) {
	switch own := m.brickAmong(running); {
	case !volume.Serves(m.ownBrick()):
		offline = errors.New("the volume is not started with its brick")
	case own == nil:
		offline = errors.New("its brick is not running")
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

//go:build linux

package mounter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/gluster/brick"
)

// reconnectPace leaves the client time to act. It dials every 3 s.
const reconnectPace = 15 * time.Second

// reconnect ends the client's connections to glusterd, and none to a brick. It then dials again and fetches the volume's definition.
// By itself it repeats no fetch that it has missed, and it can take an open connection for closed and never dial again.
func (m *mount) reconnect(context.Context, protocol.Nothing) error {
	m.reconnecting.Lock()
	defer m.reconnecting.Unlock()
	if !m.live.Load() || time.Since(m.reconnectedAt) < reconnectPace {
		return nil
	}
	if err := hangUp(m.process.PID(), brick.ManagementPort); err != nil {
		return err
	}
	m.reconnectedAt = time.Now()
	return nil
}

// hangUp ends the connections that another process has to a port.
func hangUp(pid, port int) error {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	defer func() { _ = unix.Close(process) }()
	files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	for _, file := range files {
		number, _ := strconv.Atoi(file.Name()) // All names here are numbers.
		borrowed, err := unix.PidfdGetfd(process, number, 0)
		if errors.Is(err, unix.EBADF) {
			continue // It has been closed meanwhile.
		} else if err != nil {
			return os.NewSyscallError("pidfd_getfd", err)
		}
		peer, _ := unix.Getpeername(borrowed) // Most files are no sockets.
		if address, isIP := peer.(*unix.SockaddrInet4); isIP && address.Port == port {
			_ = unix.Shutdown(borrowed, unix.SHUT_RDWR) // It fails only if the connection has ended already.
		}
		_ = unix.Close(borrowed)
	}
	return err
}

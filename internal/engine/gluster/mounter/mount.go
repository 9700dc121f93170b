//go:build linux

package mounter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/engine/gluster/hosts"
)

const pollInterval = 20 * time.Millisecond

// mount is one FUSE client of the whole volume.
type mount struct {
	point, volume string
	// flags are added to the client's command.
	flags    []string
	hosts    *hosts.File
	process  *agent.Process
	identify func() error
	// secure means that the present client uses TLS.
	secure atomic.Bool

	// volumeID is the one that the present client was started for.
	volumeID atomic.Pointer[string]
	// live means that the present client has answered once. From then on it reconnects by itself.
	live   atomic.Bool
	starts int
	// askedAt is when the call that is still unanswered was made, or nil.
	askedAt atomic.Pointer[time.Time]

	reconnecting  sync.Mutex
	reconnectedAt time.Time
}

// keep mounts again whenever the client ends, and unmounts when ctx does.
func (m *mount) keep(ctx context.Context) {
	go m.watch(ctx)
	m.process.Keep(m)(ctx)
	m.detach()
}

// Command waits for a member that has the volume. Each start asks another first, in case one cannot serve it.
func (m *mount) Command(ctx context.Context) (none agent.Command, err error) {
	m.detach()
	if err := os.MkdirAll(m.point, 0o700); err != nil {
		return none, err
	}
	for m.agreedID() == "" {
		if !agent.Pause(ctx, 5*pollInterval) {
			return none, ctx.Err()
		}
	}
	if m.lacksTLS() {
		if err := m.identify(); err != nil {
			return none, err
		}
		m.secure.Store(true)
	}
	m.volumeID.Store(new(m.agreedID()))
	args := append([]string{"--no-daemon", "--log-file=/dev/stdout", "--log-level=WARNING", "--volfile-id=" + m.volume}, m.flags...)
	for i := range brick.Copies {
		args = append(args, "--volfile-server="+m.hosts.Name((m.starts+i)%brick.Copies))
	}
	m.starts++
	return agent.Command{Path: "glusterfs", Args: append(args, m.point)}, nil
}

// Exited leaves no dead mount behind.
func (m *mount) Exited(agent.Exit) {
	m.live.Store(false)
	m.detach()
}

// Complaint picks the client's last error.
func (*mount) Complaint(output string) string { return brick.LastError(output) }

func (m *mount) detach() {
	for syscall.Unmount(m.point, syscall.MNT_DETACH) == nil {
	}
}

// agreedID is empty unless all members that have a volume have the same.
func (m *mount) agreedID() (id string) {
	for _, member := range m.hosts.Found() {
		if id != "" && member.VolumeID != "" && member.VolumeID != id {
			return ""
		}
		id = max(id, member.VolumeID)
	}
	return id
}

func (m *mount) lacksTLS() bool {
	return !m.secure.Load() && slices.ContainsFunc(m.hosts.Found(), func(member brick.Location) bool { return member.TLS })
}

// watch notices when the mount works, since the client says nothing, and when the pool has been made anew or has turned on TLS.
func (m *mount) watch(ctx context.Context) {
	for interval := pollInterval; agent.Pause(ctx, interval); {
		if m.process.Running() && m.lacksTLS() {
			m.process.Restart()
		}
		if interval = pollInterval; !m.live.Load() {
			// It is asked again, since the client may have ended just before live was set.
			if m.process.Running() && answers(m.point) && !m.live.Swap(true) && !answers(m.point) {
				m.live.Store(false)
			}
			continue
		}
		interval = time.Second
		m.process.Recovered()
		if id := m.agreedID(); id != "" && id != *m.volumeID.Load() {
			m.process.Restart()
		}
	}
}

// keepAsking calls on every brick. A client gives up on a dark one only after a call has waited, so it also starts that wait early.
func (m *mount) keepAsking(ctx context.Context) {
	for agent.Pause(ctx, time.Second) {
		m.askedAt.Store(new(time.Now()))
		answers(m.point)
		m.askedAt.Store(nil)
	}
}

func (m *mount) waits(context.Context, protocol.Nothing) (bool, error) {
	const noticeable = 2 * time.Second
	askedAt := m.askedAt.Load()
	return askedAt != nil && time.Since(*askedAt) > noticeable, nil
}

func answers(point string) bool {
	const fuseMagic = 0x65735546
	var stat syscall.Statfs_t
	return syscall.Statfs(point, &stat) == nil && stat.Type == fuseMagic
}

// ready returns why the mount cannot be used, or nil.
func (m *mount) ready() error {
	switch cause := m.process.LastExit(); {
	case m.live.Load():
		return nil
	case cause != "":
		return fmt.Errorf("the volume is not mounted: the client ended with %s", cause)
	}
	return errors.New("the volume is not mounted yet")
}

func (m *mount) await(ctx context.Context) error {
	for m.ready() != nil && agent.Pause(ctx, pollInterval) {
	}
	return m.ready()
}

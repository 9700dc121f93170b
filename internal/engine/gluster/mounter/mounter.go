//go:build linux

// Package mounter is the agent of the pods that keep a pool mounted on every node.
// They are apart from the CSI plugin, so that a restart of that ends no mount.
package mounter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/engine/gluster/hosts"
	"drover.dev/drover/internal/engine/gluster/share"
)

// Bricks let a client do these things by the process ID that it gives, as they do for glusterd's own mounts.
const (
	setsLimits  = "--client-pid=-5"
	marksBricks = "--client-pid=-12"
	// mountTimeout is how long a call waits for a mount that is made for it.
	mountTimeout = 15 * time.Second
)

// Mounter keeps one pool mounted on one node.
type Mounter struct {
	host  agent.Host
	hosts *hosts.File
	// shared is the mount that pods' directories are bound from. admin is made only in the mounter that the operator uses.
	shared, admin *mount
	wantAdmin     func()
	adminWanted   chan struct{}
	directories   directories
	marking       sync.Mutex
	// identify makes all later clients use TLS.
	identify func() error
}

// New returns the Mounter of host.
func New(host agent.Host) (agent.Member, error) {

	file, err := hosts.Open(os.Getenv(share.EnvPool)+"-gluster-", host)
	m := &Mounter{host: host, hosts: file, adminWanted: make(chan struct{})}
	m.identify = sync.OnceValue(func() error {
		_, err := hosts.Identify(host)
		return err
	})
	m.shared = m.newMount(filepath.Join(share.MounterDir, share.MountPoint), "--fuse-mountopts=nosuid,nodev")
	m.admin = m.newMount(filepath.Join(host.RunDir, "admin"), setsLimits, "--fuse-mountopts=nosuid,nodev", "--attribute-timeout=0", "--entry-timeout=0")
	m.wantAdmin = sync.OnceFunc(func() { close(m.adminWanted) })
	m.directories.root = filepath.Join(m.admin.point, share.ClaimsDir)
	return m, err
}

func (m *Mounter) newMount(point string, flags ...string) *mount {
	return &mount{point: point, volume: brick.VolumeName(m.host.ClusterID), flags: flags, hosts: m.hosts, identify: m.identify, process: agent.NewProcess(m.host)}
}

// HasData is false, since a mounter keeps nothing.
func (*Mounter) HasData() bool { return false }

// Ready returns why the pool is not mounted, or nil.
func (m *Mounter) Ready() error { return m.shared.ready() }

// Facts has nothing to add to what the probe says.
func (*Mounter) Facts(context.Context) (json.RawMessage, error) { return nil, nil }

// Run keeps the pool mounted until ctx ends.
func (m *Mounter) Run(ctx context.Context) error {
	// The mounter of a deleted pool of the same name may still be on its way out, and would unmount ours.
	folder, err := os.Open(share.MounterDir)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	for syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		if !agent.Pause(ctx, time.Second) {
			return nil
		}
	}
	m.hosts.Follow(ctx, brick.Copies)
	go m.shared.keepAsking(ctx)
	var work sync.WaitGroup
	work.Go(func() { m.shared.keep(ctx) })
	select {
	case <-m.adminWanted:
		m.admin.keep(ctx)
	case <-ctx.Done():
	}
	work.Wait()
	return nil
}

// Register adds the verbs of a mounter.
func (m *Mounter) Register(server *channel.Server) {
	channel.Handle(server, share.Create, mounted(m, m.directories.create))
	channel.Handle(server, share.Raise, mounted(m, m.directories.raise))
	channel.Handle(server, share.Remove, mounted(m, m.directories.remove))
	channel.Handle(server, share.List, mounted(m, m.directories.list))
	channel.Handle(server, share.Restore, m.restore)
	channel.HandleAction(server, brick.Mark, m.mark)
	channel.Handle(server, brick.Waits, m.shared.waits)
	channel.HandleAction(server, brick.Reconnect, m.shared.reconnect)
}

// mounted does work once the admin mount is there. Before that, it would be done on the pod's own disk.
func mounted[Request, Reply any](m *Mounter, work func(Request) (Reply, error)) func(context.Context, Request) (Reply, error) {
	return func(ctx context.Context, request Request) (none Reply, err error) {
		ctx, cancel := context.WithTimeout(ctx, mountTimeout)
		defer cancel()
		m.wantAdmin()
		if err := m.admin.await(ctx); err != nil {
			return none, channel.NotDone("%w", err)
		}
		client := m.admin.volumeID.Load() // Each start of a client stores a pointer of its own.
		reply, err := work(request)
		if err == nil && (client != m.admin.volumeID.Load() || !answers(m.admin.point)) {
			return none, errors.New("the mount ended meanwhile")
		}
		return reply, err
	}
}

// mark does what glusterd would before it replaces a brick, had it the right to mount.
func (m *Mounter) mark(ctx context.Context, marking brick.Marking) error {
	m.marking.Lock()
	defer m.marking.Unlock()
	ctx, cancel := context.WithTimeout(ctx, mountTimeout)
	var kept sync.WaitGroup
	defer func() { cancel(); kept.Wait() }()
	marker := m.newMount(filepath.Join(m.host.RunDir, "marker"), marksBricks, "--xlator-option=*replicate*.quorum-type=none")
	kept.Go(func() { marker.keep(ctx) })
	if err := marker.await(ctx); err != nil {
		return err
	}
	return syscall.Setxattr(marker.point, "trusted.replace-brick", fmt.Appendf(nil, "%s-client-%d", marker.volume, marking.Index), 0)
}

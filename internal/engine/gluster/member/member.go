// Package member is Gluster's half of the agent.
//
// It runs glusterd, which starts the brick and the daemons for healing and size limits, and those outlive it. glusterd mends
// almost nothing while it runs, so the cure for most trouble here is to restart it, which clients do not notice.
// State is read from glusterd's store and from the brick, since its commands lock the whole pool.
package member

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/engine/gluster/hosts"
	"drover.dev/drover/internal/vfs"
)

// Member runs one glusterd, which in turn runs the brick and the daemons for healing and size limits.
type Member struct {
	host    agent.Host
	kernel  Kernel
	version string
	store   store
	disk    *disk
	hosts   *hosts.File
	// secure is nil for a pool with no TLS.
	secure atomic.Pointer[tls.Config]

	anchored     atomic.Bool
	unanchored   atomic.Pointer[string]
	writesWait   atomic.Bool
	quotadHeldUp atomic.Bool
	unfindable   atomic.Bool

	// mu guards what follows, and is never held while waiting for a server.
	mu       sync.Mutex
	settings agent.Kept[brick.Settings]
	peers    peerStatus
	offline  error
	// onlineSince is when the brick was first seen to serve without a break.
	onlineSince time.Time
	splitBrain  int
	orders      orders
	resync      resync
}

var versionNumber = regexp.MustCompile(`\d+\.\d+`)

// New returns the Member of host.
func New(host agent.Host) (agent.Member, error) { return On(linux{}, host) }

// On is New for another Kernel.
func On(kernel Kernel, host agent.Host) (agent.Member, error) {
	banner, err := host.RunTool(context.Background(), agent.Command{Path: "glusterd", Args: []string{"--version"}})
	if err != nil {
		return nil, fmt.Errorf("the image has no glusterd that runs: %w", err)
	}
	m := &Member{
		host: host, kernel: kernel, version: versionNumber.FindString(banner), disk: newDisk(host), offline: agent.ErrNotRunning, peers: peerStatus{silence: agent.ErrNotRunning},
		store: store{root: filepath.Join(host.DataDir, "glusterd"), volume: brick.VolumeName(host.ClusterID)},
	}
	m.hosts, err = hosts.Open(host.NamePrefix(), host)
	return m, errors.Join(err, m.settings.Open(host, "settings"))
}

// HasData reports whether the volume holds a brick or glusterd's store.
func (m *Member) HasData() bool { return vfs.Exists(m.disk.bricks) || vfs.Exists(m.store.root) }

// Run keeps the servers running until ctx ends, or until the brick is found gone and only a new start can mend that.
func (m *Member) Run(ctx context.Context) error {
	volume, _ := m.store.readVolume() // Facts tell of a definition that cannot be read.
	if err := errors.Join(m.disk.open(volume), m.kernel.PrepareContainer()); err != nil {
		return err
	}

	ctx, stop := context.WithCancelCause(ctx)
	tend := func(ctx context.Context) { stop(m.tend(ctx)) }
	agent.RunLoops(ctx, m.host.Process.Keep(m), m.watchPeers, m.watchPort, m.watchQuotad, m.watchSplitBrain, m.watchGrowth, m.keepAnchors, tend)
	m.stopDaemons()
	if cause := context.Cause(ctx); errors.Is(cause, errBrickGone) {
		return cause
	}
	return nil
}

// Register adds the verbs of a Gluster agent.
func (m *Member) Register(server *channel.Server) {
	channel.HandleAction(server, brick.Configure, m.configure)
	channel.HandleAction(server, brick.Administer, m.administer)
	channel.HandleAction(server, brick.Resync, m.hearResync)
	channel.HandleAction(server, brick.Filled, m.disk.filled)
	channel.Handle(server, brick.Locate, m.locate)
}

// Ready returns why the brick is not serving, or nil.
func (m *Member) Ready() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.offline
}

// Facts looks at the brick now and reports all that is known.
func (m *Member) Facts(ctx context.Context) (json.RawMessage, error) {
	m.mu.Lock()
	// An order that ends while the store is read must still count as under way.
	facts := brick.Facts{Version: m.version, Busy: m.orders.busy, Failed: m.orders.failed, Running: m.host.Process.Running(), Anchored: m.anchored.Load()}
	m.mu.Unlock()
	var err error
	if facts.Path = m.disk.path(); facts.Path == "" {
		return nil, errors.New("the agent is starting")
	}
	if facts.Volume, err = m.store.readVolume(); err != nil {
		return nil, err
	}
	if facts.Filling, err = m.disk.filling(facts.Volume); err != nil {
		return nil, err
	}
	if why := m.unanchored.Load(); why != nil {
		facts.Unanchored = *why
	}
	facts.HasFiles, facts.OpVersion, facts.Rebalance = m.disk.hasFiles(facts.Volume), m.store.opVersion(), m.store.rebalance()
	if port, offline := m.lookAtBrick(ctx, facts.Volume, m.kernel.Daemons()); offline != nil {
		facts.Offline = offline.Error()
	} else {
		facts.Clients, facts.Used = m.clientsOn(port), m.usedBytes()
		facts.WritesWait, facts.QuotadHeldUp, facts.Unfindable = m.writesWait.Load(), m.quotadHeldUp.Load(), m.unfindable.Load()
		if facts.Heals, err = m.heals(facts.Volume); err != nil {
			facts.Offline = "its pending heals cannot be read: " + err.Error()
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	facts.Settings, facts.Connected, facts.Rejected = m.settings.Get(), m.peers.connected, m.peers.rejected
	if m.peers.silence != nil {
		facts.Silence = m.peers.silence.Error()
	}
	if facts.Offline == "" && !m.onlineSince.IsZero() {
		facts.Uptime, facts.Heals.SplitBrain = time.Since(m.onlineSince), min(m.splitBrain, facts.Heals.Pending)
	}
	return json.Marshal(facts)
}

// configure restarts glusterd, which reads its peers only as it starts. The brick goes on serving.
func (m *Member) configure(_ context.Context, settings brick.Settings) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.settings.Get().Fulfil(settings):
		return nil
	case m.orders.busy:
		return channel.NotDone("the volume is being changed")
	}
	before := m.settings.Get()
	settings.TLS = settings.TLS || before != nil && before.TLS
	if err := m.settings.Set(settings); err != nil {
		return err
	}
	if before != nil {
		m.host.Process.Restart()
	}
	m.peers = peerStatus{silence: errStarting}
	return nil
}

func (m *Member) locate(ctx context.Context, known brick.Location) (brick.Location, error) {
	for waited := time.Duration(0); ; waited += hosts.Hold / 8 {
		now := brick.Location{Member: m.host.Name, IP: m.host.IP, VolumeID: m.disk.volumeID()}
		if settings := m.settings.Get(); settings != nil {
			now.Members, now.TLS = settings.Members, settings.TLS
		}
		if now != known || waited >= hosts.Hold || !agent.Pause(ctx, hosts.Hold/8) {
			return now, nil
		}
	}
}

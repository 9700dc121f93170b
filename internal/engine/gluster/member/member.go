// Package member is Gluster's half of the agent.
package member

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/engine/gluster/hosts"
)

// Member runs one glusterd, which in turn runs the brick and the daemons for healing and size limits.
type Member struct {
	host    agent.Host
	version string
	store   store
	disk    *disk
	hosts   *hosts.File
	// secure is nil for a pool with no TLS.
	secure     atomic.Pointer[tls.Config]
	storedOn   agent.Note[brick.Settings]
	anchored   atomic.Bool
	unanchored atomic.Pointer[string]
	writesWait atomic.Bool

	// mu guards what follows, and is never held while waiting for a server.
	mu         sync.Mutex
	settings   *brick.Settings
	configured chan struct{}
	peers      peerStatus
	offline    error
	// onlineSince is when the brick was first seen to serve without a break.
	onlineSince time.Time
	splitBrain  int
	orders      orders
	resync      resync
}

var versionNumber = regexp.MustCompile(`\d+\.\d+`)

// New returns the Member of host.
func New(host agent.Host) (agent.Member, error) {
	banner, err := exec.Command("glusterd", "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("the image has no glusterd that runs: %w", err)
	}
	m := &Member{
		host: host, version: string(versionNumber.Find(banner)), disk: newDisk(host), offline: agent.ErrNotRunning, peers: peerStatus{silence: agent.ErrNotRunning},
		store:    store{root: filepath.Join(host.DataDir, "glusterd"), volume: brick.VolumeName(host.ClusterID)},
		storedOn: agent.NoteOn[brick.Settings](host, "settings"), configured: make(chan struct{}),
	}
	if m.settings, err = m.storedOn.Read(); err != nil {
		return nil, err
	}
	if m.settings != nil {
		close(m.configured)
	}

	m.hosts, err = hosts.Open("/etc/hosts", host.Name[:strings.LastIndexByte(host.Name, '-')+1], host)
	return m, err
}

// HasData reports whether the volume holds a brick or glusterd's store.
func (m *Member) HasData() bool { return exists(m.disk.bricks) || exists(m.store.root) }

// Run keeps the servers running until ctx ends, or until the brick is found gone and only a new start can mend that.
func (m *Member) Run(ctx context.Context) error {
	volume, _ := m.store.readVolume() // Facts tell of a definition that cannot be read.
	if err := errors.Join(m.disk.open(volume), prepareLogs(), standInForFuse()); err != nil {
		return err
	}
	dropGeoReplication()
	ctx, stop := context.WithCancelCause(ctx)
	var work sync.WaitGroup
	work.Go(func() { m.host.Process.Keep(ctx, m) })
	work.Go(func() { m.watchPeers(ctx) })
	work.Go(func() { m.watchQuotad(ctx) })
	work.Go(func() { m.watchSplitBrain(ctx) })
	work.Go(func() { m.watchGrowth(ctx) })
	work.Go(func() { m.keepAnchors(ctx) })
	work.Go(func() { stop(m.tend(ctx)) })
	work.Wait()
	stopDaemons()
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
	if port, offline := m.lookAtBrick(ctx, facts.Volume, listDaemons()); offline != nil {
		facts.Offline = offline.Error()
	} else {
		facts.Clients, facts.Used = m.clientsOn(port), usedBytes(facts.Path, m.store.quotaVersion())
		facts.WritesWait = m.writesWait.Load()
		if facts.Heals, err = m.heals(facts.Volume); err != nil {
			facts.Offline = "its pending heals cannot be read: " + err.Error()
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	facts.Settings, facts.Connected, facts.Rejected = m.settings, m.peers.connected, m.peers.rejected
	if m.peers.silence != nil {
		facts.Silence = m.peers.silence.Error()
	}
	if facts.Offline == "" && !m.onlineSince.IsZero() {
		facts.Uptime, facts.Heals.SplitBrain = time.Since(m.onlineSince), min(m.splitBrain, facts.Heals.Pending)
	}
	return json.Marshal(facts)
}

// currentSettings is nil until the operator has sent any.
func (m *Member) currentSettings() *brick.Settings {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.settings
}

// configure restarts glusterd, which reads its peers only as it starts. The brick goes on serving.
func (m *Member) configure(_ context.Context, settings brick.Settings) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.settings.Fulfil(settings):
		return nil
	case m.orders.busy:
		return channel.NotDone("the volume is being changed")
	}
	settings.TLS = settings.TLS || m.settings != nil && m.settings.TLS
	if err := m.storedOn.Write(settings); err != nil {
		return err
	}
	if m.settings == nil {
		close(m.configured)
	} else {
		m.host.Process.Restart()
	}
	m.settings, m.peers = &settings, peerStatus{silence: errStarting}
	return nil
}

func (m *Member) locate(ctx context.Context, known brick.Location) (brick.Location, error) {
	for waited := time.Duration(0); ; waited += hosts.Hold / 8 {
		now := brick.Location{Member: m.host.Name, IP: m.host.IP, VolumeID: m.disk.volumeID()}
		if settings := m.currentSettings(); settings != nil {
			now.Members, now.TLS = settings.Members, settings.TLS
		}
		if now != known || waited >= hosts.Hold || !agent.Pause(ctx, hosts.Hold/8) {
			return now, nil
		}
	}
}

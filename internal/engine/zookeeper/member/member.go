// Package member is ZooKeeper's half of the agent.
//
// The servers elect their own leader, so the agent decides only what a server starts from: which membership, and whether it may vote with no data.
// peer.NextStart has that rule. The agent also reads the server's files, because a server with no quorum says nothing about its data,
// and keeps the file in which Java looks up its peers.
package member

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/follow"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/tlsstage"
)

// Member runs one server.
type Member struct {
	host agent.Host
	id   peer.ID

	disk      disk
	directory *directory
	journal   journal
	follower  follower
	// monitoring lets one mntr run at a time, so that those whose callers have left cannot pile up.
	monitoring    agent.Turn
	monitorSlowAt atomic.Pointer[time.Time]

	// mu guards what follows, and is never held while waiting for the server or a peer.
	mu       sync.Mutex
	stored   agent.Kept[stored]
	identity agent.Kept[pki.Identity]
	trial    agent.Trial
	surveyed survey
	run      *run
}

// stored is what the agent needs to start the server with no operator.
type stored struct {
	Settings peer.Settings `json:"settings"`
	// Proven is the last config of the user's with which the server has served.
	Proven map[string]string `json:"proven,omitempty"`
	// Founding is acted on at every start until the server has led by it, since a crash can undo each part of it.
	Founding peer.Founding `json:"founding,omitzero"`
	Founded  bool          `json:"founded,omitempty"`
}

// run is what holds only for one start of the server. Member.mu guards it.
type run struct {
	config map[string]string
	gate   gate
	// tls is the stage in which it started.
	tls tlsstage.Stage
	// founding is the epoch of the Founding that this start acts on, if any.
	founding int64
	// follows means that it observes the source.
	follows bool
	served  bool
	shown   shown

	report   report
	silence  error
	lookedAt time.Time
}

var errStarting = errors.New("the server is starting, or loading its data")

// New returns the Member of host.
func New(host agent.Host) (agent.Member, error) {
	m := &Member{host: host, id: peer.ID(host.Ordinal() + 1), disk: disk{root: host.DataDir, sealOn: agent.NoteOn[seal](host, "seal")}, monitoring: agent.NewTurn()}
	m.directory = newDirectory(m)
	return m, errors.Join(m.stored.Open(host, "settings"), m.identity.Open(host, "certificate"), m.disk.sealOn.ReadInto(&m.disk.seal), m.follower.open(m))
}

// HasData reports whether the volume holds a snapshot or a log.
func (m *Member) HasData() bool { return m.disk.hasData() }

// Run keeps the server running until ctx ends. There is no role to hand over.
func (m *Member) Run(ctx context.Context) error {
	agent.RunLoops(ctx, m.host.Process.Keep(m), m.watch, m.directory.keep, m.follower.run)
	return nil
}

// Register adds the verbs of a ZooKeeper agent.
func (m *Member) Register(server *channel.Server) {
	channel.HandleAction(server, peer.Configure, m.configure)
	channel.HandleAction(server, peer.Certify, m.certify)
	channel.HandleAction(server, peer.Locate, m.directory.learn)
	channel.Handle(server, peer.Greet, m.directory.answerGreeting)
	channel.HandleAction(server, follow.SetSource, m.follower.setSource)
	channel.HandleAction(server, peer.Found, m.found)
	channel.HandleAction(server, peer.Reconfigure, m.reconfigure)
}

// Ready returns why the server is not serving, or nil. A joiner is ready as soon as it has synced, since it then serves as well as any.
func (m *Member) Ready() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch run := m.run; {
	case run == nil:
		return agent.ErrNotRunning
	case run.silence != nil:
		return run.silence
	case run.report.mode == peer.NotServing:
		return errors.New("not part of a quorum")
	}
	return nil
}

// Facts looks at the server now and reports all that is known.
func (m *Member) Facts(ctx context.Context) (json.RawMessage, error) {
	m.directory.operatorCalled()
	seen, silence := m.look(ctx)
	facts, err := m.disk.facts(seen.mode == peer.NotServing)
	if err != nil {
		return nil, err
	}
	facts.Mode, facts.Version, facts.SyncedVoters, facts.Addresses = seen.mode, seen.version, seen.syncedVoters, m.directory.all()
	if seen.uncounted { // A leader that has fewer steps down within half a tick.
		facts.SyncedVoters = facts.Committed.Quorum()
	}
	if facts.Upstream = m.follower.upstream(); silence != nil {
		facts.Silence = silence.Error()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stored.Get() != nil {
		facts.Settings, facts.InForce, facts.Rejected = &m.stored.Get().Settings, m.stored.Get().Proven, m.trial.Rejected()
		facts.Founding, facts.Founded = m.stored.Get().Founding.Epoch, m.stored.Get().Founded
		facts.Running = m.run != nil
	}
	if facts.SwitchesTLS = true; m.run != nil {
		settings := &m.stored.Get().Settings
		facts.ListensAs = m.run.tls
		facts.NeedsRestart = !maps.Equal(m.run.config, m.configToStart()) || m.run.gate != gateOf(settings.Login) || !m.run.tls.TakesSame(settings.Stage())
	}
	if m.surveyed.flaw != "" {
		facts.Position = peer.Position{Epoch: m.surveyed.reach >> 32, Zxid: m.surveyed.reach}
	}
	m.describeCertificate(&facts)
	return json.Marshal(facts)
}

func (m *Member) podName(id peer.ID) string { return m.host.NamePrefix() + strconv.Itoa(int(id)-1) }

// Steady makes it an agent.Watchable. Nothing in the facts of a server that serves moves with its writes.
func (*Member) Steady(facts json.RawMessage) (any, error) { return facts, nil }

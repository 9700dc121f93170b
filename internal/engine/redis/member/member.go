// Package member is the Redis and Valkey half of the agent.
//
// Two facts about a server are the agent's to decide: whether it takes writes, and whether replicas may copy it.
// node.Gate has the rule for both. The loops here feed the gate, and make the server obey it:
//
//   - watch looks at the server, and enforce then sends it whatever differs from the gate and the settings.
//   - keepLease has a primary poll its replicas, whose answers renew its lease. keepListening has a replica call the operator when the polls stop.
//   - keepBackstop closes the server when a lease ends, even if enforce is held up.
//   - keepInLine puts back what others have changed on the server, and keepProbing tries it as a client would.
//   - keepFiles checksums the logs as they grow, so that damage is found before the next start.
//   - The follower copies a source, if the cluster has one.
//
// A RedisCluster and a Redis differ only in how a member learns its place, which is the interface topology.
package member

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/access"
	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/engine/redis/files"
	"drover.dev/drover/internal/engine/redis/follower"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/sentinel"
	"drover.dev/drover/internal/follow"
	"drover.dev/drover/internal/pki"
)

// lately is how long a word from a peer counts as fresh: a few polls.
const lately = 3 * pollInterval

// Member runs one server.
type Member struct {
	host   agent.Host
	binary string

	born   time.Time
	server *redis.Client

	copyOn agent.Note[node.Copy]

	wake agent.Bell
	// pollDue rings when a primary has news for its replicas, or may renew its own lease.
	pollDue agent.Bell
	// unchecked rings when the agent has changed the server, so that keepInLine learns the result before others can add to it.
	unchecked agent.Bell
	backstop  backstop
	topology  topology
	splitter  *access.Splitter
	follower  *follower.Follower

	journal journal
	// memoryLimit is the one that the server is tuned for.
	memoryLimit atomic.Int64

	disk disk
	// retired mirrors the seal's RetiredAt for enforce, which must not wait for the disk.
	retired atomic.Bool
	// refusal is the server's, of the files that it was last started on.
	refusal atomic.Pointer[string]
	// salvaged is the damage whose salvage is being moved into place. The disk's lock guards it.
	salvaged string

	// acting is held by whoever changes the server or the settings. It is taken before mu.
	acting agent.Turn
	judged bool

	// mu guards what follows, and is never held while waiting for the server or a peer.
	mu sync.Mutex
	// stored and identity, which is unused without TLS, change only under both locks.
	stored   agent.Kept[stored]
	identity agent.Kept[pki.Identity]
	rejected string

	copy   node.Copy
	view   node.View
	pledge node.Pledge
	run    *run
	duty   duty
	// barredAt is when the bar was set or last let a renewal through, and upheldAt when the operator last meant it.
	barredAt, upheldAt time.Duration
	// heardAt is when its primary last said that it serves, heardBusyAt that it is busy, and fedAt when it last sent writes.
	heardAt, heardBusyAt, fedAt time.Duration
	// readyAt is when it last served.
	readyAt time.Duration
	// reportedAt is when the operator last called, and stirredAt when the server was last told whom to follow.
	reportedAt, stirredAt time.Duration
	// succeededAt is when it was last handed a shard that has other replicas.
	succeededAt time.Duration
	// primarysFence is set when its primary has told of another Fence than the stored one.
	primarysFence *int
}

// stored is what the agent needs to start the server with no operator.
type stored struct {
	Settings node.Settings `json:"settings"`
	// Accepted is the last config of the user's that the server took.
	Accepted map[string]string `json:"accepted,omitempty"`
	// Rules are the last of each user's that it took.
	Rules map[string][]string `json:"rules,omitempty"`
	// Fence, unless 0, is that of a cluster which has taken over from this one.
	Fence int `json:"fence,omitempty"`
}

// run is what holds only for one start of the server. Member.mu guards it.
type run struct {
	id   string
	gate node.Gate
	// unconfirmed means that no replica renewed the lease in the last poll.
	unconfirmed bool
	// handsOver keeps the server closed whatever its lease, since the heir may be open.
	handsOver bool
	// paused means that a CLIENT PAUSE of the agent's may be in force. Writers wait for a closed primary until holdsUntil.
	paused     bool
	holdsUntil time.Duration
	// closedAt is when the gate was last shut by hand. Only a later word opens it again.
	closedAt time.Duration
	// started is the config that the server started with, and applied what it has now.
	started, applied map[string]string
	// awaiting names the settings that only a restart can change.
	awaiting map[string]bool
	identity *pki.Identity
	users    access.Users
	// tls is guarded by Member.acting, and tlsFailure is its last error.
	tls        *access.Switch
	tlsFailure string
	role       role
	// electable means that Sentinel may promote it, and promoted that it has.
	electable, promoted bool
	admits              bool
	feeds               bool
	writable            bool
	upToDate            bool
	// unsound is why the server could not start from its files as they are now.
	unsound string
	// lookedForStray is guarded by the disk's lock.
	lookedForStray bool

	// expectedSettings and expectedUsers are the server's own words for what the agent has given it. Member.acting guards them.
	expectedSettings, expectedUsers map[string]string
	// shownFence is what the agent last knew node.FenceUser to say. Member.acting guards it.
	shownFence int
	// putBack names what was restored at putBackAt.
	putBack   []string
	putBackAt time.Duration
	// turnsAway is why clients cannot write. fullAt is the memory in use when a write was last refused for that, or 0.
	turnsAway string
	fullAt    int64

	info    node.Info
	silence error
	// busy, beside silence, means that the server is at work.
	busy bool
	// lookedAt is when the last look began, and answeredAt the last that was answered.
	lookedAt   time.Duration
	answeredAt time.Duration
}

// Sharded returns the constructor of a member of a RedisCluster whose server is the named program.
func Sharded(binary string) func(agent.Host) (agent.Member, error) {
	return running(binary, func(m *Member) (topology, error) {
		return &bus{Member: m, nodesOn: agent.NoteOn[string](m.host, "nodes")}, nil
	})
}

// Unsharded is Sharded for the members and Sentinels of a Redis.
func Unsharded(binary string) func(agent.Host) (agent.Member, error) {
	return func(host agent.Host) (agent.Member, error) {
		if host.Group == node.SentinelGroup {
			return sentinel.New(host, binary)
		}
		return running(binary, newUnsharded)(host)
	}
}

func running(binary string, newTopology func(*Member) (topology, error)) func(agent.Host) (agent.Member, error) {
	return func(host agent.Host) (agent.Member, error) {
		m := &Member{
			host: host, binary: binary, born: time.Now(), copyOn: agent.NoteOn[node.Copy](host, "copy"), acting: agent.NewTurn(),
			wake: agent.NewBell(), pollDue: agent.NewBell(), unchecked: agent.NewBell(),
			heardAt: -lately, fedAt: -lately, readyAt: -readyGrace, succeededAt: -node.Regroup, reportedAt: -operatorAway, stirredAt: -stirredTime,
		}
		m.memoryLimit.Store(host.MemoryLimit())
		connect := func() *redis.Client {
			return dial.Socket(host, m.socket(), node.AdminUser, host.Key.Password(node.AdminUser))
		}
		m.splitter = &access.Splitter{Machine: host, Port: node.Port, InnerPort: node.PeerPort, Socket: m.socket()}
		m.server, m.disk.note = connect(), agent.NoteOn[files.Seal](host, "seal")
		err := errors.Join(m.stored.Open(host, "settings"), m.identity.Open(host, "certificate"), m.disk.note.ReadInto(&m.disk.seal))
		if err == nil {
			m.topology, err = newTopology(m)
		}
		if err == nil {
			m.follower, err = follower.New(host, connect, m.followerState)
		}
		if err != nil {
			return nil, err
		}
		// A note torn by a power cut only makes the copy's age unknown.
		if noted, _ := m.copyOn.Read(); noted != nil {
			m.copy = *noted
		}
		m.view, _ = m.topology.saved()
		m.pledge = node.FirstPledge(m.view.Self().Follows, &cmp.Or(m.stored.Get(), &stored{}).Settings)
		return m, nil
	}
}

// Run keeps the server running until ctx ends, then hands over and stops it.
func (m *Member) Run(ctx context.Context) error {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		m.leave(serving)
		stop()
	})
	agent.RunLoops(serving, m.host.Process.Keep(m), m.watch, m.keepLease, m.keepListening, m.keepFiles, m.keepBackstop, m.keepInLine, m.keepProbing, m.topology.keep, m.follower.Run)
	return nil
}

// Register adds the verbs of a Redis agent.
func (m *Member) Register(server *channel.Server) {
	channel.HandleAction(server, node.Configure, m.configure)
	m.topology.register(server)
	channel.HandleAction(server, node.Certify, m.certify)
	channel.HandleAction(server, follow.SetSource, m.follower.SetSource)
	channel.HandleAction(server, node.Grant, m.grant)
	channel.HandleAction(server, node.Release, m.release)
	channel.HandleAction(server, node.Uphold, m.uphold)
	channel.HandleAction(server, node.Promote, m.promote)
	channel.HandleAction(server, node.HandOver, m.handOver)
	channel.HandleAction(server, node.Succeed, m.succeed)
	channel.Handle(server, node.Poll, m.answerPoll)
}

// Collector gives the server's metrics.
func (m *Member) Collector() prometheus.Collector { return access.Exporter(m.host, m.socket()) }

// Connect becomes the server's client, which follows redirects.
func (m *Member) Connect(_ context.Context, args []string) error {
	return access.Connect(m.host, m.binary, node.Port, m.tlsStage().UsesTLS(), append([]string{"-c"}, args...)...)
}

func (m *Member) newRun(config map[string]string) *run {
	now := m.clock()
	return &run{
		id: rand.Text(), started: config, applied: config, identity: m.identity.Get(), tls: access.NewSwitch(m.server, m.splitter, m.tlsStage()),
		silence: agent.ErrStarting, lookedAt: now, answeredAt: now, holdsUntil: now + holdLimit,
	}
}

func (m *Member) clock() time.Duration { return time.Since(m.born) }
func (m *Member) socket() string       { return m.host.RunPath("server.sock") }

// Package sentinel is the agent of a Sentinel. The Sentinel keeps nothing: at each start it is told what the roster says.
package sentinel

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/access"
	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/engine/redis/gossip"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/pki"
)

// Member runs one Sentinel.
type Member struct {
	host     agent.Host
	binary   string
	born     time.Time
	server   *redis.Client
	keeper   *gossip.Keeper
	settings agent.Kept[node.Settings]
	identity agent.Kept[pki.Identity]
	wake     agent.Bell
	splitter *access.Splitter

	// tending is held during a look and what follows from it. It is taken before mu.
	tending agent.Turn
	// dropped are the replicas that a restart was to make it forget. One that is listed again is a user's own.
	dropped []node.Announce

	// mu guards what follows, and is never held while waiting for the Sentinel or a peer.
	mu sync.Mutex

	pledge node.Pledge
	run    *run
}

// run is what holds only for one start of the Sentinel.
type run struct {
	// launch is the part of its config that only a restart changes.
	launch launch
	// users and agreedAt belong to whoever is tending. agreedAt is when it last needed no restart.
	users    access.Users
	agreedAt time.Time

	seen    sight
	silence error
	// informed means that it has been in line with a roster that a member has brought up to date.
	informed, upToDate bool
}

// New returns the Member of host, whose server is the named program.
func New(host agent.Host, binary string) (_ agent.Member, err error) {
	m := &Member{host: host, binary: binary, born: time.Now(), wake: agent.NewBell(), tending: agent.NewTurn()}
	m.server = dial.Socket(host, m.socket(), node.AdminUser, host.Key.Password(node.AdminUser))
	m.splitter = &access.Splitter{Machine: host, Port: node.SentinelPort, InnerPort: node.SentinelInnerPort, Socket: m.socket()}
	m.keeper, err = gossip.Open(host, m.wake.Ring)
	err = errors.Join(err, m.settings.Open(host, "settings"), m.identity.Open(host, "certificate"))
	m.pledge = node.FirstPledge(m.keeper.Roster().Self.Primary.ID, m.settings.Get())
	return m, err
}

// HasData is false, since nothing on the volume matters to anyone else.
func (*Member) HasData() bool { return false }

// ForgetOriginal leaves the Sentinel as a new one, which waits to be told whom to watch.
func (m *Member) ForgetOriginal() error {
	return errors.Join(m.settings.Discard(), m.keeper.Change(func(roster *node.Roster) { *roster = node.Roster{Self: node.Card{IP: m.host.IP}} }))
}

// Run keeps the Sentinel running until ctx ends.
func (m *Member) Run(ctx context.Context) error {
	if err := m.keeper.Change(m.introduce); err != nil {
		return err
	}
	agent.RunLoops(ctx, m.host.Process.Keep(m), m.keeper.Run, m.watch)
	return nil
}

// Register adds the verbs of a Sentinel's agent.
func (m *Member) Register(server *channel.Server) {
	m.keeper.Register(server)
	channel.HandleAction(server, node.Configure, m.configure)
	channel.HandleAction(server, node.Certify, m.certify)
	channel.Handle(server, node.Poll, m.answerPoll)
	channel.HandleAction(server, node.Amend, func(ctx context.Context, change node.Amendment) error {
		return m.keeper.Amend(ctx, &change, false)
	})
}

func (m *Member) configure(_ context.Context, settings node.Settings) error {
	if m.tlsStage().HasCertificates() && !settings.Stage().HasCertificates() {
		if err := m.identity.Remove(); err != nil {
			return err
		}
	}
	if err := m.settings.Write(settings); err != nil {
		return err
	}
	m.revise(func() { m.settings.Publish(settings) })
	return m.keeper.Change(m.introduce)
}

func (m *Member) certify(_ context.Context, identity pki.Identity) error {
	if err := m.identity.Write(identity); err != nil {
		return err
	}
	m.revise(func() { m.identity.Publish(identity) })
	return nil
}

func (m *Member) revise(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if change(); m.run != nil {
		m.run.upToDate = false
	}
	m.wake.Ring()
	m.host.Process.RetryNow()
}

// answerPoll confirms a primary that this Sentinel names, and has heard from lately.
func (m *Member) answerPoll(_ context.Context, caller node.Caller) (node.Standing, error) {
	self := m.keeper.Roster().Self
	m.mu.Lock()
	defer m.mu.Unlock()
	standing := node.Standing{ID: self.ID}
	if run := m.run; run != nil && run.silence == nil && run.seen.answering && self.Names.ID == self.Primary.ID {
		standing.Follows = self.Names.ID
	}
	return m.pledge.Answer(time.Since(m.born), caller, standing), nil
}

// Collector gives the Sentinel's metrics.
func (m *Member) Collector() prometheus.Collector { return access.Exporter(m.host, m.socket()) }

// Connect becomes the Sentinel's client.
func (m *Member) Connect(_ context.Context, args []string) error {
	return access.Connect(m.host, m.binary, node.SentinelPort, m.tlsStage().UsesTLS(), args...)
}

// Ready returns why clients should not ask this Sentinel, or nil. It stays ready while the primary is down.
func (m *Member) Ready() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ready()
}

func (m *Member) ready() error {
	switch run := m.run; {
	case run == nil:
		return agent.ErrNotRunning
	case run.silence != nil:
		return run.silence
	case !run.informed:
		return errors.New("it has not heard from any member yet")
	}
	return nil
}

// Facts looks at the Sentinel now and reports all that is known.
func (m *Member) Facts(ctx context.Context) (json.RawMessage, error) {
	m.tend(ctx)
	roster := m.keeper.Roster()
	m.mu.Lock()
	defer m.mu.Unlock()
	facts := node.Facts{ID: roster.Self.ID, Protocol: node.Protocol, SwitchesTLS: true, Settings: m.settings.Get(), Roster: &roster}
	if m.identity.Get() != nil && (facts.Settings == nil || m.tlsStage().HasCertificates()) {
		facts.Certificate = m.identity.Get().Issued
	}
	if err := m.ready(); err != nil {
		facts.Silence = err.Error()
	}
	if run := m.run; run != nil {
		facts.Token.Run, facts.Applied = roster.Self.ID, run.upToDate
		facts.Info, facts.Trouble, facts.Unheard = run.seen.info, run.seen.trouble, run.seen.unheard
	}
	return json.Marshal(facts)
}

// Steady makes it an agent.Watchable.
func (*Member) Steady(facts json.RawMessage) (any, error) { return node.Steady(facts) }

package member

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/node"
)

// readyGrace keeps a pod in its Services through a failover. The kubelet and kube-proxy would take longer to bring it back than that lasts.
const readyGrace = 5 * time.Second

var (
	errUnlinked    = errors.New("not in sync with its primary")
	errUnconfirmed = errors.New("not confirmed as primary")
)

// Ready returns why the server is not serving, or nil.
func (m *Member) Ready() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.ready()
	if passing := errors.Is(err, errUnlinked) || errors.Is(err, errUnconfirmed); passing && m.copy.Live && m.clock()-m.readyAt < readyGrace {
		return nil
	}
	return err
}

func (m *Member) ready() error {
	switch run := m.run; {
	case run == nil:
		return agent.ErrNotRunning
	case run.silence != nil:
		return run.silence
	case run.info.Loading:
		return errors.New("loading its data")
	case !run.admits:
		return errors.New("its users are not set up yet")
	case !run.info.ClusterOK:
		return errors.New("the cluster is down or not yet formed")
	case run.info.DiskError:
		return errors.New("cannot write to its disk")
	case run.info.Replica && !run.info.LinkUp && !m.readsFromCopy():
		return errUnlinked
	case !run.info.Replica && (!run.writable || m.view.Self().Follows != ""):
		return errUnconfirmed
	}
	return nil
}

// Facts looks at the server now and reports all that is known.
func (m *Member) Facts(ctx context.Context) (json.RawMessage, error) {
	upstream := m.follower.Seen() // First, so that the server is seen to have all that this claims.
	sight, err := m.look(ctx, true)
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.clock()
	m.reportedAt = now
	facts := node.Facts{
		Standing: m.standing(), Rejected: m.rejected, Info: sight.infoText, Nodes: sight.nodesText, Roster: m.topology.roster(),
		Protocol: node.Protocol, SwitchesTLS: true, HearsPrimary: m.hearsPrimary(), Bound: m.pledge.Binds(m.view.Self().Follows), BarredFor: m.barredFor(),
	}
	facts.Relays, facts.Rerouted = m.topology.relays()
	facts.Upstream = upstream
	if err != nil {
		facts.Silence = err.Error()
	}
	if m.stored.Get() != nil {
		facts.Settings, facts.InForce = &m.stored.Get().Settings, m.stored.Get().Accepted
		facts.TakenOver = m.stored.Get().Fence != 0
	}
	if m.identity.Get() != nil && (facts.Settings == nil || m.tlsStage().HasCertificates()) {
		facts.Certificate = m.identity.Get().Issued
	}
	if run := m.run; run != nil {
		facts.Rejected = cmp.Or(facts.Rejected, run.users.Objection())
		facts.Token = node.Token{Run: run.id, Clock: now}
		facts.Trusted, facts.Writable, facts.Unsound = run.gate.Trusted, run.writable, run.unsound
		facts.Alone, facts.Unconfirmed, facts.TLSFailure = run.gate.Alone, run.unconfirmed, run.tlsFailure
		facts.Applied, facts.NeedsRestart = run.upToDate, len(run.awaiting) > 0
		facts.Busy, facts.TurnsAway, facts.Full = run.busy, run.turnsAway, run.fullAt > 0
		if stillPaused := run.writable && run.paused && !run.handsOver; stillPaused || m.backstop.fired.Load() {
			facts.TurnsAway = "writes wait, since its lease has ended"
		}
		if now-run.putBackAt < putBackShown {
			facts.PutBack = run.putBack
		}
	}
	return json.Marshal(facts)
}

// standing needs mu.
func (m *Member) standing() node.Standing {
	self := m.view.Self()
	standing := node.Standing{ID: self.ID, Follows: self.Follows, HasSlots: !self.Slots.Empty(), Epoch: self.Epoch, Copy: m.copy, Unwilling: m.duty.leaves()}
	standing.Backs = m.pledge.Backs(m.clock())
	if m.stored.Get() != nil {
		standing.Barred = m.stored.Get().Settings.Bar.Covers(self)
		if standing.Barred && m.barLapsed() {
			standing.Lapsed, standing.Heirs = true, m.stored.Get().Settings.Bar.Heirs
		}
		standing.Unwilling = standing.Unwilling || m.stored.Get().Settings.Standby
	}
	return standing
}

// Steady makes it an agent.Watchable.
func (*Member) Steady(facts json.RawMessage) (any, error) { return node.Steady(facts) }

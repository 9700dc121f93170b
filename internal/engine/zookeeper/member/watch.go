package member

import (
	"context"
	"log/slog"
	"maps"
	"math"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/zookeeper/peer"
)

const (
	steadyInterval = time.Second
	eagerInterval  = 200 * time.Millisecond
	// answerTimeout is shorter than the operator's own deadline, so that it learns the cause of a silence.
	answerTimeout = time.Second
	// silentAnswerTimeout applies while the server loads, when it accepts connections and answers none.
	silentAnswerTimeout = 400 * time.Millisecond
	// A leader that takes longer than countTimeout for mntr is not asked again for monitorRest.
	countTimeout, monitorRest = 500 * time.Millisecond, 20 * time.Second
	// monitorTimeout ends an mntr that nobody waits for any more.
	monitorTimeout = 30 * time.Second
)

// watch keeps the answer to the readiness probe fresh.
func (m *Member) watch(ctx context.Context) {
	for applied := int64(0); ctx.Err() == nil; {
		interval := steadyInterval
		seen, silence := m.look(ctx)
		if silence != nil {
			m.restartIfRebound()
		}
		if seen.mode == peer.NotServing {
			interval = eagerInterval
		} else {
			m.disk.follow(applied, 0) // The last look's, since a follower may apply a transaction before it has logged it.
			m.lookAtCertificate(ctx)
		}
		// An observer need not log at all, and an epoch's zxid 0 is no transaction.
		if applied = seen.applied; seen.mode == peer.Observing || applied&math.MaxUint32 == 0 {
			applied = 0
		}
		agent.Pause(ctx, interval)
	}
}

// restartIfRebound is for a change of membership that came while members were closing or opening their plain ports. It brings the leader's
// address for clients, and a server that cannot move its port there gives up the one that it has.
func (m *Member) restartIfRebound() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.run == nil {
		return
	}
	if listed := m.disk.plainAddressOf(m.id); listed != "" && (listed == plainAddress(false)) != m.run.tls.TakesPlaintext() {
		slog.Warn("restarting the server, since a change of membership has moved its plain port", "to", listed)
		m.host.Process.Restart()
	}
}

// look asks the server how it is, and takes in the answer.
func (m *Member) look(ctx context.Context) (report, error) {
	m.mu.Lock()
	run, at, timeout := m.run, time.Now(), answerTimeout
	if run != nil && run.silence != nil {
		timeout = silentAnswerTimeout
	}
	m.mu.Unlock()
	if run == nil {
		return report{}, agent.ErrNotRunning
	}
	seen, err := m.ask(ctx, timeout)
	if ctx.Err() != nil {
		return report{}, ctx.Err() // The caller's haste says nothing about the server.
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.run != run:
		return report{}, agent.ErrNotRunning
	case err == nil:
		m.host.Process.Answered()
		m.trial.Answered()
		if seen.mode != peer.NotServing {
			err = m.noteServing(run)
		}
	case !m.host.Process.Unanswered():
		err = errStarting
	}
	if err != nil {
		seen = report{}
	}
	if at.After(run.lookedAt) {
		run.report, run.silence, run.lookedAt = seen, err, at
	}
	return seen, err
}

// noteServing stores what a server that serves has proven. Nobody hears that a founder leads until it can never found again. It needs mu.
func (m *Member) noteServing(run *run) error {
	run.served = true
	m.host.Process.Recovered()
	next := *m.stored.Get()
	next.Proven, next.Founded = run.config, next.Founded || run.founding > 0 && run.founding == next.Founding.Epoch
	if next.Founded == m.stored.Get().Founded && maps.Equal(next.Proven, m.stored.Get().Proven) {
		return nil
	}
	return m.stored.Set(next)
}

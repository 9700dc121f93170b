package member

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/files"
	"drover.dev/drover/internal/engine/redis/node"
)

const (
	steadyInterval = 500 * time.Millisecond
	eagerInterval  = 100 * time.Millisecond
	// stirredTime is how long clients may still arrive at a primary that has stepped down.
	stirredTime = 5 * time.Second
	// Both are shorter than the operator's own deadlines, so that it learns the cause of a silence.
	answerTimeout       = time.Second
	silentAnswerTimeout = 400 * time.Millisecond
)

var errBusy = errors.New("the server is busy with a script or a long command. SCRIPT KILL or FUNCTION KILL ends a script that has not written, and deleting the pod ends any")

// watch keeps what is known about the server fresh, and the server in line with it.
func (m *Member) watch(ctx context.Context) {
	for ctx.Err() == nil {
		sight, err := m.look(ctx, false)
		m.enforceNow(ctx)
		if err == nil {
			m.topology.mend(ctx, &sight.info)
		}
		m.wake.Pause(ctx, m.untilNextLook())
	}
}

func (m *Member) enforceNow(ctx context.Context) {
	m.acting.Lock()
	defer m.acting.Unlock()
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := m.enforce(ctx); err != nil && !errors.Is(err, context.Canceled) {
		slog.Warn("cannot apply settings", "error", err)
	}
}

func (m *Member) untilNextLook() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ready() != nil || m.clock()-m.stirredAt < stirredTime {
		return eagerInterval
	}
	if left := m.run.gate.LeaseEnd - m.clock(); left > 0 {
		return min(left, steadyInterval)
	}
	return steadyInterval
}

// sight is one look at the server.
type sight struct {
	info                node.Info
	infoText, nodesText string
}

// look asks the server how it is, and takes in the answer.
func (m *Member) look(ctx context.Context, withNodes bool) (sight, error) {
	m.mu.Lock()
	run, at := m.run, m.clock()
	if run == nil {
		m.mu.Unlock()
		return sight{}, agent.ErrNotRunning
	}
	timeout := answerTimeout
	if run.silence != nil {
		timeout = silentAnswerTimeout
	}
	stops := run.applied["save"] != "" && m.stored.Get().Accepted["stop-writes-on-bgsave-error"] != "no"
	m.mu.Unlock()

	seen, err := m.ask(ctx, timeout, withNodes, stops)
	if ctx.Err() != nil {
		return sight{}, ctx.Err() // The caller's haste says nothing about the server.
	}
	view, viewErr := m.topology.saved()
	scripting := redis.HasErrorPrefix(err, "BUSY ")
	busy := scripting || timedOut(err) && m.host.Process.Working()

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.run != run {
		return sight{}, agent.ErrNotRunning
	}
	if at < run.lookedAt {
		return seen, err
	}
	if run.busy = busy && run.admits; run.busy { // Until its users are set up, it is only starting.
		err = errBusy
	}
	run.lookedAt, run.silence = at, err
	if viewErr == nil && view.Self().ID != "" {
		m.view = view
	}
	if scripting {
		m.host.Process.Answered()
	}
	if err != nil {
		m.host.Process.Unanswered()
		return seen, err
	}
	run.noteFullness(&seen.info)
	if !seen.info.LinkUp {
		m.fedAt = -lately
	} else if seen.info.Offset > run.info.Offset {
		m.fedAt = run.answeredAt
	}
	run.info, run.answeredAt = seen.info, at
	m.host.Process.Answered()
	m.takeIn(run, at)
	return seen, nil
}

func (m *Member) ask(ctx context.Context, timeout time.Duration, withNodes, stopsOnFailedSave bool) (sight, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	pipe := m.server.Pipeline()
	info, topology := pipe.Info(ctx), m.topology.inquire(ctx, pipe, withNodes)
	// A server that is loading answers INFO and refuses the rest.
	if _, err := pipe.Exec(ctx); err != nil && (info.Val() == "" || !redis.IsLoadingError(err)) {
		return sight{}, fmt.Errorf("the server does not answer: %w", err)
	}
	state, nodes := topology()
	text := info.Val() + state
	if stopsOnFailedSave {
		text += node.StopsOnFailedSave + ":1\r\n"
	}
	return sight{info: node.ParseInfo(text), infoText: text, nodesText: nodes}, nil
}

// takeIn updates the gate and the age of the copy after a look. It needs mu.
func (m *Member) takeIn(run *run, at time.Duration) {
	info, self := &run.info, m.standing()
	if info.Replica == (self.Follows != "") { // Else the role changed between the two readings.
		run.gate.Notice(at, self, m.stored.Get().Settings.Lone)
	}
	m.armBackstop()
	if run.writable != run.gate.Writable(m.clock(), self, m.stored.Get().Settings.Lone) || !run.upToDate && !info.Loading && !m.logsRetired() {
		m.wake.Ring()
	}
	if m.ready() == nil {
		m.readyAt = at
		m.host.Process.Recovered()
	}

	switch current := info.LinkUp || !info.Replica && self.Follows == "" && run.gate.Trusted; {
	case info.Loading:
		m.copy.Live = false
	case current || m.copy.Live && info.History == m.copy.History:
		before := m.copy
		m.copy = node.Copy{History: info.History, Offset: info.Offset, NotedAt: before.NotedAt, Live: true}
		if info.AppendOnly && m.has(files.Manifest) && (!info.Rewriting || before.Kept == node.KeptRecent && before.History == info.History || !info.Replica) {
			m.copy.Kept = node.KeptRecent
		}
		if m.copy != before {
			m.copy.NotedAt = info.Now
			m.noteCopy(before.Kept != m.copy.Kept || before.History != m.copy.History)
		}
	}
}

// noteCopy writes the age of the copy to the volume. It needs mu.
func (m *Member) noteCopy(durably bool) {
	noted, write := m.copy, m.copyOn.Jot
	noted.Live = false
	if durably {
		write = m.copyOn.Write
	}
	if write(noted) != nil && durably {
		_ = m.copyOn.Remove() // An old note could claim more than the disk holds.
	}
}

func timedOut(err error) bool {
	failure, ofNetwork := errors.AsType[net.Error](err)
	return ofNetwork && failure.Timeout()
}

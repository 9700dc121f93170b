package member

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/zookeeper/peer"
)

const (
	steadyInterval = time.Second
	eagerInterval  = 200 * time.Millisecond
	// answerTimeout is shorter than the operator's own deadline, so that it learns the cause of a silence.
	answerTimeout = time.Second
	// silentAnswerTimeout applies while the server loads, when it accepts connections and answers none.
	silentAnswerTimeout = 400 * time.Millisecond
)

var clientAddress = net.JoinHostPort("127.0.0.1", strconv.Itoa(peer.Port))

// report is the server's own account.
type report struct {
	mode         peer.Mode
	version      string
	syncedVoters int
}

// watch keeps the answer to the readiness probe fresh.
func (m *Member) watch(ctx context.Context) {
	for ctx.Err() == nil {
		interval := steadyInterval
		if seen, _ := m.look(ctx); seen.mode == peer.NotServing {
			interval = eagerInterval
		} else {
			m.lookAtCertificate(ctx)
		}
		agent.Pause(ctx, interval)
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
	seen, err := ask(ctx, timeout)
	if ctx.Err() != nil {
		return report{}, ctx.Err() // The caller's haste says nothing about the server.
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.run != run:
		return report{}, agent.ErrNotRunning
	case err == nil:
		run.answeredAt = at
		m.trial.Answered()
		if seen.mode != peer.NotServing {
			err = m.noteServing(run)
		}
	case run.answeredAt.IsZero():
		err = errStarting
	case at.Sub(run.answeredAt) > agent.HungAfter:
		slog.Error("the server has hung; killing it")
		m.host.Process.Kill()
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
	next := *m.stored
	next.Proven, next.Founded = run.config, next.Founded || run.founding > 0 && run.founding == next.Founding.Epoch
	if next.Founded == m.stored.Founded && maps.Equal(next.Proven, m.stored.Proven) {
		return nil
	}
	return m.store(next)
}

var versionNumber = regexp.MustCompile(`^\d+\.\d+\.\d+`)

// ask never uses ruok, which a server answers also when it has no quorum.
func ask(ctx context.Context, timeout time.Duration) (report, error) {
	// A server that answers at all gets the full time for mntr, which is slow. Else a busy leader would stay silent for good.
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	first, cancelFirst := context.WithTimeout(ctx, timeout)
	defer cancelFirst()
	server, err := command(first, "srvr", ": ")
	seen := report{mode: peer.Mode(server["Mode"]), version: versionNumber.FindString(server["Zookeeper version"])}
	if err != nil || seen.mode != peer.Leading {
		return seen, err
	}
	metrics, err := command(ctx, "mntr", "\t")
	followers, _ := strconv.Atoi(metrics["zk_synced_followers"])
	joiners, _ := strconv.Atoi(metrics["zk_synced_non_voting_followers"])
	if metrics["zk_server_state"] == string(peer.Leading) {
		seen.syncedVoters = 1 + followers - joiners
	}
	return seen, err
}

// command sends one of the server's four-letter words, and returns the fields of its answer.
func command(ctx context.Context, word, separator string) (map[string]string, error) {
	var answer []byte
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", clientAddress)
	if err == nil {
		defer func() { _ = conn.Close() }()
		deadline, _ := ctx.Deadline()
		_ = conn.SetDeadline(deadline)
		if _, err = io.WriteString(conn, word); err == nil {
			answer, err = io.ReadAll(conn)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the server does not answer: %w", channel.RootCause(err))
	}
	fields := map[string]string{}
	for line := range strings.Lines(string(answer)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), separator)
		fields[name] = value
	}
	return fields, nil
}

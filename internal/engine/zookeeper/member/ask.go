package member

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/zookeeper/peer"
)

var clientAddress = net.JoinHostPort("127.0.0.1", strconv.Itoa(peer.Port))

var versionNumber = regexp.MustCompile(`^\d+\.\d+\.\d+`)

// report is the server's own account.
type report struct {
	mode         peer.Mode
	version      string
	syncedVoters int
	// uncounted means that a leader was too busy to tell its syncedVoters.
	uncounted       bool
	applied, znodes int64
}

// ask never uses ruok, which a server answers also when it has no quorum.
func (m *Member) ask(ctx context.Context, timeout time.Duration) (report, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	first, cancelFirst := context.WithTimeout(ctx, timeout)
	defer cancelFirst()
	server, err := m.command(first, "srvr", ": ")
	seen := report{mode: peer.Mode(server["Mode"]), version: versionNumber.FindString(server["Zookeeper version"])}
	seen.applied, _ = strconv.ParseInt(server["Zxid"], 0, 64)
	seen.znodes, _ = strconv.ParseInt(server["Node count"], 10, 64)
	if err != nil || seen.mode != peer.Leading {
		return seen, err
	}
	return m.countVoters(ctx, seen)
}

// countVoters asks mntr, which sorts the samples of every statistic. A leader that is short of CPU takes seconds for that
// while it serves well, so it is then spared the question for a while.
func (m *Member) countVoters(ctx context.Context, seen report) (report, error) {
	if slowAt := m.monitorSlowAt.Load(); slowAt != nil && time.Since(*slowAt) < monitorRest {
		seen.uncounted = true
		return seen, nil
	}
	ctx, cancel := context.WithTimeout(ctx, countTimeout)
	defer cancel()
	metrics, err := m.monitor(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		m.monitorSlowAt.Store(new(time.Now()))
		seen.uncounted = true
		return seen, nil
	}
	followers, _ := strconv.Atoi(metrics["zk_synced_followers"])
	joiners, _ := strconv.Atoi(metrics["zk_synced_non_voting_followers"])
	if metrics["zk_server_state"] == string(peer.Leading) {
		seen.syncedVoters = 1 + followers - joiners
	}
	return seen, err
}

// monitor returns the fields of mntr. It hears the answer out even if ctx ends first, since a server that is hung up on
// logs a stack trace for each line that was left, and is then too slow for the next caller too.
func (m *Member) monitor(ctx context.Context) (map[string]string, error) {
	select {
	case m.monitoring <- struct{}{}:
	case <-ctx.Done():
		return nil, noAnswer(ctx.Err())
	}
	var fields map[string]string
	heard := make(chan error, 1)
	go func() {
		defer m.monitoring.Unlock()
		patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), monitorTimeout)
		defer cancel()
		var err error
		fields, err = m.command(patient, "mntr", "\t")
		heard <- err
	}()
	select {
	case err := <-heard:
		return fields, err
	case <-ctx.Done():
		return nil, noAnswer(ctx.Err())
	}
}

// command sends one of the server's four-letter words, and returns the fields of its answer.
func (m *Member) command(ctx context.Context, word, separator string) (map[string]string, error) {
	var answer []byte
	conn, err := m.host.Dial(ctx, "tcp", clientAddress)
	if err == nil {
		defer func() { _ = conn.Close() }()
		deadline, _ := ctx.Deadline()
		_ = conn.SetDeadline(deadline)
		if _, err = io.WriteString(conn, word); err == nil {
			answer, err = io.ReadAll(conn)
		}
	}
	if err != nil {
		return nil, noAnswer(err)
	}
	fields := map[string]string{}
	for line := range strings.Lines(string(answer)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), separator)
		fields[name] = value
	}
	return fields, nil
}

func noAnswer(cause error) error {
	return fmt.Errorf("the server does not answer: %w", channel.RootCause(cause))
}

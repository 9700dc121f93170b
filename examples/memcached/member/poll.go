package member

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"drover.dev/drover/examples/memcached/server"
	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
)

// pollTimeout leaves time to report a silent server before the operator gives up on the agent.
const pollTimeout = 800 * time.Millisecond

// watch keeps readiness current, and finds a hung server, while no operator asks.
func (m *member) watch(ctx context.Context) {
	for agent.Pause(ctx, time.Second) {
		if _, _, err := m.poll(ctx); err != nil {
			m.host.Process.Unanswered()
		}
	}
}

// poll asks the server, and takes in what its answer proves.
func (m *member) poll(ctx context.Context) (version string, options map[string]string, err error) {
	m.mu.Lock()
	asked := m.run
	m.mu.Unlock()
	version, err = m.ask(ctx)

	m.mu.Lock()
	defer m.mu.Unlock()
	if asked == nil || asked != m.run { // An answer must not vouch for the options of another run.
		return "", nil, agent.ErrNotRunning
	}
	if asked.silence = channel.RootCause(err); asked.silence != nil {
		return "", nil, asked.silence
	}
	asked.served = true
	m.trial.Answered()
	m.host.Process.Answered()
	m.host.Process.Recovered()
	if proven := (server.Settings{Options: asked.options}); !maps.Equal(proven.Options, optionsOf(&m.proven)) {
		// A full disk must not stop a cache. The next poll tries again.
		_ = m.proven.Set(proven)
	}
	return version, asked.options, nil
}

func (m *member) ask(ctx context.Context) (version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	conn, err := m.host.Dial(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", server.Port))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	deadline, _ := ctx.Deadline()
	if err := conn.SetDeadline(deadline); err != nil {
		return "", err
	}
	return Version(conn)
}

// Version asks a server for its version.
func Version(conn io.ReadWriter) (string, error) {
	if _, err := io.WriteString(conn, "version\r\n"); err != nil {
		return "", err
	}
	line, err := bufio.NewReader(conn).ReadString('\n')
	if err != nil {
		return "", err
	}
	words := strings.Fields(line)
	if len(words) < 2 || words[0] != "VERSION" {
		return "", fmt.Errorf("the server answers %q", strings.TrimSpace(line))
	}
	return words[1], nil
}

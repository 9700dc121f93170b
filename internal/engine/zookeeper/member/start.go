package member

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/zookeeper/peer"
)

// Command prepares a start of the server from what is on the volume.
func (m *Member) Command(ctx context.Context) (*exec.Cmd, error) {
	select {
	case <-m.configured:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	next := &run{config: m.configToStart(), silence: errStarting}
	onDisk, err := m.disk.facts(false)
	if err == nil && m.stored.Settings.Overrules(onDisk.Proposed) {
		err = m.disk.dropProposal()
	}
	if err != nil {
		return nil, err
	}
	start := peer.NextStart(m.id, onDisk.Committed.Newer(m.stored.Settings.Seed), m.stored.Founding, m.stored.Founded)
	if next.founding = start.Founding; start.Founding > 0 {
		if err := m.disk.prepareFounding(m.stored.Founding); err != nil {
			return nil, err
		}
	}

	launch := launch{runDir: m.host.RunDir, key: m.host.Key, memoryLimit: agent.MemoryLimit(), votesEmpty: start.VotesEmpty}
	err = errors.Join(
		m.disk.writeConfig(m.id, launch.settings(next.config), start.Membership, m.serverLine),
		m.directory.publish(m.stored.Settings), launch.writeFiles(),
	)
	if err != nil {
		return nil, err
	}
	next.lookedAt, m.run = time.Now(), next
	command := exec.CommandContext(context.WithoutCancel(ctx), "zkServer.sh", "start-foreground")
	command.Env = append(os.Environ(), launch.environment(m.disk.confDir())...)
	return command, nil
}

// serverLine is a server's entry in a membership. It needs mu.
func (m *Member) serverLine(id peer.ID, seat peer.Seat) string {
	return formatServer(id, hostName(m.podName(id), m.stored.Settings), seat)
}

var (
	javaCause = regexp.MustCompile(`(?m)^(?:Caused by: |Exception in thread "[^"]*" )?(?:[a-z][\w]*\.)+[\w$]*(?:Exception|Error)\b.*$`)
	jvmCause  = regexp.MustCompile(`(?m)^(?:Error occurred during initialization of VM\n|Unrecognized |Invalid |Terminating due to ).*$`)
)

// Complaint returns the innermost cause of the last exception, or what kept Java itself from starting.
func (*Member) Complaint(output string) string {
	for _, pattern := range []*regexp.Regexp{jvmCause, javaCause} {
		if causes := pattern.FindAllString(output, -1); len(causes) > 0 {
			return strings.ReplaceAll(strings.TrimPrefix(causes[len(causes)-1], "Caused by: "), "\n", ": ")
		}
	}
	lines := slices.Collect(strings.Lines(strings.TrimSpace(output)))
	if len(lines) == 0 {
		return ""
	}
	return lines[len(lines)-1]
}

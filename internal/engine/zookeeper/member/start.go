package member

import (
	"context"
	"errors"
	"os"
	"os/exec"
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
	if err := m.host.Quarantine.Clear(ctx, m.checkFiles, m.repair); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	next := &run{config: m.configToStart(), gate: gateOf(m.stored.Settings.Login), silence: errStarting}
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

	launch := launch{runDir: m.host.RunDir, key: m.host.Key, memoryLimit: agent.MemoryLimit(), votesEmpty: start.VotesEmpty, secure: m.stored.Settings.TLS}
	launch.longestRecord, launch.gate = m.surveyed.longest, next.gate
	err = errors.Join(
		m.disk.writeConfig(m.id, launch.settings(next.config), start.Membership, m.serverLine),
		m.directory.publish(m.stored.Settings), launch.writeFiles(), m.writeCertificate(), writePasswords(m.host.RunDir, m.stored.Settings.Login),
	)
	if err != nil {
		return nil, err
	}
	m.disk.follow(0, 0)
	m.disk.reseal(func(s *seal) { s.Logged = 0 })
	next.lookedAt, m.run = time.Now(), next
	command := exec.CommandContext(context.WithoutCancel(ctx), "zkServer.sh", "start-foreground")
	command.Env = append(os.Environ(), launch.environment(m.disk.confDir())...)
	return command, nil
}

// serverLine is a server's entry in a membership. It needs mu.
func (m *Member) serverLine(id peer.ID, seat peer.Seat) string {
	return formatServer(id, hostName(m.podName(id), m.stored.Settings), seat, m.stored.Settings.TLS)
}

// Complaint picks the cause of an exit from the server's output.
func (*Member) Complaint(output string) string { return agent.JavaComplaint(output) }

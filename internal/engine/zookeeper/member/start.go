package member

import (
	"context"
	"errors"
	"slices"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/zookeeper/peer"
)

// Command prepares a start of the server from what is on the volume.
func (m *Member) Command(ctx context.Context) (none agent.Command, err error) {
	if err := m.stored.Await(ctx); err != nil {
		return none, err
	}
	if err := m.host.Quarantine.Clear(ctx, m.checkFiles, m.repair); err != nil {
		return none, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	next := &run{config: m.configToStart(), gate: gateOf(m.stored.Get().Settings.Login), tls: m.stored.Get().Settings.Stage(), silence: errStarting}
	onDisk, err := m.disk.facts(false)
	if err == nil && m.stored.Get().Settings.Overrules(onDisk.Proposed) {
		err = m.disk.dropProposal()
	}
	if err != nil {
		return none, err
	}
	start := peer.NextStart(m.id, onDisk.Committed.Newer(m.stored.Get().Settings.Committed), m.stored.Get().Founding, m.stored.Get().Founded)
	soleVoter := slices.Equal(start.Membership.Voters, []peer.ID{m.id})
	if next.founding = start.Founding; start.Founding > 0 {
		err = m.disk.prepareFounding(m.stored.Get().Founding)
	} else if soleVoter && onDisk.HasData {
		// A founder can get its membership before its order. If it led in an earlier epoch, it could never change that membership.
		err = m.disk.raiseEpoch(start.Membership.Version >> 32)
	}
	if err != nil {
		return none, err
	}

	launch := launch{runDir: m.host.RunDir, key: m.host.Key, memoryLimit: m.host.MemoryLimit(), votesEmpty: start.VotesEmpty, secure: next.tls.TakesTLS()}
	launch.longestRecord, launch.gate = m.surveyed.longest, next.gate
	// No setting, however stale, makes a server follow again once it has had a place in this ensemble.
	if next.follows = m.stored.Get().Settings.Follows && len(start.Membership.Voters) == 0; next.follows {
		err = m.writeObserverConfig(launch.settings(next.config))
	} else {
		err = m.disk.writeConfig(m.id, launch.settings(next.config), start.Membership, m.serverLine)
	}
	err = errors.Join(
		err,
		m.directory.publish(m.stored.Get().Settings), launch.writeFiles(), m.writeCertificate(next), writePasswords(m.host.RunDir, m.stored.Get().Settings.Login),
	)
	if err != nil {
		return none, err
	}
	m.disk.follow(0, 0)
	alone := soleVoter && len(onDisk.Proposed.Voters) == 0
	m.disk.reseal(func(s *seal) {
		if alone { // No other leader can cut its log.
			s.Applied = max(s.Applied, s.Logged)
		}
		s.Logged = 0
	})
	next.lookedAt, m.run = time.Now(), next
	return agent.Command{Path: "zkServer.sh", Args: []string{"start-foreground"}, Env: launch.environment(m.disk.confDir())}, nil
}

// serverLine is a server's entry in a membership. It needs mu.
func (m *Member) serverLine(id peer.ID, seat peer.Seat) string {
	return formatServer(id, hostName(m.podName(id), m.stored.Get().Settings), seat, !m.stored.Get().Settings.Stage().TakesPlaintext())
}

// Complaint picks the cause of an exit from the server's output.
func (*Member) Complaint(output string) string { return agent.JavaComplaint(output) }

package member

import (
	"context"
	"maps"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/zookeeper/peer"
)

// configToStart needs mu.
func (m *Member) configToStart() map[string]string {
	return m.trial.Pick(m.stored.Get().Settings.Config, m.stored.Get().Proven)
}

// Exited draws from the end of a run what it says about the config.
func (m *Member) Exited(exit agent.Exit) {
	logged, _ := m.disk.lastLogged() // A log that cannot be read is found before the next start.
	m.disk.follow(0, logged)
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.run.served {
		m.trial.Failed(exit, m.run.config, m.stored.Get().Settings.Config, m.stored.Get().Proven)
	}
	m.run = nil
}

func (m *Member) configure(_ context.Context, settings peer.Settings) error {
	onDisk, err := m.disk.facts(false)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	next := stored{Proven: settings.Fallback}
	if m.stored.Get() != nil {
		next = *m.stored.Get()
	}
	if !maps.Equal(next.Settings.Config, settings.Config) {
		m.trial = agent.Trial{}
	}
	if next.Settings.Stage().HasCertificates() && !settings.Stage().HasCertificates() {
		if err := m.identity.Remove(); err != nil {
			return err
		}
	}
	next.Settings = settings
	if err := writePasswords(m.host.RunDir, settings.Login); err != nil {
		return err
	}
	if err := m.stored.Set(next); err != nil {
		return err
	}
	if m.run != nil && m.run.report.mode == peer.NotServing && (onDisk.Committed.Misleads(m.id, settings.Committed) || settings.Overrules(onDisk.Proposed)) {
		m.host.Process.Restart()
	}
	if m.run != nil && m.run.follows && !settings.Follows {
		m.host.Process.Restart()
	}
	m.host.Process.RetryNow()
	return nil
}

func (m *Member) found(_ context.Context, founding peer.Founding) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.stored.Get() == nil:
		return channel.NotDone("%s has no settings yet", m.host.Name)
	case m.stored.Get().Founding.Epoch >= founding.Epoch:
		return nil
	case !founding.Empty && !m.disk.hasData():
		return channel.NotDone("%s has lost its data since it was chosen", m.host.Name)
	}
	next := *m.stored.Get()
	next.Founding, next.Founded = founding, false
	if err := m.stored.Set(next); err != nil {
		return err
	}
	if m.run != nil {
		m.host.Process.Restart()
	}
	m.host.Process.RetryNow()
	return nil
}

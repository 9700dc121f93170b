package member

import (
	"context"
	"maps"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/zookeeper/peer"
)

// trial is what is known against the config in the settings. Only a start can test a config, and a start can
// fail for other causes, so the config is blamed only once the server has come up without it.
type trial struct {
	complaint string
	confirmed bool
}

func (t trial) rejected() string {
	if t.confirmed {
		return t.complaint
	}
	return ""
}

// configToStart needs mu.
func (m *Member) configToStart() map[string]string {
	if m.trial.complaint != "" {
		return m.stored.Proven
	}
	return m.stored.Settings.Config
}

// Exited draws from the end of a run what it says about the config.
func (m *Member) Exited(exit agent.Exit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch run := m.run; {
	case run.served || m.trial.confirmed || !exit.GaveUp:
	case m.trial.complaint != "":
		m.trial = trial{}
	case maps.Equal(run.config, m.stored.Settings.Config) && !maps.Equal(run.config, m.stored.Proven):
		m.trial.complaint = exit.Cause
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
	if m.stored != nil {
		next = *m.stored
	}
	if !maps.Equal(next.Settings.Config, settings.Config) {
		m.trial = trial{}
	}
	next.Settings = settings
	if err := m.store(next); err != nil {
		return err
	}
	if m.run != nil && m.run.report.mode == peer.NotServing && (onDisk.Committed.Misleads(m.id, settings.Seed) || settings.Overrules(onDisk.Proposed)) {
		m.host.Process.Restart()
	}
	m.host.Process.RetryNow()
	return nil
}

func (m *Member) found(_ context.Context, founding peer.Founding) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.stored == nil:
		return channel.NotDone("%s has no settings yet", m.host.Name)
	case m.stored.Founding.Epoch >= founding.Epoch:
		return nil
	case !founding.Empty && !m.disk.hasData():
		return channel.NotDone("%s has lost its data since it was chosen", m.host.Name)
	}
	next := *m.stored
	next.Founding, next.Founded = founding, false
	if err := m.store(next); err != nil {
		return err
	}
	if m.run != nil {
		m.host.Process.Restart()
	}
	m.host.Process.RetryNow()
	return nil
}

// Package member is the agent's half of Memcached.
package member

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"sync"

	"drover.dev/drover/examples/memcached/server"
	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
)

type member struct {
	host     agent.Host
	settings agent.Kept[server.Settings]
	// proven holds the last settings with which the server has answered.
	proven agent.Kept[server.Settings]

	// mu is never held while waiting for the server.
	mu    sync.Mutex
	trial agent.Trial
	// run is nil between two runs.
	run *run
}

// run is one start of the server.
type run struct {
	options map[string]string
	served  bool
	// silence is why the last question got no answer.
	silence error
}

// New returns the member that runs on host.
func New(host agent.Host) (agent.Member, error) {
	m := &member{host: host}
	return m, errors.Join(m.settings.Open(host, "settings.json"), m.proven.Open(host, "proven.json"))
}

// HasData is false, since a cache keeps nothing on its volume.
func (m *member) HasData() bool { return false }

func (m *member) Run(ctx context.Context) error {
	agent.RunLoops(ctx, m.host.Process.Keep(m), m.watch)
	return nil
}

func (m *member) Ready() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.run == nil {
		return agent.ErrNotRunning
	}
	return m.run.silence
}

func (m *member) Facts(ctx context.Context) (json.RawMessage, error) {
	version, options, err := m.poll(ctx)
	facts := server.Facts{Version: version, Options: options, Down: !m.host.Process.Running()}
	if err != nil {
		facts.Silence = err.Error()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	facts.Settings, facts.Rejected = m.settings.Get(), m.trial.Rejected()
	return json.Marshal(facts)
}

func (m *member) Register(verbs *channel.Server) {
	channel.HandleAction(verbs, server.Configure, m.configure)
}

func (m *member) configure(_ context.Context, settings server.Settings) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if old := m.settings.Get(); old != nil && maps.Equal(old.Options, settings.Options) {
		return nil
	}
	if err := m.settings.Set(settings); err != nil {
		return err
	}
	m.trial = agent.Trial{} // Its verdict was on the old options.
	m.host.Process.RetryNow()
	return nil
}

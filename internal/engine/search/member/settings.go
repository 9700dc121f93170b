package member

import (
	"context"
	"maps"
	"path/filepath"
	"strings"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/vfs"
)

// stored is what the agent needs to start the server with no operator.
type stored struct {
	Settings     *node.Settings    `json:"settings,omitempty"`
	Certificates node.Certificates `json:"certificates,omitzero"`
	// Proven is the last config of the user's with which the server has served.
	Proven map[string]string `json:"proven,omitempty"`
	// PasswordID is that of the last logins given to the server, so that a node that missed a change does not undo it.
	PasswordID string `json:"passwordID,omitempty"`
}

// launch is what the next start would have. It needs mu, and settings.
func (m *Member) launch() node.Launch {
	launch := m.stored.Settings.Launch
	launch.Config = m.trial.Pick(launch.Config, m.stored.Proven)
	return launch
}

// store changes what is stored. It needs mu.
func (m *Member) store(change func(*stored)) error {
	next := m.stored
	change(&next)
	if err := m.storedOn.Write(next); err != nil {
		return err
	}
	m.stored = next
	m.changed.Ring()
	return nil
}

func (m *Member) configure(_ context.Context, settings node.Settings) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.stored.Settings
	err := m.store(func(next *stored) {
		if next.Settings = &settings; before == nil {
			next.Proven = settings.Fallback
		}
	})
	if err != nil {
		return err
	}
	if before == nil || !maps.Equal(before.Config, settings.Config) {
		m.trial = agent.Trial{}
	}
	// A node that has no cluster yet loses nothing by starting again.
	if m.run != nil && (m.run.era != settings.Era || m.identity.ClusterUUID == "" && m.run.launch.Secure != settings.Secure) {
		m.host.Process.Restart()
	}
	m.host.Process.RetryNow()
	return nil
}

func (m *Member) certify(_ context.Context, certificates node.Certificates) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.store(func(next *stored) { next.Certificates = certificates })
}

func (m *Member) locate(_ context.Context, seeds []string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seeds = seeds
	_ = m.seedsOn.Jot(seeds) // A full disk must not keep nodes apart.
	return m.writeSeeds()
}

// writeSeeds needs mu. The server reads the file anew each time that it looks for a master.
func (m *Member) writeSeeds() error {
	var lines strings.Builder
	for _, ip := range m.seeds {
		if strings.Contains(ip, ":") {
			ip = "[" + ip + "]"
		}
		lines.WriteString(ip + "\n")
	}
	return vfs.ReplaceFile(filepath.Join(m.configDir(), "unicast_hosts.txt"), []byte(lines.String()), false)
}

package member

import (
	"context"
	"log/slog"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/access"
	"drover.dev/drover/internal/engine/redis/files"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/logins"
)

// moduleGlob finds what the entrypoint of the Redis 8 image would load.
const moduleGlob = "/usr/local/lib/redis/modules/*.so"

// HasData reports whether the volume holds keys, or could.
func (m *Member) HasData() bool { return m.has(files.Manifest) || m.has(files.Snapshot) }

func (m *Member) has(name string) bool { return exists(m.dataPath(name)) }

// Command prepares a closed start of the server from what is on the volume.
func (m *Member) Command(ctx context.Context) (*exec.Cmd, error) {
	select {
	case <-m.configured:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := m.host.Quarantine.Clear(ctx, m.checkFiles, m.repair); err != nil {
		return nil, err
	}
	m.acting.Lock()
	defer m.acting.Unlock()
	if !m.judged {
		// Another version of the server may take a config that the last one rejected.
		if err := m.adopt(ctx, m.stored.Settings); err != nil {
			return nil, err
		}
	}

	if err := m.dropIdentityWithoutData(); err != nil {
		return nil, err
	}
	listening, err := m.listening()
	if err != nil {
		return nil, err
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	config := m.tuned(m.stored.Accepted)
	maps.Copy(config, closed)
	// The server loads only the kind of file that this setting names, and starts empty if that is missing.
	// So the disk decides, and the user's choice is applied once the data is in memory.
	if m.HasData() {
		config["appendonly"] = yesNo(m.has(files.Manifest))
	}
	m.run = m.newRun(config)
	return m.serverCommand(context.WithoutCancel(ctx), slices.Concat(listening, m.fixedLines(), m.topology.lines()), config), nil
}

func (m *Member) listening() ([][]string, error) {
	lines, err := access.Listen(node.Port, m.stored.Settings.TLS, m.identity, m.host.RunDir)
	if err != nil || !m.stored.Settings.PrivateBus {
		return lines, err
	}
	toPeers, err := access.ListenToPeers(node.PeerPort, m.host.Key.Password("bus"), m.host.RunDir)
	return append(lines, toPeers...), err
}

// dropIdentityWithoutData makes a member whose data files are gone a new, empty member.
// Under its old node ID it would claim its slots, and its replicas would copy the emptiness.
func (m *Member) dropIdentityWithoutData() error {
	if m.HasData() {
		return m.topology.prepare(false)
	}
	var persisted bool
	m.update(func() { persisted = m.copy.Kept != node.KeptSome })
	if persisted {
		slog.Warn("the data files are gone; starting as a new member")
	}
	if err := m.topology.prepare(persisted); err != nil {
		return err
	}
	m.update(func() {
		m.copy = node.Copy{}
		m.view, _ = m.topology.saved()
	})
	return m.copyOn.Remove()
}

// Exited notes how much of the server's memory has reached the disk.
func (m *Member) Exited(exit agent.Exit) {
	if words := unloadable.FindString(exit.Cause); exit.GaveUp && words != "" {
		m.refusal.Store(&words)
	}
	m.sealLastWrites(exit.Clean)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.copy.Live && exit.Clean && (m.run.info.AppendOnly || m.run.applied["save"] != "") {
		m.copy.Kept = node.KeptAll
	}
	m.copy.Live = false
	m.noteCopy(true)
	m.run = nil
	m.armBackstop()
	if view, err := m.topology.saved(); err == nil {
		m.view = view
	}
}

// Complaint picks the cause of an exit from the server's output.
func (*Member) Complaint(output string) string { return access.Complaint(output) }

// fixedLines are the settings that Drover owns on every server. It needs mu.
func (m *Member) fixedLines() [][]string {
	replicator := node.ReplicationUser(m.host.Group)
	return [][]string{
		{"dir", m.host.DataDir},
		{"unixsocket", m.socket()},
		{"protected-mode", "no"},
		{"masteruser", replicator},
		{"masterauth", m.host.Key.Password(replicator)},
		slices.Concat([]string{"user", logins.DefaultUser}, access.Passwords(m.stored.Settings.Logins[logins.DefaultUser]), access.DefaultRules(m.stored.Settings.Logins)),
		access.OwnUser(m.host.Key, node.AdminUser, access.Everything...),
		access.OwnUser(m.host.Key, replicator, "off", "+psync", "+sync", "+replconf", "+ping"),
	}
}

// serverCommand passes the config on standard input, so that no secret lies in a file or an argument.
func (m *Member) serverCommand(ctx context.Context, fixed [][]string, config map[string]string) *exec.Cmd {
	lines := slices.Clone(fixed)
	modules, _ := filepath.Glob(moduleGlob)
	for _, module := range modules {
		lines = append(lines, []string{"loadmodule", module})
	}
	for _, name := range slices.Sorted(maps.Keys(config)) {
		lines = append(lines, []string{name, config[name]})
	}
	command := exec.CommandContext(ctx, m.binary, "-")
	command.Stdin = strings.NewReader(access.Spell(lines))
	return command
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

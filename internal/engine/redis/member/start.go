package member

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/access"
	"drover.dev/drover/internal/engine/redis/files"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/logins"
	"drover.dev/drover/internal/vfs"
)

// moduleGlob finds what the entrypoint of the Redis 8 image would load.
const moduleGlob = "/usr/local/lib/redis/modules/*.so"

// HasData reports whether the volume holds keys, or could.
func (m *Member) HasData() bool { return m.has(files.Manifest) || m.has(files.Snapshot) }

func (m *Member) has(name string) bool { return vfs.Exists(m.host.DataPath(name)) }

// Command prepares a closed start of the server from what is on the volume.
func (m *Member) Command(ctx context.Context) (none agent.Command, err error) {
	if err := m.stored.Await(ctx); err != nil {
		return none, err
	}
	if err := m.host.Quarantine.Clear(ctx, m.checkFiles, m.repair); err != nil {
		return none, err
	}
	m.acting.Lock()
	defer m.acting.Unlock()
	if !m.judged {
		// Another version of the server may take a config that the last one rejected.
		if err := m.adopt(ctx, m.stored.Get().Settings); err != nil {
			return none, err
		}
	}
	if err := m.dropIdentityWithoutData(ctx); err != nil {
		return none, err
	}
	listening, err := m.listener().Lines(m.tlsStage())
	if err == nil {
		err = m.splitter.Enter(m.tlsStage())
	}
	if err != nil {
		return none, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.memoryLimit.Store(m.host.MemoryLimit())
	config := m.tuned(m.stored.Get().Accepted)
	maps.Copy(config, refusing)
	// The server loads only the kind of file that this setting names, and starts empty if that is missing.
	// So the disk decides, and the user's choice is applied once the data is in memory.
	if m.HasData() {
		config["appendonly"] = yesNo(m.has(files.Manifest))
	}
	m.run = m.newRun(config)
	m.host.Process.Answered()
	return m.serverCommand(slices.Concat(listening, m.fixedLines(), m.topology.lines()), config), nil
}

// dropIdentityWithoutData makes a member whose data files are gone a new, empty member.
// Under its old node ID it would claim its slots, and its replicas would copy the emptiness.
func (m *Member) dropIdentityWithoutData(ctx context.Context) error {
	if m.HasData() {
		return m.topology.prepare(ctx, false)
	}
	var persisted bool
	m.update(func() { persisted = m.copy.Kept != node.KeptSome })
	if persisted {
		slog.Warn("the data files are gone; starting as a new member")
	}
	if err := m.topology.prepare(ctx, persisted); err != nil {
		return err
	}
	if order := m.stored.Get().Settings.Follow; order.Copies() {
		if err := m.topology.followStandIn(order); err != nil {
			return err
		}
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
	m.splitter.Stop()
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
	m.pollDue.Ring()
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
		slices.Concat([]string{"user", logins.DefaultUser}, access.Passwords(m.stored.Get().Settings.Logins[logins.DefaultUser]), access.DefaultRules(m.stored.Get().Settings.Logins)),
		access.OwnUser(m.host.Key, node.AdminUser, access.Everything...),
		access.OwnUser(m.host.Key, replicator, "off", "+psync", "+sync", "+replconf", "+ping"),
	}
}

// serverCommand passes the config on standard input, so that no secret lies in a file or an argument.
func (m *Member) serverCommand(fixed [][]string, config map[string]string) agent.Command {
	lines := slices.Clone(fixed)
	for _, module := range vfs.Glob(m.host.Root + moduleGlob) {
		lines = append(lines, []string{"loadmodule", module})
	}
	for _, name := range slices.Sorted(maps.Keys(config)) {
		lines = append(lines, []string{name, config[name]})
	}
	return agent.Command{Path: m.binary, Args: []string{"-"}, Input: access.Spell(lines)}
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

package member

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/vfs"
)

func (m *Member) configDir() string { return filepath.Join(m.host.RunDir, "config") }

func (m *Member) imageConfigDir() string { return filepath.Join(m.home, "config") }

// imageVersion goes by the name of the server's jar.
func (m *Member) imageVersion() (version string) {
	prefix := filepath.Join(m.home, "lib", m.dialect.Program+"-")
	for _, jar := range vfs.Glob(prefix + "[0-9]*.jar") {
		version = strings.TrimSuffix(strings.TrimPrefix(jar, prefix), ".jar")
	}
	return version
}

func atLeast(version string, major, minor int) bool {
	var has [2]int
	_, _ = fmt.Sscanf(version, "%d.%d", &has[0], &has[1]) // One that cannot be read counts as old.
	return slices.Compare(has[:], []int{major, minor}) >= 0
}

// Command prepares a start of the server from what is on the volume.
func (m *Member) Command(ctx context.Context) (none agent.Command, err error) {
	if err := m.host.Quarantine.Clear(ctx, m.checkFiles, m.repair); err != nil {
		return none, err
	}
	for {
		setup, ready := m.nextSetup()
		if ready {
			if err := m.prepare(ctx, setup); !errors.Is(err, errLacksSecurity) {
				return m.begin(setup, err)
			}
		}
		select {
		case <-m.changed:
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

// nextSetup reports false while the operator has not sent all that a start needs.
func (m *Member) nextSetup() (*setup, bool) {
	secrets := m.secretsDigest()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stored.Settings == nil || m.stored.Settings.Secure && m.stored.Certificates.Authority == "" {
		return nil, false
	}
	if !m.HasData() {
		m.identity = node.Identity{}
	}
	next := &setup{
		Settings: *m.stored.Settings, dialect: m.dialect, host: m.host, certificates: m.stored.Certificates, identity: m.identity,
		home: m.home, version: m.imageVersion(), dataDir: m.dataDir(), memoryLimit: m.host.MemoryLimit(), mayMap: mayMapManyFiles(), secrets: secrets,
		mountsClaims: vfs.Exists(protocol.ClaimsDir),
	}
	next.Launch = m.launch()
	return next, true
}

var errLacksSecurity = errors.New("the image lacks the security plugin")

func (m *Member) prepare(ctx context.Context, s *setup) error {
	if err := m.installPlugins(ctx, s.Plugins); err != nil {
		return err
	}
	// The image's folder is copied, since the server and its tools write there, and the user may have mounted files into it.
	m.mu.Lock()
	err := vfs.RemoveAll(m.configDir())
	if err == nil {
		err = errors.Join(vfs.CopyDir(m.imageConfigDir(), m.configDir()), m.writeSeeds())
	}
	m.mu.Unlock()
	if err != nil {
		return err
	}
	s.hasSecurity = m.dialect.SecurityPlugin == "" || vfs.Exists(filepath.Join(m.home, "plugins", m.dialect.SecurityPlugin))
	m.mu.Lock()
	m.lacksSecurity = s.Secure && !s.hasSecurity
	m.mu.Unlock()
	if s.Secure && !s.hasSecurity {
		return errLacksSecurity
	}
	files, err := s.files()
	if err = errors.Join(err, m.writeConfig(files)); err == nil {
		err = m.fillKeystore(ctx)
	}
	if err == nil && s.Secure {
		err = makePrivate(m.configDir())
	}
	if err == nil {
		m.salvage(ctx)
		err = m.enterEra(ctx, s)
	}
	return err
}

// enterEra cuts a node loose from a cluster that has been given up, or makes it the only master of what it knows of that one.
func (m *Member) enterEra(ctx context.Context, s *setup) error {
	if s.identity.Era >= s.Era {
		return nil
	}
	if s.identity.ClusterUUID != "" {
		action := "detach-cluster"
		if s.Founder {
			action = "unsafe-bootstrap"
		}
		if err := m.runTool(ctx, m.configDir(), "node", action); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	_ = m.versionOn.Remove()
	return m.noteIdentity(node.Identity{NodeID: s.identity.NodeID, Era: s.Era})
}

// noteIdentity needs mu.
func (m *Member) noteIdentity(identity node.Identity) error {
	if err := m.identityOn.Write(identity); err != nil {
		return err
	}
	m.identity = identity
	return nil
}

func (m *Member) begin(s *setup, failure error) (agent.Command, error) {
	if failure != nil {
		return agent.Command{}, failure
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.run = &run{
		launch: s.Launch, era: s.Era, secrets: s.secrets, certificates: s.certificates, unready: agent.ErrStarting,
		api:            s.api(func() node.Certificates { return m.agentCertificates(s.certificates) }),
		awaitsSecurity: s.Secure && m.dialect.SecurityPlugin != "",
	}
	if m.stored.Settings.Era != s.Era {
		m.host.Process.Restart()
	}
	return m.program(m.configDir(), m.dialect.Program), nil
}

func (m *Member) program(configDir, name string, args ...string) agent.Command {
	return agent.Command{Path: filepath.Join(m.home, "bin", name), Args: args, Env: []string{m.dialect.EnvPrefix + "_PATH_CONF=" + configDir}}
}

// runTool confirms whatever the tool asks.
func (m *Member) runTool(ctx context.Context, configDir, tool string, args ...string) error {
	command := m.program(configDir, m.dialect.Program+"-"+tool, args...)
	command.Input = strings.Repeat("y\n", 3)
	if output, err := m.host.RunTool(ctx, command); err != nil {
		return fmt.Errorf("%s-%s %s: %w: %s", m.dialect.Program, tool, args[0], err, agent.JavaComplaint(output))
	}
	return nil
}

// Exited draws from the end of a run what it says about the config.
func (m *Member) Exited(exit agent.Exit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.run.answered && exit.GaveUp && unreadableState.MatchString(exit.Cause) {
		m.unreadable = exit.Cause
	} else if !m.run.served {
		m.trial.Failed(exit, m.run.launch.Config, m.stored.Settings.Config, m.stored.Proven)
	}
	m.run.api.client.CloseIdleConnections()
	m.run = nil
}

// jsonLog turns the JSON logs of Elasticsearch into lines. It does not parse them, since the output may begin in the middle of one.
var jsonLog = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\"`, `"`, `":"`, "\n", `","`, "\n", `", "`, "\n", `"}`, "\n")

// Complaint picks the cause of an exit from the server's output.
func (*Member) Complaint(output string) string { return agent.JavaComplaint(jsonLog.Replace(output)) }

// mayMapManyFiles reports whether the kernel allows what the server demands for mmap. Raising that would take a privileged container.
func mayMapManyFiles() bool {
	const demanded = 262144
	text, _ := vfs.ReadFile("/proc/sys/vm/max_map_count")
	allowed, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return allowed >= demanded
}

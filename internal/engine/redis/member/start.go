package member

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/node"
)

// The server's files on the volume.
const (
	nodesFile    = "nodes.conf"
	snapshotFile = "dump.rdb"
	aofDir       = "appendonlydir"
	aofManifest  = aofDir + "/appendonly.aof.manifest"
)

// moduleGlob finds what the entrypoint of the Redis 8 image would load.
const moduleGlob = "/usr/local/lib/redis/modules/*.so"

// HasData reports whether the volume holds keys, or could.
func (m *Member) HasData() bool { return m.has(aofManifest) || m.has(snapshotFile) }

func (m *Member) has(name string) bool { return exists(m.dataPath(name)) }

// Command prepares a closed start of the server from what is on the volume.
func (m *Member) Command(ctx context.Context) (*exec.Cmd, error) {
	select {
	case <-m.configured:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	m.acting.Lock()
	defer m.acting.Unlock()
	if !m.judged {
		// Another version of the server may take a config that the last one rejected.
		if err := m.adopt(ctx, m.stored.Settings); err != nil {
			return nil, err
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.dropIdentityWithoutData(); err != nil {
		return nil, err
	}
	config := m.tuned(m.stored.Accepted)
	maps.Copy(config, closed)
	// The server loads only the kind of file that this setting names, and starts empty if that is missing.
	// So the disk decides, and the user's choice is applied once the data is in memory.
	if m.HasData() {
		config["appendonly"] = yesNo(m.has(aofManifest))
	}
	m.run = m.newRun(config)
	return m.serverCommand(context.WithoutCancel(ctx), m.fixedLines(), config), nil
}

// dropIdentityWithoutData makes a member whose data files are gone a new, empty member.
// Under its old node ID it would claim its slots, and its replicas would copy the emptiness.
func (m *Member) dropIdentityWithoutData() error {
	if m.HasData() {
		return nil
	}
	persisted := m.copy.Kept != node.KeptSome
	m.copy = node.Copy{}
	if !persisted {
		return m.copyOn.Remove()
	}
	slog.Warn("the data files are gone; starting as a new member")
	m.view = nil
	if err := os.RemoveAll(m.dataPath(nodesFile)); err != nil {
		return err
	}
	return m.copyOn.Remove()
}

// Exited notes how much of the server's memory has reached the disk.
func (m *Member) Exited(exit agent.Exit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.copy.Live && exit.Clean && (m.run.info.AppendOnly || m.run.applied["save"] != "") {
		m.copy.Kept = node.KeptAll
	}
	m.copy.Live = false
	m.noteCopy(true)
	m.run = nil
	m.armBackstop()
	if view, err := m.readView(); err == nil {
		m.view = view
	}
}

var logPrefix = regexp.MustCompile(`^\d+:\w+ \d+ \w+ \d+ [\d:.]+ ([-.*#]) `)

// Complaint returns a config error whole, or else the server's last warning.
func (*Member) Complaint(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, ">>> ") }); at >= 0 {
		return strings.TrimPrefix(strings.Join(lines[at:], ": "), ">>> ")
	}
	for _, line := range slices.Backward(lines) {
		if prefix := logPrefix.FindStringSubmatch(line); prefix != nil && prefix[1] == "#" {
			return line[len(prefix[0]):]
		}
	}
	return logPrefix.ReplaceAllString(lines[len(lines)-1], "")
}

// fixedLines are the settings that never change while the server runs. It needs mu.
func (m *Member) fixedLines() [][]string {
	replicator := node.ReplicationUser(m.host.Group)
	return [][]string{
		{"dir", m.host.DataDir},
		{"port", strconv.Itoa(node.Port)},
		{"unixsocket", m.socket()},
		{"protected-mode", "no"},
		{"cluster-enabled", "yes"},
		{"cluster-config-file", nodesFile},
		{"cluster-port", strconv.Itoa(node.BusPort)},
		{"cluster-announce-ip", m.host.IP},
		{"cluster-allow-replica-migration", "no"},
		{"replica-announce-ip", m.host.IP},
		{"masteruser", replicator},
		{"masterauth", m.host.Key.Password(replicator)},
		{"user", "default", "on", passwordRule(m.stored.Settings.PasswordHash), "~*", "&*", "+@all"},
		{"user", node.AdminUser, "on", m.derivedRule(node.AdminUser), "~*", "&*", "+@all"},
		{"user", replicator, "off", m.derivedRule(replicator), "+psync", "+sync", "+replconf", "+ping"},
	}
}

func (m *Member) derivedRule(user string) string {
	return passwordRule(node.HashPassword(m.host.Key.Password(user)))
}

func passwordRule(hash string) string {
	if hash == "" {
		return "nopass"
	}
	return "#" + hash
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
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line[0])
		for _, word := range line[1:] {
			text.WriteString(" " + quote(word))
		}
		text.WriteByte('\n')
	}
	command := exec.CommandContext(ctx, m.binary, "-")
	command.Stdin = strings.NewReader(text.String())
	return command
}

// quote makes any text one word of a config file. The server itself splits it for settings that take several.
func quote(word string) string {
	var quoted strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&quoted, `\x%02x`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return `"` + quoted.String() + `"`
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

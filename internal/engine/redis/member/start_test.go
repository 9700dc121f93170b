package member

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/redis/files"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/logins"
	"drover.dev/drover/internal/tlsstage"
	"drover.dev/drover/internal/vfs"
)

func memberOn(t *testing.T, dataDir string) *Member {
	t.Helper()
	host := agent.Host{
		Group: "shard-0", Name: "cache-shard-0-0", IP: "127.0.0.1", DataDir: dataDir, RunDir: t.TempDir(),
		Key: channel.Key("key"), Machine: agent.Container{}, Process: agent.NewProcess(agent.Container{}), Quarantine: &agent.Quarantine{},
	}
	built, err := Sharded("redis-server")(host)
	if err != nil {
		t.Fatal(err)
	}
	m := built.(*Member)
	t.Cleanup(func() { _ = m.server.Close() })
	return m
}

// plant writes a whole file of the server's, with what that refers to.
func plant(t *testing.T, volume, name string) {
	t.Helper()
	const base, emptySnapshot = files.AppendDir + "/appendonly.aof.1.base.rdb", "REDIS0009\xff\x00\x00\x00\x00\x00\x00\x00\x00"
	text := map[string]string{
		files.Snapshot: emptySnapshot, base: emptySnapshot, files.Manifest: "file appendonly.aof.1.base.rdb seq 1 type b\n",
		nodesFile: strings.Repeat("a", 40) + " :6379@16379 myself,master - 0 0 0 connected\nvars currentEpoch 0 lastVoteEpoch 0\n",
	}[name]
	if err := vfs.EnsureFile(filepath.Join(volume, name), []byte(text)); err != nil {
		t.Fatal(err)
	}
	if name == files.Manifest {
		plant(t, volume, base)
	}
}

// memberWith returns a member that has restarted on a volume with these settings, this copy and these files.
func memberWith(t *testing.T, settings node.Settings, noted node.Copy, files ...string) *Member {
	t.Helper()
	first := memberOn(t, t.TempDir())
	if err := first.stored.Write(stored{Settings: settings, Accepted: settings.Config}); err != nil {
		t.Fatal(err)
	}
	if err := first.copyOn.Write(noted); err != nil {
		t.Fatal(err)
	}
	for _, name := range files {
		plant(t, first.host.DataDir, name)
	}
	return memberOn(t, first.host.DataDir)
}

var (
	// A quoted word of printable ASCII and \xNN, which the server and Go unquote alike.
	configWord = regexp.MustCompile(`"(?:[ !#-\[\]-~]|\\x[0-9a-f]{2})*"`)
	configLine = regexp.MustCompile(`^([a-z-]+)((?: ` + configWord.String() + `)+)\n$`)
)

// startConfig returns the words that the server would read, by directive. Those of a repeated one are joined.
func startConfig(t *testing.T, m *Member) map[string][]string {
	t.Helper()
	command, err := m.Command(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(command.Args, []string{"-"}) {
		t.Errorf("the arguments are %q", command.Args)
	}
	text, err := io.ReadAll(strings.NewReader(command.Input))
	if err != nil {
		t.Fatal(err)
	}
	config := map[string][]string{}
	for line := range strings.Lines(string(text)) {
		parts := configLine.FindStringSubmatch(line)
		if parts == nil {
			t.Fatalf("the line %q is not a name with quoted words", line)
		}
		for _, quoted := range configWord.FindAllString(parts[2], -1) {
			word, err := strconv.Unquote(quoted)
			if err != nil {
				t.Fatal(err)
			}
			config[parts[1]] = append(config[parts[1]], word)
		}
	}
	return config
}

var awkwardTexts = []string{
	"two words", `say "hi"`, `ends in \`, `\x41`, "it's", "# no comment", `$HOME ] <a> >b ~* +@all`,
	"one\nport 1", "\r\t\x00\x7f", "naïve ☃",
}

func TestConfigValueStaysOneWord(t *testing.T) {
	for _, text := range append([]string{""}, awkwardTexts...) {
		config := startConfig(t, memberWith(t, node.Settings{Config: map[string]string{"syslog-ident": text}}, node.Copy{}))
		if !slices.Equal(config["syslog-ident"], []string{text}) || !slices.Equal(config["port"], []string{"6379"}) {
			t.Errorf("%q arrives as %q, with port %q", text, config["syslog-ident"], config["port"])
		}
	}
}

func TestPasswordReachesTheServerOnlyAsAHash(t *testing.T) {
	hashRule := regexp.MustCompile(`^#[0-9a-f]{64}$`)
	for _, password := range append([]string{"nopass"}, awkwardTexts...) {
		hash := logins.Hash([]byte(password))
		users := startConfig(t, memberWith(t, node.Settings{Logins: node.Logins{"default": {Hashes: []string{hash}}}}, node.Copy{}))["user"]
		if !slices.Equal(users[:3], []string{"default", "on", "#" + hash}) || !hashRule.MatchString(users[2]) || slices.Contains(users, "nopass") {
			t.Errorf("%q gives the rules %q", password, users)
		}
	}
	if users := startConfig(t, memberWith(t, node.Settings{}, node.Copy{}))["user"]; !slices.Equal(users[:3], []string{"default", "on", "nopass"}) {
		t.Errorf("no password gives the rules %q", users)
	}
}

func TestServerStartsClosedWhateverTheConfig(t *testing.T) {
	open := map[string]string{"min-replicas-to-write": "0", "min-replicas-max-lag": "0"}
	config := startConfig(t, memberWith(t, node.Settings{Config: open}, node.Copy{}))
	for name := range open {
		if slices.Contains(config[name], "0") || len(config[name]) != 1 {
			t.Errorf("%s is %q", name, config[name])
		}
	}
	if users := config["user"]; users[slices.Index(users, "drover-shard-0")+3] != "off" {
		t.Errorf("replicas may log in at once: %q", users)
	}
}

func TestDiskDecidesWhichFileIsLoaded(t *testing.T) {
	for _, c := range []struct {
		asked, want string
		files       []string
	}{
		{"yes", "yes", nil},
		{"no", "no", nil},
		{"yes", "no", []string{files.Snapshot}},
		{"no", "yes", []string{files.Snapshot, files.Manifest}},
	} {
		m := memberWith(t, node.Settings{Config: map[string]string{"appendonly": c.asked}}, node.Copy{}, c.files...)
		if got := startConfig(t, m)["appendonly"]; !slices.Equal(got, []string{c.want}) {
			t.Errorf("appendonly %s with the files %q starts as %q", c.asked, c.files, got)
		}
	}
}

// The token of a loss is made from the Damage alone, so that it holds while the repair sets files aside.
func TestDamageThatReturnsIsAnotherIncident(t *testing.T) {
	m := memberWith(t, node.Settings{}, node.Copy{})
	var found []protocol.Damage
	for range 2 {
		if err := vfs.EnsureFile(m.host.DataPath(files.Manifest), []byte("garbled")); err != nil {
			t.Fatal(err)
		}
		damage, err := m.checkFiles()
		if err != nil || damage == nil {
			t.Fatalf("a garbled manifest gives %v and %v", damage, err)
		}
		found = append(found, *damage)
		if err := m.repair(protocol.Repair{Of: *damage}); err != nil {
			t.Fatal(err)
		}
	}
	if found[0].What != found[1].What || found[0] == found[1] {
		t.Errorf("the same flaw, twice, gives %+v", found)
	}
}

func TestIdentityGoesWithTheData(t *testing.T) {
	for name, c := range map[string]struct {
		kept                node.Kept
		files               []string
		identity, knowsCopy bool
	}{
		"the data is there":     {node.KeptAll, []string{nodesFile, files.Manifest}, true, true},
		"the data has gone":     {node.KeptRecent, []string{nodesFile}, false, false},
		"none was ever on disk": {node.KeptSome, []string{nodesFile}, true, false},
	} {
		m := memberWith(t, node.Settings{}, node.Copy{History: "h", Offset: 9, Kept: c.kept}, c.files...)
		startConfig(t, m)
		if m.has(nodesFile) != c.identity || (m.copy.History != "") != c.knowsCopy {
			t.Errorf("%s: nodes.conf is kept: %t, and the copy is %+v", name, m.has(nodesFile), m.copy)
		}
	}
}

// Volumes hold such files, so those in testdata must never be edited.
func TestNotesOfFormat1(t *testing.T) {
	m := memberOn(t, "testdata/format-1")
	want := &stored{
		Settings: node.Settings{
			Config: map[string]string{"hz": "many"}, Fallback: map[string]string{"hz": "15"}, Setting: tlsstage.Required.Setting(), Sentinels: 3,
			Logins:   node.Logins{"app": {Hashes: []string{"5e88", "6b86"}, Rules: []string{"+bad"}}},
			Announce: node.Announce{Host: "192.0.2.7", Port: 30001, Redirect: true},
			Lone:     true, Standby: true, Bar: node.Bar{IDs: []string{"a"}, Round: 2},
		},
		Accepted: map[string]string{"hz": "20"}, Rules: map[string][]string{"app": {"+get"}},
	}
	if !reflect.DeepEqual(m.stored.Get(), want) {
		t.Errorf("the settings are %+v", m.stored.Get())
	}
	if m.copy != (node.Copy{History: "f00d", Offset: 4096, NotedAt: 1700000000000, Kept: node.KeptRecent}) {
		t.Errorf("the copy is %+v", m.copy)
	}
}

func TestComplaint(t *testing.T) {
	const prefix = "7:M 01 Jan 2026 10:00:00.000 "
	for output, want := range map[string]string{
		"*** FATAL CONFIG FILE ERROR ***\nReading the configuration file, at line 2\n>>> 'hz \"x\"'\nargument couldn't be parsed\n": `'hz "x"': argument couldn't be parsed`,

		prefix + "# an early warning\n" + prefix + "# Bad file format\n" + prefix + "* bye\n": "Bad file format",

		prefix + "* starting\n" + prefix + "* bye\n": "bye",

		"": "",
	} {
		if got := new(Member).Complaint(output); got != want {
			t.Errorf("%q gives %q, want %q", output, got, want)
		}
	}
}

func TestServerThatCannotStartDoesNotCountAsRunning(t *testing.T) {
	m := memberWith(t, node.Settings{}, node.Copy{})
	m.binary = "no-such-server"
	ctx, cancel := context.WithCancel(t.Context())
	var keeping sync.WaitGroup
	keeping.Go(func() { m.host.Process.Keep(m)(ctx) })
	for m.host.Process.LastExit() == "" {
		time.Sleep(time.Millisecond)
	}
	cancel()
	keeping.Wait()
	if m.run != nil {
		t.Errorf("there is a run after: %s", m.host.Process.LastExit())
	}
}

func TestARosterOfFormat1StartsAReplica(t *testing.T) {
	volume := t.TempDir()
	if err := os.CopyFS(volume, os.DirFS("testdata/format-1")); err != nil {
		t.Fatal(err)
	}
	plant(t, volume, files.Snapshot)
	built, err := Unsharded("redis-server")(agent.Host{Process: agent.NewProcess(nil), Group: node.DataGroup, IP: "192.0.2.9", DataDir: volume, RunDir: t.TempDir(), Key: channel.Key("key"), Quarantine: &agent.Quarantine{}})
	if err != nil {
		t.Fatal(err)
	}
	m := built.(*Member)
	m.judged = true
	config := startConfig(t, m)
	key, _ := os.ReadFile(config["tls-key-file"][0])
	for name, want := range map[string]string{"replicaof": "192.0.2.2 30002", "replica-priority": "0", "port": "0", "tls-port": "6379", "cluster-enabled": ""} {
		if got := strings.Join(config[name], " "); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if self := m.topology.roster().Self; self.ID != "a" || self.Primary != (node.Term{ID: "b", Epoch: 7}) || string(key) != "KEY" {
		t.Errorf("it is %+v, with the key %q", self, key)
	}
}

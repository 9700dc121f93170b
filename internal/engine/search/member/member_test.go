package member

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/pki"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[Value any](t *testing.T, what string, got, want Value) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func expectError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want %q", err, cause)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func memberOn(t *testing.T, dialect *node.Dialect, volume string) *Member {
	t.Helper()
	m, err := Running(dialect)(agent.Host{Name: "m-0", IP: "192.0.2.1", DataDir: volume, RunDir: t.TempDir(), Key: []byte("key"), Machine: agent.Container{}, Process: agent.NewProcess(agent.Container{}), Quarantine: &agent.Quarantine{}})
	must(t, err)
	return m.(*Member)
}

func frozenVolume(t *testing.T) string {
	t.Helper()
	volume := t.TempDir()
	must(t, os.CopyFS(volume, os.DirFS("testdata/format-1")))
	return volume
}

func TestVolumeOfFormat1(t *testing.T) {
	m := memberOn(t, node.Elasticsearch, frozenVolume(t))
	expect(t, "settings", m.stored.Settings, &node.Settings{
		Config: map[string]string{"a.b": "1"}, Roles: node.Roles{}, Plugins: []string{"analysis-icu"}, Zone: "east", Secure: true,
		Fallback: map[string]string{"a.b": "2"}, ClusterName: "shop.logs", SeedHost: "logs-search-members",
		Password: node.Password{ID: "second", Hash: "HASH"}, Era: 2, Founder: true,
	})
	expect(t, "certificates", m.stored.Certificates, node.Certificates{
		Issued:    pki.Issued{Source: "print", Hosts: []string{"localhost"}, At: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)},
		Authority: "CA", Node: pki.Pair{Certificate: "NODE", Key: "NODE KEY"}, Agent: pki.Pair{Certificate: "AGENT", Key: "AGENT KEY"},
	})
	expect(t, "proven config", m.stored.Proven, map[string]string{"a.b": "3"})
	expect(t, "applied password", m.stored.PasswordID, "first")
	expect(t, "identity", m.identity, node.Identity{NodeID: "idA", ClusterUUID: "uuid", Era: 2, Version: 42})
	must(t, m.writeSeeds())
	expect(t, "seeds", read(t, m.configDir(), "unicast_hosts.txt"), "192.0.2.1\n[2001:db8::1]\n")
}

func TestAnIdentityGoesWithTheData(t *testing.T) {
	volume := frozenVolume(t)
	must(t, os.RemoveAll(filepath.Join(volume, "data")))
	expect(t, "identity", memberOn(t, node.Elasticsearch, volume).identity, node.Identity{})
}

func TestAReportHoldsNoSecret(t *testing.T) {
	facts, err := memberOn(t, node.Elasticsearch, frozenVolume(t)).Facts(t.Context())
	if text := string(facts); err != nil || strings.Contains(text, "HASH") || strings.Contains(text, "KEY") || !strings.Contains(text, "shop.logs") {
		t.Errorf("got %s, %v", facts, err)
	}
}

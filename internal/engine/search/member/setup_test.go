package member

import (
	"encoding/json"
	"strings"
	"testing"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/search/node"
)

func sampleSetup(dialect *node.Dialect, secure bool) *setup {
	return &setup{
		Config: map[string]string{"node.attr.rack": "r1"}, Roles: node.Roles{"data", "master"}, Zone: "east", Secure: secure,
		ClusterName: "shop.logs", SeedHost: "logs-search-members", Era: 1, Founder: true,
		dialect: dialect, host: agent.Host{Machine: agent.Container{}, Name: "m-0", IP: "192.0.2.1", RunDir: "/drover-run", Key: []byte("key")},
		dataDir: "/data/data", hasSecurity: true,
	}
}

func rendered(t *testing.T, s *setup, name string) string {
	t.Helper()
	files, err := s.files()
	must(t, err)
	return string(files[name])
}

func TestRenderedConfig(t *testing.T) {
	bare := sampleSetup(node.OpenSearch, false)
	bare.hasSecurity = false
	for name, s := range map[string]*setup{
		"elasticsearch-secure": sampleSetup(node.Elasticsearch, true), "elasticsearch-open": sampleSetup(node.Elasticsearch, false),
		"opensearch-secure": sampleSetup(node.OpenSearch, true), "opensearch-open": sampleSetup(node.OpenSearch, false), "opensearch-no-plugin": bare,
	} {
		expect(t, name, rendered(t, s, s.dialect.Program+".yml"), read(t, "testdata/config", name+".yml"))
	}
}

// YAML reads a JSON string on one line as JSON does.
func TestAUsersTextStaysText(t *testing.T) {
	for _, text := range []string{"", "no", "007", "null", "a: b # c", `"\`, "[a, b]", "{a: b}", "*a", "!!int 1", "<&>", "ü\u2028😀", "x\nnode.name: y"} {
		line := string(config{values: map[string]string{"a.b": text}}.render())
		var parsed string
		must(t, json.Unmarshal([]byte(strings.TrimPrefix(line, "a.b: ")), &parsed))
		if parsed != text || strings.IndexAny(line, "\n\u2028") != len(line)-1 {
			t.Errorf("%q is written as %q", text, line)
		}
	}
}

func TestOnlyAFounderWithNoClusterMayElectItself(t *testing.T) {
	for _, c := range []struct {
		founder  bool
		identity node.Identity
		want     bool
	}{
		{false, node.Identity{}, false},
		{true, node.Identity{Era: 1}, true},
		{true, node.Identity{Era: 1, ClusterUUID: "uuid"}, false},
	} {
		s := sampleSetup(node.Elasticsearch, false)
		s.Founder, s.identity = c.founder, c.identity
		if strings.Contains(rendered(t, s, "elasticsearch.yml"), "initial_master_nodes") != c.want {
			t.Errorf("wrong for %+v", c)
		}
	}
}

func TestNoRolesDiffersFromAll(t *testing.T) {
	s := sampleSetup(node.Elasticsearch, false)
	s.Roles = nil
	expect(t, "all roles are named", strings.Contains(rendered(t, s, "elasticsearch.yml"), "node.roles"), false)
	s.Roles = node.Roles{}
	expect(t, "no roles are named", strings.Contains(rendered(t, s, "elasticsearch.yml"), "node.roles: []\n"), true)
}

func TestHeapFollowsTheLimit(t *testing.T) {
	for limit, heap := range map[int64]string{0: "1024m", 768 << 20: "384m", 128 << 30: "30720m"} {
		s := sampleSetup(node.Elasticsearch, false)
		s.memoryLimit = limit
		expect(t, "options", rendered(t, s, "jvm.options.d/drover.options"),
			"-Xms"+heap+"\n-Xmx"+heap+"\n-XX:-HeapDumpOnOutOfMemoryError\n-Des.cgroups.hierarchy.override=/\n")
	}
}

package member

import (
	"slices"
	"strings"
	"testing"

	"drover.dev/drover/internal/engine/search/node"
)

const (
	askState = "GET /_cluster/state/version,nodes,metadata,routing_table?local=true&filter_path=version,nodes.*.name,metadata.cluster_coordination,routing_table," +
		"metadata.indices.*.settings.index.version,metadata.indices.*.settings.index.unassigned,metadata.indices.*.settings.index.verified_read_only"
	askHealth   = "GET /_cluster/health?local=true&filter_path=status&expand_wildcards=all"
	askSettings = "GET /_cluster/settings?flat_settings=true&master_timeout=2s"
	askWhy      = `POST /_cluster/allocation/explain {"index":"logs","shard":0,"primary":false,"current_node":"d-1"}`
	draining    = `{"persistent": {"cluster.routing.allocation.exclude._name": "d-1, d-2"}, "transient": {}}`
)

func TestView(t *testing.T) {
	view, version, err := scripted(t, node.Elasticsearch,
		exchange{askState, 200, fixture(t, "state-moving")}, exchange{askHealth, 200, `{"status": "red"}`}, exchange{askSettings, 200, draining},
		exchange{"GET /_cluster/state/metadata?local=true&filter_path=metadata.indices.*.in_sync_allocations", 200, `{"metadata": {"indices": {"lost": {"in_sync_allocations": {"0": ["b", "a"]}}}}}`},
	).view(t.Context())
	must(t, err)
	expect(t, "version", version, 42)
	expect(t, "view", view, &node.View{
		Health: "red", Nodes: map[string]string{"idM": "m-0", "idA": "d-0", "idB": "d-1", "idC": "d-2"},
		Voters: []string{"idM"}, ExcludedVoters: []string{"idOld"}, Allocation: node.Allocation{Excluded: []string{"d-1", "d-2"}},
		Shards: []node.Placement{
			{Index: "logs", Alike: 2, Copies: 2, Started: []string{"d-0", "d-1"}},
			{Index: "lost", Alike: 2, Copies: 1},
			{Index: "moving", Alike: 1, Copies: 2, Started: []string{"d-0"}, Arriving: []string{"d-1", "d-2"}},
			{Index: "new", Alike: 1, Copies: 1, New: true},
		},
		Lost: []node.LostShard{{Index: "lost", Since: "2030-01-01T00:00:00.000Z", Copies: "a,b"}},
	})
}

func TestViewSaysWhyADrainIsBlocked(t *testing.T) {
	explained, shard := fixture(t, "explain"), node.Shard{Index: "logs"}
	for name, c := range map[string]struct {
		reply exchange
		want  *node.Blocked
	}{
		"refused":       {exchange{askWhy, 200, explained}, &node.Blocked{Shard: shard, Node: "d-1", Why: "on d-0, it has a copy already"}},
		"no other node": {exchange{askWhy, 200, `{"can_move_to_other_node": "no", "move_explanation": "alone"}`}, &node.Blocked{Shard: shard, Node: "d-1", Why: "alone"}},
		"throttled":     {exchange{askWhy, 200, strings.Replace(explained, `other_node": "no"`, `other_node": "throttled"`, 1)}, nil},
		"no answer":     {exchange{askWhy, 503, noMaster}, nil},
	} {
		view, _, err := scripted(t, node.Elasticsearch,
			exchange{askState, 200, fixture(t, "state-still")}, exchange{askHealth, 200, `{"status": "green"}`}, exchange{askSettings, 200, draining}, c.reply,
		).view(t.Context())
		must(t, err)
		expect(t, name, view.Blocked, c.want)
	}
}

// A view without its shards or exclusions would make a node look drained.
func TestThereIsNoViewUnlessEveryPartWasRead(t *testing.T) {
	whole := []exchange{{askState, 200, fixture(t, "state-still")}, {askHealth, 200, `{"status": "green"}`}, {askSettings, 200, draining}}
	for i, failing := range whole {
		script := slices.Concat(whole[:i], []exchange{{failing.request, 503, noMaster}})
		expect(t, failing.request, new(viewer).at(t.Context(), scripted(t, node.Elasticsearch, script...), 42), nil)
	}
}

func TestAllocationSettings(t *testing.T) {
	const exclude, awareness = `"cluster.routing.allocation.exclude._name"`, `"cluster.routing.allocation.awareness.attributes"`
	for reply, want := range map[string]node.Allocation{
		`{"persistent": {}, "transient": {}}`:                                          {},
		`{"persistent": {` + exclude + `: "a"}, "transient": {` + exclude + `: "b*"}}`: {Excluded: []string{"b*"}, Transient: true},
		`{"persistent": {` + exclude + `: ["a", "b"], ` + awareness + `: ["x", "y"]}}`: {Excluded: []string{"a", "b"}, Awareness: new("x,y")},
		`{"persistent": {` + awareness + `: ""}}`:                                      {Awareness: new("")},
	} {
		got, err := scripted(t, node.Elasticsearch, exchange{askSettings, 200, reply}).allocation(t.Context())
		must(t, err)
		expect(t, reply, got, want)
	}
}

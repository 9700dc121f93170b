package member

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/search/node"
)

// exchange is a request, as "METHOD URI BODY", and its reply.
type exchange struct {
	request string
	status  int
	reply   string
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	return read(t, "testdata/elasticsearch", name+".json")
}

// scripted returns the client of a server that expects exactly these requests.
func scripted(t *testing.T, dialect *node.Dialect, script ...exchange) *api {
	t.Helper()
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		request := strings.TrimSpace(r.Method + " " + r.RequestURI + " " + string(body))
		if len(script) == 0 || len(body) > 0 && r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("unexpected: %s with %v", request, r.Header)
			return
		}
		expect(t, "request", request, script[0].request)
		w.WriteHeader(script[0].status)
		_, _ = io.WriteString(w, script[0].reply)
		script = script[1:]
	}))
	t.Cleanup(func() {
		if server.Close(); len(script) > 0 {
			t.Errorf("never sent: %s", script[0].request)
		}
	})
	return &api{dialect: dialect, base: server.URL, client: server.Client()}
}

const (
	askNode       = "GET /_nodes/_local/_none?filter_path=nodes.*.version"
	askLocalState = "GET /_cluster/state/version,master_node?local=true"
	acknowledged  = `{"acknowledged": true}`
	noMaster      = `{"error": {"root_cause": [], "type": "master_not_discovered_exception", "reason": null}, "status": 503}`
)

func TestANodeIsReadyOnlyWithAMaster(t *testing.T) {
	m := memberOn(t, node.Elasticsearch, t.TempDir())
	m.stored.Settings = &node.Settings{}
	m.run = &run{api: scripted(t, node.Elasticsearch,
		exchange{askNode, 200, `{"nodes": {"idA": {"version": "9.1.0-SNAPSHOT"}}}`},
		exchange{askLocalState, 200, `{"cluster_name": "c", "cluster_uuid": "_na_", "version": 0, "state_uuid": "s", "master_node": null}`},
		exchange{askLocalState, 200, `{"cluster_name": "c", "cluster_uuid": "uuid", "version": 7, "state_uuid": "s", "master_node": "idM"}`},
		exchange{askLocalState, 503, noMaster},
	)}
	expectError(t, m.probe(t.Context(), m.run), "no master")
	expect(t, "identity alone", m.identity, node.Identity{NodeID: "idA"})
	must(t, m.probe(t.Context(), m.run))
	must(t, m.Ready())
	expect(t, "identity once joined", m.identity, node.Identity{NodeID: "idA", ClusterUUID: "uuid", Version: 7})
	expect(t, "version", m.run.version, "9.1.0")
	expectError(t, m.probe(t.Context(), m.run), "no master")
	expectError(t, m.Ready(), "no master")
}

func TestOpenSearchHasItsOwnWordForMaster(t *testing.T) {
	a := scripted(t, node.OpenSearch, exchange{"GET /_cluster/state/version,cluster_manager_node?local=true", 200, `{"cluster_manager_node": "idM"}`})
	state, err := a.localState(t.Context())
	must(t, err)
	expect(t, "master", state.master(), "idM")
}

func TestRepliesThatAreFailures(t *testing.T) {
	for cause, reply := range map[string]exchange{
		"503: master_not_discovered_exception": {askNode, 503, noMaster},
		"401: who are you":                     {askNode, 401, `{"error": {"type": "security_exception", "reason": "who are you"}, "status": 401}`},
		"503: not initialized":                 {askNode, 503, "not initialized\n"},
		"does not name itself":                 {askNode, 200, "{}"},
		"unexpected EOF":                       {askNode, 200, `{"nodes": {"idA"`},
		"EOF":                                  {askNode, 200, ""},
	} {
		_, err := scripted(t, node.Elasticsearch, reply).localNode(t.Context())
		expectError(t, err, cause)
	}
}

func TestAllocate(t *testing.T) {
	const awareness, exclude = `"cluster.routing.allocation.awareness.attributes":`, `"cluster.routing.allocation.exclude._name":`
	for body, allocation := range map[string]node.Allocation{
		`{"persistent":{` + awareness + `null,` + exclude + `null}}`:                {},
		`{"persistent":{` + awareness + `"",` + exclude + `"d-1,d-2"}}`:             {Excluded: []string{"d-1", "d-2"}, Awareness: new("")},
		`{"persistent":{` + awareness + `null},"transient":{` + exclude + `"d-1"}}`: {Excluded: []string{"d-1"}, Transient: true},
	} {
		a := scripted(t, node.Elasticsearch, exchange{"PUT /_cluster/settings?timeout=1s&master_timeout=2s " + body, 200, acknowledged})
		must(t, a.allocate(t.Context(), allocation))
	}
}

func TestVotingExclusions(t *testing.T) {
	const exclude = "POST /_cluster/voting_config_exclusions?timeout=2s&node_ids=idA%2CidB"
	a := scripted(t, node.Elasticsearch,
		exchange{exclude, 429, `{"error": {"type": "timeout_exception", "reason": "timed out"}, "status": 429}`},
		exchange{exclude, 200, ""},
		exchange{"DELETE /_cluster/voting_config_exclusions?wait_for_removal=false", 200, ""},
	)
	expectError(t, a.excludeVoters(t.Context(), []string{"idA", "idB"}), "timed out")
	must(t, a.excludeVoters(t.Context(), []string{"idA", "idB"}))
	must(t, a.readmitVoters(t.Context(), protocol.Nothing{}))
}

const askStores = "GET /lost/_shard_stores?status=red"

func abandonment(number int) node.Abandonment {
	return node.Abandonment{Index: "lost", Number: number, Node: "d-0"}
}

func TestAbandonPrefersAStaleCopyThatIsWhole(t *testing.T) {
	for number, command := range []string{
		`"allocate_stale_primary":{"index":"lost","shard":0,"node":"idB"`,
		`"allocate_empty_primary":{"index":"lost","shard":1,"node":"d-0"`,
		`"allocate_empty_primary":{"index":"lost","shard":2,"node":"d-0"`,
	} {
		reroute := `POST /_cluster/reroute?filter_path=acknowledged&timeout=1s&master_timeout=2s {"commands":[{` + command + `,"accept_data_loss":true}}]}`
		a := scripted(t, node.Elasticsearch, exchange{askStores, 200, fixture(t, "stores")}, exchange{reroute, 200, acknowledged})
		must(t, a.abandon(t.Context(), abandonment(number)))
	}
}

func TestAbandonEmptiesNothingUnlessEveryNodeWasSearched(t *testing.T) {
	for cause, reply := range map[string]exchange{
		"503": {askStores, 503, noMaster},
		"idB": {askStores, 200, `{"failures": [{"node": "idB", "shard": 0, "index": "lost", "status": "INTERNAL_SERVER_ERROR",
			"reason": {"type": "node_not_connected_exception"}}], "indices": {"lost": {"shards": {"0": {"stores": []}}}}}`},
	} {
		expectError(t, scripted(t, node.Elasticsearch, reply).abandon(t.Context(), abandonment(0)), cause)
	}
}

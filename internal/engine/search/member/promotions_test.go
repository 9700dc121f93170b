package member

import (
	"fmt"
	"testing"

	"drover.dev/drover/internal/engine/search/node"
)

func TestOnlyTheMasterRestartsAPrimaryThatGotNoNewTerm(t *testing.T) {
	const (
		askTerms  = "GET /_cluster/state/version,metadata,routing_table?local=true&filter_path=version,metadata.indices.*.primary_terms,routing_table"
		askLocal  = "GET /_cluster/state/version,cluster_manager_node?local=true"
		askCancel = `POST /_cluster/reroute?filter_path=acknowledged&cluster_manager_timeout=2s {"commands":[{"cancel":{"index":"logs","shard":0,"node":"idB","allow_primary":true}}]}`
	)
	look := func(version, term int, copyID string, primary bool) []exchange {
		return []exchange{
			{askLocal, 200, fmt.Sprintf(`{"version": %d, "cluster_manager_node": "idM"}`, version)},
			{askTerms, 200, fmt.Sprintf(`{"version": %d, "metadata": {"indices": {"logs": {"primary_terms": {"0": %d}}}}, "routing_table": {"indices": {"logs": {"shards":
				{"0": [{"state": "STARTED", "primary": %t, "node": "idB", "allocation_id": {"id": %q}}]}}}}}`, version, term, primary, copyID)},
		}
	}
	for name, c := range map[string]struct {
		self string
		next []exchange
		idle *node.Shard
	}{
		"promoted in the same term": {"idM", append(look(2, 5, "b", true), exchange{askCancel, 200, acknowledged}), &node.Shard{Index: "logs"}},
		"the same, on a follower":   {"idA", look(2, 5, "b", true), &node.Shard{Index: "logs"}},
		"promoted in a new term":    {"idM", look(2, 6, "b", true), nil},
		"the primary has moved":     {"idM", look(2, 5, "moved", true), nil},
		"still a replica":           {"idM", look(2, 5, "b", false), nil},
	} {
		var p promotions
		must(t, p.mend(t.Context(), scripted(t, node.OpenSearch, look(1, 5, "b", false)...), c.self))
		must(t, p.mend(t.Context(), scripted(t, node.OpenSearch, c.next...), c.self))
		expect(t, name, p.example(), c.idle)
		must(t, p.mend(t.Context(), scripted(t, node.OpenSearch, look(3, 7, "b", true)...), c.self))
		expect(t, name+", after a later term", p.example(), nil)
	}
}

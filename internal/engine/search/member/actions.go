package member

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/search/node"
)

// clusterSettings has flat names. A nil value removes a setting.
type clusterSettings struct {
	Persistent map[string]*string `json:"persistent,omitempty"`
	Transient  map[string]*string `json:"transient,omitempty"`
}

func (a *api) allocate(ctx context.Context, allocation node.Allocation) error {
	var excluded *string
	if len(allocation.Excluded) > 0 {
		excluded = new(strings.Join(allocation.Excluded, ","))
	}
	settings := clusterSettings{Persistent: map[string]*string{node.AwarenessSetting: allocation.Awareness}}
	if allocation.Transient {
		settings.Transient = map[string]*string{node.ExcludeSetting: excluded}
	} else {
		settings.Persistent[node.ExcludeSetting] = excluded
	}
	_, err := call[nothing](ctx, a, http.MethodPut, "/_cluster/settings?timeout=1s&"+a.masterTimeout(), &settings)
	return err
}

const votingExclusions = "/_cluster/voting_config_exclusions"

// excludeVoters goes by ID, since an unknown name would be accepted too, and would use up one of ten places.
func (a *api) excludeVoters(ctx context.Context, ids []string) error {
	_, err := call[nothing](ctx, a, http.MethodPost, votingExclusions+"?timeout=2s&node_ids="+url.QueryEscape(strings.Join(ids, ",")), (*nothing)(nil))
	return err
}

func (a *api) readmitVoters(ctx context.Context, _ protocol.Nothing) error {
	_, err := call[nothing](ctx, a, http.MethodDelete, votingExclusions+"?wait_for_removal=false", (*nothing)(nil))
	return err
}

type primaryAllocation struct {
	Index          string `json:"index"`
	Shard          int    `json:"shard"`
	Node           string `json:"node"`
	AcceptDataLoss bool   `json:"accept_data_loss"`
}

// abandon prefers a stale copy to none. The server refuses both for a shard that has started meanwhile.
func (a *api) abandon(ctx context.Context, lost node.Abandonment) error {
	found, err := get[struct {
		Indices map[string]struct {
			Shards map[string]struct{ Stores []map[string]json.RawMessage }
		}
		Failures []struct {
			Node  string
			Shard int
		}
	}](ctx, a, "/"+url.PathEscape(lost.Index)+"/_shard_stores?status=red")
	if err != nil {
		return err
	}
	kind, allocation := "allocate_empty_primary", primaryAllocation{lost.Index, lost.Number, lost.Node, true}
	for _, store := range found.Indices[lost.Index].Shards[strconv.Itoa(lost.Number)].Stores {
		for id, value := range store {
			var holder struct{ Name string }
			if store["store_exception"] == nil && json.Unmarshal(value, &holder) == nil && holder.Name != "" {
				kind, allocation.Node = "allocate_stale_primary", id
			}
		}
	}
	for _, failure := range found.Failures {
		if failure.Shard == lost.Number && kind == "allocate_empty_primary" {
			return fmt.Errorf("the node with ID %s could not say whether it has a copy", failure.Node)
		}
	}
	body := struct {
		Commands []map[string]primaryAllocation `json:"commands"`
	}{[]map[string]primaryAllocation{{kind: allocation}}}
	_, err = call[nothing](ctx, a, http.MethodPost, "/_cluster/reroute?filter_path=acknowledged&timeout=1s&"+a.masterTimeout(), &body)
	return err
}

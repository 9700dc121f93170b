package plan

import (
	"fmt"

	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
)

// memory is the engine's part of the record.
type memory struct {
	// ClusterUUID is empty until the cluster has formed in this Era. Founder is set until then.
	ClusterUUID string   `json:"clusterUUID,omitempty"`
	Era         int      `json:"era,omitempty"`
	Founder     *founder `json:"founder,omitempty"`
	// Secure is how the cluster has formed. Nodes with and without TLS cannot talk, so it never changes.
	Secure *bool `json:"secure,omitempty"`
	// Oldest is the lowest version that a member last ran.
	Oldest string `json:"oldest,omitempty"`
	// OldestIndex is as in the last view.
	OldestIndex *node.OldIndex `json:"oldestIndex,omitempty"`
	// Labelled means that the pods which take clients have LabelClient, so that the Service may select by it.
	Labelled bool `json:"labelled,omitempty"`
	// HasAliases means that every member has been seen to take the second names of users, so that the binding may hold one.
	HasAliases bool `json:"hasAliases,omitempty"`
	// Roles are kept by group, since one that is being removed is not in the spec.
	Roles map[string]node.Roles `json:"roles,omitempty"`
	// Nodes tells who each member was when it last answered, so that a silent member differs from a lost one.
	Nodes    map[string]identity `json:"nodes,omitempty"`
	Voters   []string            `json:"voters,omitempty"`
	Accepted acceptance          `json:"accepted,omitzero"`

	// Drover's own part of settings that a person may use too.
	Draining       []string `json:"draining,omitempty"`
	ExcludedVoters []string `json:"excludedVoters,omitempty"`
	Unaware        bool     `json:"unaware,omitempty"`
}

type founder struct {
	// Loss is the token under which the last cluster was given up, if there was one.
	Loss   string `json:"loss,omitempty"`
	Member string `json:"member"`
	Volume string `json:"volume"`
}

type identity struct {
	ID      string `json:"id,omitempty"`
	Volume  string `json:"volume"`
	Version string `json:"version,omitempty"`
}

// History is what a spec must fit, beyond the highest release that has run.
type History struct {
	Secure               *bool
	Oldest               string
	OldestIndex          *node.OldIndex
	Roles                map[string]node.Roles
	Labelled, HasAliases bool
}

// HistoryOf reads it from the record.
func HistoryOf(record *lifecycle.Record) (History, error) {
	var recalled memory
	if err := lifecycle.Recall(record, &recalled); err != nil {
		return History{}, fmt.Errorf("cannot check the spec: %w", err)
	}
	return History{recalled.Secure, recalled.Oldest, recalled.OldestIndex, recalled.Roles, recalled.Labelled, recalled.HasAliases}, nil
}

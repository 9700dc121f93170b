package member

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/search/node"
)

const promotionInterval = 500 * time.Millisecond

// promotions finds replicas that became primaries with no new term. Such a one never takes a write, yet counts as started.
// OpenSearch drops the term when the election that promotes it takes in the restarted node of the old primary:
// https://github.com/opensearch-project/OpenSearch/issues/19150. No single state shows that, so every possible master compares them.
type promotions struct {
	version int64
	// replicaTerms holds, by allocation ID, the term in which a copy was last seen as a replica.
	replicaTerms map[string]int64

	mu   sync.Mutex
	idle []idlePrimary
}

// idlePrimary has the form of the command that cancels it.
type idlePrimary struct {
	Index        string `json:"index"`
	Shard        int    `json:"shard"`
	Node         string `json:"node"`
	AllowPrimary bool   `json:"allow_primary"`
}

type termsState struct {
	Version  int64
	Metadata struct {
		Indices map[string]struct {
			Terms map[int]int64 `json:"primary_terms"`
		}
	}
	RoutingTable routingTable `json:"routing_table"`
}

func (p *promotions) note(state *termsState) {
	terms, idle := map[string]int64{}, []idlePrimary(nil)
	for index, routing := range state.RoutingTable.Indices {
		for number, copies := range routing.Shards {
			term := state.Metadata.Indices[index].Terms[number]
			for _, one := range copies {
				switch id := one.Allocation.ID; {
				case id == "" || term == 0:
				case !one.Primary:
					terms[id] = term
				case p.replicaTerms[id] == term:
					terms[id], idle = term, append(idle, idlePrimary{index, number, one.Node, true})
				}
			}
		}
	}
	p.version, p.replicaTerms = state.Version, terms
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = idle
}

// example names one shard whose primary is idle, or is nil.
func (p *promotions) example() *node.Shard {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	first := slices.MinFunc(p.idle, func(a, b idlePrimary) int {
		return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.Shard, b.Shard))
	})
	return &node.Shard{Index: first.Index, Number: first.Shard}
}

// mend has the master start idle primaries again, which gives them a term. The last started copy of a shard stays in sync.
func (p *promotions) mend(ctx context.Context, server *api, self string) error {
	ctx, cancel := context.WithTimeout(ctx, viewTimeout)
	defer cancel()
	local, err := server.localState(ctx)
	if err != nil {
		return err
	}
	if local.Version != p.version {
		state, err := get[termsState](ctx, server,
			server.stateURL("version,metadata,routing_table", "version,metadata.indices.*.primary_terms,routing_table"))
		if err != nil {
			return err
		}
		p.note(&state)
	}
	if local.master() != self || len(p.idle) == 0 {
		return nil
	}
	err = server.cancel(ctx, p.idle...)
	slog.Warn("restarting primaries that were promoted with no new term", "count", len(p.idle), "error", err)
	return err
}

// cancel fails copies, which the master then starts again.
func (a *api) cancel(ctx context.Context, copies ...idlePrimary) error {
	type command struct {
		Cancel idlePrimary `json:"cancel"`
	}
	var body struct {
		Commands []command `json:"commands"`
	}
	for _, one := range copies {
		body.Commands = append(body.Commands, command{one})
	}
	_, err := call[nothing](ctx, a, http.MethodPost, "/_cluster/reroute?filter_path=acknowledged&"+a.masterTimeout(), &body)
	return err
}

func (m *Member) watchPromotions(ctx context.Context) {
	for ; m.dialect.DropsTerms && ctx.Err() == nil; agent.Pause(ctx, promotionInterval) {
		m.mu.Lock()
		run, self := m.run, m.identity.NodeID
		concerned := run != nil && run.served && run.launch.Roles.Master()
		m.mu.Unlock()
		if concerned {
			_ = run.promotions.mend(ctx, run.api, self) // The probe reports a server that does not answer.
		}
	}
}

package member

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"drover.dev/drover/internal/engine/search/node"
)

// explanation is the server's account of where a copy may be.
type explanation struct {
	CanAllocate string `json:"can_allocate"`
	CanMove     string `json:"can_move_to_other_node"`
	Why         string `json:"move_explanation"`
	Decisions   []struct {
		Node     string `json:"node_name"`
		Deciders []decider
	} `json:"node_allocation_decisions"`
}

type decider struct{ Decider, Decision, Explanation string }

// on leaves out what follows " [[", which is a dump of the shard's routing.
func (d decider) on(name string) string {
	why, _, _ := strings.Cut(d.Explanation, " [[")
	return "on " + name + ", " + why
}

// isRule reports whether only a change of the spec or of a setting would end the refusal. A full disk or an older version pass by themselves.
func (d decider) isRule() bool {
	return d.Decision == "NO" && slices.Contains([]string{"same_shard", "awareness", "filter", "data_tier", "shards_limit", "target_pool", "search_replica_allocation"}, d.Decider)
}

// explain is about the copy on a node, or with no node about one that has none.
func (a *api) explain(ctx context.Context, shard node.Shard, primary bool, on string) (explanation, error) {
	question := struct {
		Index   string `json:"index"`
		Shard   int    `json:"shard"`
		Primary bool   `json:"primary"`
		Node    string `json:"current_node,omitempty"`
	}{shard.Index, shard.Number, primary, on}
	return call[explanation](ctx, a, http.MethodPost, "/_cluster/allocation/explain", &question)
}

// blocked asks why a shard stays on an excluded node, once nothing else moves. Without an answer, status only says less.
func (a *api) blocked(ctx context.Context, state *clusterState, view *node.View) *node.Blocked {
	if slices.ContainsFunc(view.Shards, func(shard node.Placement) bool { return len(shard.Arriving) > 0 }) {
		return nil
	}
	latest, stuck, primary := -1, node.Blocked{}, false
	for _, shard := range view.Shards {
		for _, one := range state.RoutingTable.Indices[shard.Index].Shards[shard.Number] {
			// Drover's entries come after the user's, whose nodes it does not wait for.
			if at := slices.Index(view.Allocation.Excluded, view.Nodes[one.Node]); one.State == "STARTED" && at > latest {
				latest, stuck, primary = at, node.Blocked{Shard: shard.Shard, Node: view.Nodes[one.Node]}, one.Primary
			}
		}
	}
	if latest < 0 {
		return nil
	}
	answer, err := a.explain(ctx, stuck.Shard, primary, stuck.Node)
	if err != nil || answer.CanMove != "no" {
		return nil
	}
	for _, decision := range answer.Decisions {
		if stuck.Why == "" && len(decision.Deciders) > 0 && !slices.Contains(view.Allocation.Excluded, decision.Node) {
			stuck.Why = decision.Deciders[0].on(decision.Node)
		}
	}
	stuck.Why = cmp.Or(stuck.Why, answer.Why)
	return &stuck
}

// indicesAsked bounds the questions about shards that are placed alike.
const indicesAsked = 16

// findRoom asks about each placement that lacks a replica, and has a node to spare.
func (a *api) findRoom(ctx context.Context, state *clusterState, view *node.View, alike map[int][]node.Shard) {
	for at := range view.Shards {
		placement := &view.Shards[at]
		copies := state.RoutingTable.Indices[placement.Index].Shards[placement.Number]
		recovers := slices.ContainsFunc(copies, func(one shardCopy) bool { return one.State == "INITIALIZING" })
		if started := len(placement.Started); recovers || started == 0 || started >= min(placement.Copies, len(view.Nodes)) {
			continue
		}
		for _, shard := range slices.Backward(alike[at][:min(len(alike[at]), indicesAsked)]) {
			if placement.NoRoom, placement.Obstacle = a.whyNoRoom(ctx, shard); placement.NoRoom == "" {
				break
			}
		}
	}
}

// whyNoRoom returns a rule only if rules keep a missing replica off every node.
func (a *api) whyNoRoom(ctx context.Context, shard node.Shard) (rule, obstacle string) {
	answer, err := a.explain(ctx, shard, false, "")
	if err != nil || answer.CanAllocate != "no" {
		return "", ""
	}
	for _, decision := range answer.Decisions {
		at := slices.IndexFunc(decision.Deciders, decider.isRule)
		switch hasCopy := slices.ContainsFunc(decision.Deciders, func(d decider) bool { return d.Decider == "same_shard" }); {
		case len(decision.Deciders) == 0:
			return "", ""
		case at < 0:
			return "", decision.Deciders[0].on(decision.Node)
		case !hasCopy:
			rule = decision.Deciders[at].on(decision.Node)
		}
	}
	return cmp.Or(rule, "every data node has one"), ""
}

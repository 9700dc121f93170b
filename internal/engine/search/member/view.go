package member

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"drover.dev/drover/internal/engine/search/node"
)

const (
	viewTimeout = time.Minute
	// staleViewAge is how long a view is shown after the state has moved on, while the next one is being read.
	staleViewAge = 5 * time.Second
)

// viewer reads the cluster's state once for each of its versions, which in a large cluster may outlast a report.
type viewer struct {
	mu      sync.Mutex
	view    *node.View
	version int64
	// currentAt is when view was last known to be current, and steadySince when its nodes last changed.
	currentAt, steadySince time.Time
	reading                chan struct{}
}

// at returns the view of that version of the state or a later one, a recent one that is marked as stale, or nil.
func (v *viewer) at(ctx context.Context, server *api, version int64) *node.View {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.version < version {
		if v.reading == nil {
			v.reading = make(chan struct{})
			go v.read(context.WithoutCancel(ctx), server)
		}
		reading := v.reading
		v.mu.Unlock()
		select {
		case <-reading:
		case <-ctx.Done():
		}
		v.mu.Lock()
	}
	if v.version >= version {
		v.currentAt = time.Now()
	}
	if v.view == nil || time.Since(v.currentAt) > staleViewAge {
		return nil
	}
	view := *v.view
	view.Stale, view.SteadyFor = v.version < version, time.Since(v.steadySince)
	return &view
}

// exhausted reports whether this node is master, and has given up on starting a copy.
func (v *viewer) exhausted() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.view != nil && v.view.Exhausted && time.Since(v.currentAt) < time.Minute
}

func (v *viewer) read(ctx context.Context, server *api) {
	ctx, cancel := context.WithTimeout(ctx, viewTimeout)
	defer cancel()
	view, version, err := server.view(ctx)
	v.mu.Lock()
	defer v.mu.Unlock()
	close(v.reading)
	if v.reading = nil; err != nil {
		slog.Warn("cannot read the cluster's state", "error", err)
		return
	}
	if v.view == nil || !maps.Equal(v.view.Nodes, view.Nodes) || time.Since(v.currentAt) > staleViewAge {
		v.steadySince = time.Now()
	}
	v.view, v.version, v.currentAt = view, version, time.Now()
}

type clusterState struct {
	Version  int64
	Nodes    map[string]struct{ Name string }
	Metadata struct {
		Indices map[string]struct {
			Settings struct{ Index indexSettings }
		}
		Coordination struct {
			Voters   []string `json:"last_committed_config"`
			Excluded []struct {
				ID string `json:"node_id"`
			} `json:"voting_config_exclusions"`
		} `json:"cluster_coordination"`
	}
	RoutingTable routingTable `json:"routing_table"`
}

type routingTable struct {
	Indices map[string]struct{ Shards map[int][]shardCopy }
}

type shardCopy struct {
	State, Node    string
	Primary        bool
	RelocatingNode string                `json:"relocating_node"`
	Allocation     struct{ ID string }   `json:"allocation_id"`
	RecoverySource struct{ Type string } `json:"recovery_source"`
	Unassigned     struct {
		At       string
		Status   string `json:"allocation_status"`
		Details  string
		Delayed  bool
		Failures int `json:"failed_attempts"`
	} `json:"unassigned_info"`
}

func (a *api) state(ctx context.Context) (clusterState, error) {
	return get[clusterState](ctx, a, a.stateURL("version,nodes,metadata,routing_table", "version,nodes.*.name,metadata.cluster_coordination,routing_table,"+
		"metadata.indices.*.settings.index.version,metadata.indices.*.settings.index.unassigned,metadata.indices.*.settings.index.verified_read_only"))
}

// view reads the state first, so that all else is at least as new as the version that it returns.
func (a *api) view(ctx context.Context) (*node.View, int64, error) {
	state, err := a.state(ctx)
	if err != nil {
		return nil, 0, err
	}
	view, alike := state.summary()
	view.Delayed, view.Postponed, view.OldestIndex = len(state.delayed()) > 0, len(state.postponed()) > 0, state.oldestIndex(a.dialect)
	health, err := get[struct{ Status string }](ctx, a, "/_cluster/health?local=true&filter_path=status&expand_wildcards=all")
	if view.Health = health.Status; err == nil {
		view.Allocation, err = a.allocation(ctx)
	}
	if err == nil && len(view.Lost) > 0 {
		err = a.nameCopies(ctx, view.Lost)
	}
	if err == nil {
		view.Blocked = a.blocked(ctx, &state, view)
		a.findRoom(ctx, &state, view, alike)
	}
	return view, state.Version, err
}

func (a *api) nameCopies(ctx context.Context, lost []node.LostShard) error {
	state, err := get[struct {
		Metadata struct {
			Indices map[string]struct {
				InSync map[int][]string `json:"in_sync_allocations"`
			}
		}
	}](ctx, a, a.stateURL("metadata", "metadata.indices.*.in_sync_allocations"))
	for i, shard := range lost {
		lost[i].Copies = strings.Join(slices.Sorted(slices.Values(state.Metadata.Indices[shard.Index].InSync[shard.Number])), ",")
	}
	return err
}

// summary also returns, for each of the view's placements, one shard of each index that has it.
func (s *clusterState) summary() (view *node.View, alike map[int][]node.Shard) {
	alike = map[int][]node.Shard{}
	view = &node.View{Nodes: map[string]string{}, Voters: s.Metadata.Coordination.Voters}
	for id, member := range s.Nodes {
		view.Nodes[id] = member.Name
	}
	for _, excluded := range s.Metadata.Coordination.Excluded {
		view.ExcludedVoters = append(view.ExcludedVoters, excluded.ID)
	}
	kinds := map[string]int{}
	for _, index := range slices.Sorted(maps.Keys(s.RoutingTable.Indices)) {
		shards := s.RoutingTable.Indices[index].Shards
		for _, number := range slices.Sorted(maps.Keys(shards)) {
			placement := place(view, node.Shard{Index: index, Number: number}, shards[number])
			kind := fmt.Sprint(placement.Copies, placement.Started, placement.Arriving, placement.New)
			if _, known := kinds[kind]; !known {
				kinds[kind], view.Shards = len(view.Shards), append(view.Shards, placement)
			}
			at := kinds[kind]
			if view.Shards[at].Alike++; len(alike[at]) == 0 || alike[at][len(alike[at])-1].Index != index {
				alike[at] = append(alike[at], placement.Shard)
			}
		}
	}
	return view, alike
}

// maxLost bounds a report. Those beyond it make the next incident.
const maxLost, maxFailed = 2000, 8

// allocationAttempts is the default of index.allocation.max_retries.
const allocationAttempts = 5

// failedOnFiles finds the node and the exception in the master's only account of a copy that does not start from its own files.
var failedOnFiles = regexp.MustCompile(`(?s)^failed shard on node \[([^]]+)\].*\b((?:TranslogCorrupted|TruncatedTranslog|CorruptState|NoSuchFile|IndexNotFound|EOF)Exception)`)

func place(view *node.View, shard node.Shard, copies []shardCopy) node.Placement {
	placement := node.Placement{Shard: shard, Copies: len(copies)}
	for _, one := range copies {
		switch one.State {
		case "STARTED":
			placement.Started = append(placement.Started, view.Nodes[one.Node])
		case "RELOCATING":
			placement.Started, placement.Arriving = append(placement.Started, view.Nodes[one.Node]), append(placement.Arriving, view.Nodes[one.RelocatingNode])
		case "INITIALIZING":
			placement.Arriving = append(placement.Arriving, view.Nodes[one.Node])
		}
		if one.State == "UNASSIGNED" && one.Unassigned.Failures >= allocationAttempts {
			view.Exhausted = true
			if found := failedOnFiles.FindStringSubmatch(one.Unassigned.Details); found != nil && len(view.Failed) < maxFailed {
				view.Failed = append(view.Failed, node.FailedCopy{Shard: shard, Node: view.Nodes[found[1]], Why: found[2]})
			}
		}
		placement.New = placement.New || one.Primary && one.RecoverySource.Type == "EMPTY_STORE"
		if one.Primary && one.State == "UNASSIGNED" && one.Unassigned.Status == "no_valid_shard_copy" && len(view.Lost) < maxLost {
			view.Lost = append(view.Lost, node.LostShard{Shard: shard, Since: one.Unassigned.At})
		}
	}
	slices.Sort(placement.Started)
	slices.Sort(placement.Arriving)
	return placement
}

func (a *api) allocation(ctx context.Context) (allocation node.Allocation, err error) {
	settings, err := get[struct{ Persistent, Transient map[string]json.RawMessage }](ctx, a, "/_cluster/settings?flat_settings=true&"+a.masterTimeout())
	excluded := settings.Transient[node.ExcludeSetting]
	if allocation.Transient = excluded != nil; !allocation.Transient {
		excluded = settings.Persistent[node.ExcludeSetting]
	}
	allocation.Excluded = entriesOf(excluded)
	if awareness := settings.Persistent[node.AwarenessSetting]; awareness != nil {
		allocation.Awareness = new(strings.Join(entriesOf(awareness), ","))
	}
	return allocation, err
}

// entriesOf reads a setting that may have been given as a list, or as text with commas.
func entriesOf(value json.RawMessage) (entries []string) {
	var text string
	if json.Unmarshal(value, &text) != nil {
		_ = json.Unmarshal(value, &entries) // What is neither has no entries.
		return entries
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

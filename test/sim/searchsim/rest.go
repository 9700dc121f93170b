package searchsim

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/test/sim"
)

// object is a JSON object.
type object map[string]any

// within returns the object at a path, which it makes if need be.
func (o object) within(path ...string) object {
	for _, name := range path {
		if o[name] == nil {
			o[name] = object{}
		}
		o = o[name].(object)
	}
	return o
}

// accept speaks HTTP. Now and then the reading of the routing table outlasts a report.
func (s *server) accept() sim.Session {
	var dueAt time.Duration
	return func(input []byte) (used int, reply []byte, hangUp bool) {
		request, err := http.ReadRequest(bufio.NewReaderSize(bytes.NewReader(input), len(input)))
		if err != nil {
			return 0, nil, false
		}
		body, err := io.ReadAll(request.Body)
		if dueAt == 0 && strings.Contains(request.URL.Path, "nodes,metadata") && s.world.Roll(10) == 9 {
			s.world.Tally["slow view"]++
			dueAt = s.world.Now() + 3*sim.Tick
			s.staleUntil = dueAt + 2*sim.Tick
		}
		if err != nil || s.world.Now() < dueAt {
			return 0, nil, false
		}
		status := http.StatusOK
		answer, err := s.serve(request, body)
		if dueAt = 0; err != nil {
			status, answer = http.StatusServiceUnavailable, object{"error": object{"reason": err.Error()}}
		}
		text, _ := json.Marshal(answer) // It holds only what JSON can.
		return len(input), fmt.Appendf(nil, "HTTP/1.1 %d -\r\nContent-Length: %d\r\n\r\n%s", status, len(text), text), false
	}
}

func (s *server) serve(request *http.Request, body []byte) (object, error) {
	st := cmp.Or(s.disk.state, &state{uuid: "_na_"})
	switch path := request.URL.Path; {
	case strings.HasPrefix(path, "/_nodes/"):
		return object{"nodes": object{s.disk.id: object{"version": s.pod.Release.Version}}}, nil
	case strings.HasSuffix(path, "_manager_node"):
		local := object{"cluster_uuid": st.uuid, "version": st.version}
		if s.master != nil {
			local["cluster_manager_node"] = s.master.disk.id
		}
		return local, nil
	case strings.HasPrefix(path, "/_cluster/state/"):
		return st.describe(), nil
	case path == "/_cluster/health":
		return object{"status": st.health()}, nil
	case path == "/_cluster/settings" && request.Method == http.MethodGet:
		settings := object{node.ExcludeSetting: strings.Join(st.allocation.Excluded, ",")}
		if st.allocation.Awareness != nil {
			settings[node.AwarenessSetting] = *st.allocation.Awareness
		}
		return object{"persistent": settings}, nil
	case path == "/_cluster/allocation/explain":
		return st.explain(body), nil
	case strings.HasSuffix(path, "/_shard_stores"):
		return st.stores(), nil
	}
	return object{"acknowledged": true}, s.askMaster(request, body)
}

func (st *state) describe() object {
	whole := object{"version": st.version}
	for _, s := range st.nodes {
		whole.within("nodes", s.disk.id)["name"] = s.pod.Name
	}
	var excluded []object
	for _, id := range st.excludedVoters {
		excluded = append(excluded, object{"node_id": id})
	}
	whole.within("metadata")["cluster_coordination"] = object{"last_committed_config": st.voters, "voting_config_exclusions": excluded}
	for i := range st.shards {
		sh, number := &st.shards[i], strconv.Itoa(st.shards[i].Number)
		whole.within("metadata", "indices", sh.Index, "in_sync_allocations")[number] = sh.inSync
		whole.within("routing_table", "indices", sh.Index, "shards")[number] = st.copiesOf(sh)
	}
	return whole
}

func (st *state) copiesOf(sh *shard) (copies []object) {
	for _, p := range sh.placed {
		moving := slices.IndexFunc(sh.placed, func(other placed) bool { return other.from == p.on })
		switch one := (object{"node": p.on.disk.id, "state": "INITIALIZING"}); {
		case p.from != nil:
		case moving >= 0:
			one["state"], one["relocating_node"], copies = "RELOCATING", sh.placed[moving].on.disk.id, append(copies, one)
		case p.started:
			one["state"], copies = "STARTED", append(copies, one)
		default:
			copies = append(copies, one)
		}
	}
	for len(copies) < sh.wanted {
		copies = append(copies, object{"state": "UNASSIGNED"})
	}
	if copies[0]["primary"] = true; sh.isNew() {
		copies[0].within("recovery_source")["type"] = "EMPTY_STORE"
	} else if st.lost(sh) {
		copies[0]["unassigned_info"] = object{"allocation_status": "no_valid_shard_copy", "at": sh.downSince.String()}
	}
	return copies
}

func (st *state) lost(sh *shard) bool {
	return len(sh.placed) == 0 && !sh.isNew() && !slices.ContainsFunc(st.nodes, func(s *server) bool { return sh.currentOn(s.disk) })
}

func (st *state) health() string {
	colour := "green"
	for i := range st.shards {
		switch sh := &st.shards[i]; {
		case sh.serving(anywhere) == 0 && (!sh.isNew() || len(sh.placed) == 0):
			return "red"
		case sh.serving(anywhere) < sh.wanted:
			colour = "yellow"
		}
	}
	return colour
}

func (st *state) shardNamed(index string, number int) *shard {
	if at := slices.IndexFunc(st.shards, func(sh shard) bool { return sh.Index == index && sh.Number == number }); at >= 0 {
		return &st.shards[at]
	}
	return nil
}

// nodeNamed takes a name or an ID.
func (st *state) nodeNamed(name string) *server {
	if at := slices.IndexFunc(st.nodes, func(s *server) bool { return s.pod.Name == name || s.disk.id == name }); at >= 0 {
		return st.nodes[at]
	}
	return nil
}

func (st *state) explain(body []byte) object {
	var asked struct {
		Index string
		Shard int
		Node  string `json:"current_node"`
	}
	_ = json.Unmarshal(body, &asked) // What is not understood can move.
	if sh, on := st.shardNamed(asked.Index, asked.Shard), st.nodeNamed(asked.Node); sh != nil && on != nil && st.home(sh, on) == nil {
		return object{"can_move_to_other_node": "no", "move_explanation": "no other node may take it"}
	}
	return object{"can_move_to_other_node": "yes"}
}

func (st *state) stores() object {
	found := object{}
	for _, sh := range st.shards {
		var stores []object
		for _, s := range st.nodes {
			if s.disk.copies[sh.key] != "" {
				stores = append(stores, object{s.disk.id: object{"name": s.pod.Name}})
			}
		}
		found.within("indices", sh.Index, "shards", strconv.Itoa(sh.Number))["stores"] = stores
	}
	return found
}

package searchsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"drover.dev/drover/internal/engine/search/node"
)

const maxExcludedVoters = 10

// askMaster passes a change on to this node's master. An edit that fails must leave the state as it is.
func (s *server) askMaster(request *http.Request, body []byte) error {
	failure := errors.New("no master")
	if s.master == nil || !s.reaches(s.master) {
		return failure
	}
	s.master.change(func(next *state) {
		switch path := request.URL.Path; {
		case path == "/_cluster/settings":
			failure = s.allocate(next, body)
		case path == "/_cluster/reroute":
			failure = s.master.reroute(next, body)
		case request.Method == http.MethodDelete:
			next.excludedVoters, failure = nil, nil
		default:
			failure = next.excludeVoters(strings.Split(request.URL.Query().Get("node_ids"), ","))
		}
	})
	if failure == nil && s.world.Roll(16) == 15 {
		return errors.New("timed out")
	}
	return failure
}

func (s *server) allocate(next *state, body []byte) error {
	var settings struct{ Persistent map[string]*string }
	err := json.Unmarshal(body, &settings)
	next.allocation = node.Allocation{Awareness: settings.Persistent[node.AwarenessSetting]}
	if excluded := settings.Persistent[node.ExcludeSetting]; excluded != nil {
		next.allocation.Excluded = strings.Split(*excluded, ",")
	}
	if next.furnished && !slices.Contains(next.allocation.Excluded, usersEntry) {
		s.world.Failf("user's setting lost: the filter becomes %v", next.allocation.Excluded)
	}
	if next.allocation.Awareness != nil {
		s.world.Tally["awareness lifted"]++
	}
	return err
}

func (st *state) excludeVoters(ids []string) error {
	excluded := slices.Compact(slices.Sorted(slices.Values(slices.Concat(st.excludedVoters, ids))))
	if len(excluded) > maxExcludedVoters {
		return fmt.Errorf("the exclusions would exceed the maximum of [%d]", maxExcludedVoters)
	}
	st.excludedVoters = excluded
	return nil
}

// reroute knows the two commands that give a lost shard up.
func (s *server) reroute(next *state, body []byte) error {
	var request struct {
		Commands []map[string]struct {
			Index, Node string
			Shard       int
		}
	}
	err := json.Unmarshal(body, &request)
	for _, command := range request.Commands {
		for kind, lost := range command {
			sh, to := next.shardNamed(lost.Index, lost.Shard), next.nodeNamed(lost.Node)
			if sh == nil || len(sh.placed) > 0 || to == nil {
				return errors.New("the primary is already assigned, or there is no such node")
			}
			if s.checkAbandonment(sh); kind == "allocate_stale_primary" {
				sh.inSync = []string{to.disk.copies[sh.key]}
				s.placePrimary(next, sh)
			} else {
				sh.inSync = nil
				s.assign(sh, to, nil)
			}
		}
	}
	return err
}

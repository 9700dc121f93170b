package searchsim

import (
	"maps"
	"slices"
	"time"

	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/test/sim"
)

const staleViewAge = 5 * time.Second

// viewer mirrors the agent's, whose reading of a new state may outlast a report.
type viewer struct {
	view                   *node.View
	of                     *state
	version                int64
	currentAt, steadySince time.Duration
	// readAt is when the reading under way ends, or 0.
	readAt time.Duration
}

func (s *server) report() *node.View {
	v, st, now := &s.viewer, s.disk.state, s.world.Now()
	if v.version < st.version && v.readAt == 0 && s.world.Roll(5) == 4 {
		v.readAt = now + sim.Tick + s.world.Jitter(2)
	}
	if v.version < st.version && now >= v.readAt {
		view := st.summary()
		if v.view == nil || !maps.Equal(v.view.Nodes, view.Nodes) || now-v.currentAt > staleViewAge {
			v.steadySince = now
		}
		v.view, v.of, v.version, v.readAt = view, st, st.version, 0
	}
	if v.version >= st.version {
		v.currentAt = now
	}
	if v.view == nil || now-v.currentAt > staleViewAge {
		return nil
	}
	view := *v.view
	if view.Stale, view.SteadyFor = v.version < st.version, now-v.steadySince; view.Stale {
		s.world.Tally["stale view"]++
	}
	return &view
}

func (st *state) summary() *node.View {
	view := &node.View{Health: "green", Nodes: map[string]string{}, Voters: st.voters, ExcludedVoters: st.excludedVoters, Allocation: st.allocation}
	for _, s := range st.nodes {
		view.Nodes[s.disk.id] = s.pod.Name
	}
	for i := range st.shards {
		sh := &st.shards[i]
		placement := sh.placement()
		switch started := len(placement.Started); {
		case started == 0 && (!sh.isNew() || len(sh.placed) == 0):
			view.Health = "red"
		case started < sh.wanted && view.Health == "green":
			view.Health = "yellow"
		}
		if st.lost(sh) {
			view.Lost = append(view.Lost, node.LostShard{Shard: sh.Shard, Since: sh.downSince.String()})
		}
		at := slices.IndexFunc(view.Shards, func(p node.Placement) bool {
			return p.Copies == placement.Copies && p.New == placement.New && slices.Equal(p.Started, placement.Started) && slices.Equal(p.Arriving, placement.Arriving)
		})
		if at < 0 {
			at, view.Shards = len(view.Shards), append(view.Shards, placement)
		}
		view.Shards[at].Alike++
	}
	if !slices.ContainsFunc(view.Shards, func(p node.Placement) bool { return len(p.Arriving) > 0 }) {
		view.Blocked = st.blocked()
	}
	return view
}

func (sh *shard) placement() node.Placement {
	placement := node.Placement{Shard: sh.Shard, Copies: sh.wanted, New: sh.isNew()}
	for _, p := range sh.placed {
		if p.started {
			placement.Started = append(placement.Started, p.on.pod.Name)
		} else {
			placement.Arriving = append(placement.Arriving, p.on.pod.Name)
		}
	}
	slices.Sort(placement.Started)
	return placement
}

func (st *state) lost(sh *shard) bool {
	return len(sh.placed) == 0 && !sh.isNew() && !slices.ContainsFunc(st.nodes, func(s *server) bool { return sh.currentOn(s.disk) })
}

// blocked asks, as the agent does, only about the first copy on an excluded node.
func (st *state) blocked() *node.Blocked {
	for i := range st.shards {
		sh := &st.shards[i]
		for _, p := range sh.placed {
			switch {
			case !slices.Contains(st.allocation.Excluded, p.on.pod.Name):
			case st.home(sh, p.on) == nil:
				return &node.Blocked{Shard: sh.Shard, Node: p.on.pod.Name, Why: "no other node may take it"}
			default:
				return nil
			}
		}
	}
	return nil
}

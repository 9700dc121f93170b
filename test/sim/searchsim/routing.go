package searchsim

import (
	"slices"
	"time"

	"drover.dev/drover/test/sim"
)

// allocationDelay is far shorter than the server's minute, so that short runs see it end.
const allocationDelay = 10 * time.Second

// drop takes a node out of the cluster. A started replica takes the place of a primary that was on it.
func (s *server) drop(next *state, gone *server) {
	s.world.Notef("engine", "%s leaves the cluster", gone.pod.Name)
	next.nodes = slices.DeleteFunc(next.nodes, func(other *server) bool { return other == gone })
	for i := range next.shards {
		sh := &next.shards[i]
		if !sh.isOn(gone) {
			continue
		}
		wasPrimary := sh.placed[0].on == gone
		sh.placed = slices.DeleteFunc(sh.placed, func(p placed) bool { return p.on == gone || p.from == gone || wasPrimary && !p.started })
		if sh.delayedUntil = s.world.Now() + allocationDelay; len(sh.placed) == 0 {
			sh.downSince = s.world.Now()
		}
	}
}

// route makes at most one new assignment of the shard in a tick.
func (s *server) route(next *state, sh *shard) {
	if len(sh.placed) == 0 {
		s.placePrimary(next, sh)
		return
	}
	s.finishRecovery(sh)
	if !sh.placed[0].started || slices.ContainsFunc(sh.placed, func(p placed) bool { return !p.started }) {
		return
	}
	if len(sh.placed) < sh.wanted {
		to := next.home(sh, nil)
		// While the master asks the nodes what they have of the replica, it may move a primary that has to leave.
		overtaken := to != nil && !next.allows(sh, sh.placed[0].on, sh.placed[0].on) && s.world.Roll(2) == 1
		if to != nil && !overtaken && (to.disk.copies[sh.key] != "" || s.world.Now() >= sh.delayedUntil) {
			s.assign(sh, to, nil)
			return
		}
	} else {
		for _, other := range next.nodes {
			if s.backedBy(other) && !sh.isOn(other) {
				delete(other.disk.copies, sh.key)
			}
		}
	}
	for _, p := range sh.placed {
		// A copy also moves for the sake of balance, to a node that has none at all.
		if to := next.home(sh, p.on); to != nil && (!next.allows(sh, p.on, p.on) || next.load(to) == 0 && next.load(p.on) > 1) {
			s.assign(sh, to, p.on)
			return
		}
	}
}

// placePrimary starts an in-sync copy wherever it is, whatever the filter says.
func (s *server) placePrimary(next *state, sh *shard) {
	if sh.isNew() {
		if to := next.home(sh, nil); to != nil {
			s.assign(sh, to, nil)
		}
		return
	}
	for _, other := range next.nodes {
		if s.backedBy(other) && sh.currentOn(other.disk) {
			sh.placed = []placed{{on: other, id: other.disk.copies[sh.key], readyAt: s.world.Now() + s.world.Jitter(2)}}
			return
		}
	}
}

func (s *server) assign(sh *shard, to, from *server) {
	sh.placed = append(sh.placed, placed{on: to, from: from, id: s.world.NewID("copy-"), readyAt: s.world.Now() + sim.Tick + s.world.Jitter(5)})
}

func (s *server) finishRecovery(sh *shard) {
	at := slices.IndexFunc(sh.placed, func(p placed) bool { return !p.started })
	if at < 0 {
		return
	}
	p, primary := sh.placed[at], sh.placed[0].on
	if s.world.Now() < p.readyAt || !s.backedBy(p.on) || primary.ended || !primary.reaches(p.on) {
		return
	}
	s.world.Notef("engine", "%s starts on %s", sh.Shard, p.on.pod.Name)
	sh.placed[at] = placed{on: p.on, id: p.id, started: true}
	if p.from != nil {
		s.world.Tally["shard relocated"]++
		sh.placed[slices.IndexFunc(sh.placed, func(source placed) bool { return source.on == p.from })] = sh.placed[at]
		sh.placed = slices.Delete(sh.placed, at, at+1)
	}
	if p.on.disk.copies[sh.key] = p.id; at > 0 || sh.isNew() {
		sh.trimInSync()
	}
}

func (sh *shard) trimInSync() {
	sh.inSync = nil
	for _, p := range sh.placed {
		if p.started {
			sh.inSync = append(sh.inSync, p.id)
		}
	}
}

// home picks the node for a further copy, or for the one on from. It prefers one that has had it.
func (st *state) home(sh *shard, from *server) (best *server) {
	cost := func(s *server) int {
		if s.disk.copies[sh.key] != "" && from == nil {
			return -1
		}
		return st.load(s)
	}
	for _, s := range st.nodes {
		if s.roles.Data() && !sh.isOn(s) && st.allows(sh, s, from) && (best == nil || cost(s) < cost(best)) {
			best = s
		}
	}
	return best
}

// allows applies the filter, the rule of versions and zone awareness to a copy on to, in place of the one on from.
func (st *state) allows(sh *shard, to, from *server) bool {
	if slices.Contains(st.allocation.Excluded, to.pod.Name) ||
		to != from && len(sh.placed) > 0 && to.disk.release != sh.placed[0].on.disk.release && to.disk.release.Compare(sh.placed[0].on.disk.release) < 0 {
		return false
	}
	aware := st.allocation.Awareness == nil || *st.allocation.Awareness != ""
	elsewhere := func(s *server) bool { return s.roles.Data() && s.zone != to.zone }
	beside := func(p placed) bool { return p.on != from && p.on.zone == to.zone }
	// No index has more than two copies, so a second zone means one copy in each.
	return !aware || !slices.ContainsFunc(sh.placed, beside) || !slices.ContainsFunc(st.nodes, elsewhere)
}

func (st *state) load(s *server) (copies int) {
	for i := range st.shards {
		if st.shards[i].isOn(s) {
			copies++
		}
	}
	return copies
}

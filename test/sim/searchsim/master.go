package searchsim

import (
	"cmp"
	"slices"
)

// backedBy reports whether the other would acknowledge a state now.
func (s *server) backedBy(other *server) bool { return other.master == s && s.reaches(other) }

func (s *server) canCommit() bool {
	return s.master == s && carries(s.disk.state.voters, s.disk.state.nodes, s.backedBy)
}

// publish commits a state in one instant. The caller has seen to the quorum.
func (s *server) publish(next *state) {
	next.version++
	for _, other := range next.nodes {
		if s.backedBy(other) {
			other.disk.state, other.disk.term = next, next.term
		}
	}
	if s.latest == nil || next.founding >= s.latest.founding {
		s.latest = next
	}
}

// change commits an edit of the state, and reports whether it could.
func (s *server) change(edit func(*state)) bool {
	if !s.canCommit() {
		return false
	}
	next := s.disk.state.clone()
	edit(next)
	s.publish(next)
	return true
}

func (s *server) lead() {
	was, now := s.disk.state, s.world.Now()
	next := was.clone()
	for _, other := range was.nodes {
		switch {
		case s.backedBy(other):
			s.answeredAt[other], other.disk.state = now, was
		case other.ended && s.reaches(other):
			s.drop(next, other)
		case now-s.answeredAt[other] > noticeTime:
			s.world.Tally["silent node removed"]++
			s.drop(next, other)
		}
	}
	if !s.canCommit() {
		if len(next.nodes) < len(was.nodes) {
			s.master = nil
		}
		return
	}
	s.reconfigure(next)
	s.serveClients(next)
	for i := range next.shards {
		s.route(next, &next.shards[i])
	}
	if !next.equal(was) {
		s.publish(next)
	}
	if !slices.Contains(next.voters, s.disk.id) {
		s.world.Tally["master abdicated"]++
		s.master = nil
	}
}

// reconfigure follows the server's Reconfigurator: an odd number of voters, which falls below three only by exclusions.
func (s *server) reconfigure(next *state) {
	var live []string
	for _, other := range next.nodes {
		if other.roles.Master() {
			live = append(live, other.disk.id)
		}
	}
	eligible := func(id string) bool { return !slices.Contains(next.excludedVoters, id) }
	size := count(live, eligible)
	size = max(size-1+size%2, 1)
	if count(next.voters, eligible) >= 3 {
		size = max(size, 3)
	}
	rank := func(id string) int {
		return slices.Index([]bool{id == s.disk.id, slices.Contains(live, id) && slices.Contains(next.voters, id), slices.Contains(live, id), true}, true)
	}
	voters := slices.DeleteFunc(slices.Concat(live, next.voters), func(id string) bool { return !eligible(id) })
	slices.SortFunc(voters, func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) })
	voters = slices.Compact(voters)
	voters = voters[:min(size, len(voters))]
	if slices.Sort(voters); carries(voters, next.nodes, s.backedBy) && !slices.Equal(voters, next.voters) && s.world.Roll(3) != 2 {
		s.world.Notef("engine", "the voters are now %v", voters)
		next.voters = voters
	}
}

package zksim

import "time"

// link is the connection of a follower or an observer to its leader. Each end gives it up by itself.
type link struct {
	learner *server
	term    *term
	// heardAt is when the two last reached each other.
	heardAt  time.Duration
	observer bool
	// synced means that the learner has the leader's history, and upToDate that it has been told to serve.
	synced, upToDate bool
	dropped          bool
}

func (s *server) follow(leader *server) {
	s.leader, s.link = leader, &link{learner: s, term: leader.term, heardAt: s.world.Now(), observer: s.observes()}
	s.disk.acceptedEpoch, s.actAt = leader.term.epoch, s.world.Now()+s.world.Jitter(3)
	leader.term.links = append(leader.term.links, s.link)
}

func (l *link) heldByLearner() bool { return !l.learner.ended && l.learner.link == l }

func (s *server) heldByLeader() bool {
	return !s.leader.ended && s.leader.term == s.link.term && !s.link.dropped
}

func (s *server) inTouch() bool { return s.heldByLeader() && s.reaches(s.leader) }

// checkLeader notices at once a connection that the other end has closed, and a dark one in time.
func (s *server) checkLeader() {
	if s.reaches(s.leader) && !s.heldByLeader() || s.world.Now()-s.link.heardAt >= syncLimit {
		s.lookAgain()
	}
}

// takeProposals brings the learner's log in line with the leader's, unless it lags just now.
func (s *server) takeProposals() (acknowledges bool) {
	if s.world.Now() < s.actAt || s.disk.Full() {
		return false
	}
	from, log := s.leader.disk, s.leader.disk.log
	if s.link.observer {
		if !s.link.term.established {
			return false
		}
		log = s.link.term.committed
	}
	if !s.link.synced && !log.holds(s.disk.log) {
		s.world.Tally["log truncated"]++
	}
	if !s.link.observer || !s.link.synced {
		s.disk.proposed = from.committed.Newer(from.proposed)
	}
	s.link.synced, s.disk.hasData, s.disk.log, s.disk.currentEpoch = true, true, log, s.link.term.epoch
	if s.world.Roll(8) == 7 {
		s.actAt = s.world.Now() + s.world.Jitter(5)
	}
	return !s.link.observer
}

// takeCommits passes on what the leader has committed, as far as the learner has it.
func (s *server) takeCommits() {
	if !s.link.synced || s.world.Now() < s.actAt {
		return
	}
	if s.link.observer {
		s.disk.log = s.link.term.committed
	}
	if s.disk.log.holds(s.link.term.committed) {
		s.link.upToDate, s.applied, s.disk.spoilt = true, s.link.term.committed, false
		s.adopt(s.leader.disk.committed)
	}
}

package zksim

import (
	"slices"
	"time"

	"drover.dev/drover/internal/engine/zookeeper/peer"
)

// quorumCheckInterval is the server's tickTime.
const quorumCheckInterval = 2 * time.Second

// term is what a server knows while it leads.
type term struct {
	*reign
	links []*link
	// established means that a quorum has its history, so that it serves.
	established bool
	committed   mark
	checkAt     time.Duration
}

// lead is a leader's tick, in which a client most often writes.
func (s *server) lead() {
	now, t := s.world.Now(), s.term
	connected := only(s.id)
	t.links = slices.DeleteFunc(t.links, func(l *link) bool {
		if l.heldByLearner() && s.reaches(l.learner) {
			l.heardAt = now
		}
		if l.dropped = s.closed(l) || now-l.heardAt >= syncLimit; !l.dropped && !l.observer {
			connected |= only(l.learner.id)
		}
		return l.dropped
	})
	if now >= t.checkAt {
		if t.checkAt = now + quorumCheckInterval; !s.disk.quorate(connected) {
			s.world.Notef("engine", "%s has no quorum, and steps down", s.pod.Name)
			s.lookAgain()
			return
		}
	}
	if t.established && s.world.Roll(4) != 3 {
		s.disk.log = s.disk.log.next(t.reign)
	}
	s.broadcast()
}

func (s *server) closed(l *link) bool { return !l.heldByLearner() && s.reaches(l.learner) }

func (s *server) live(l *link) bool { return l.heldByLearner() && s.reaches(l.learner) }

func (s *server) broadcast() {
	t, acks := s.term, only(s.id)
	for _, l := range t.links {
		if s.live(l) && l.learner.takeProposals() {
			acks |= only(l.learner.id)
		}
	}
	if s.disk.quorate(acks) {
		s.commit(acks)
	}
	if !t.established {
		return
	}
	for _, l := range t.links {
		if s.live(l) && s.world.Roll(6) != 5 {
			l.learner.takeCommits()
		}
	}
	if s.disk.committed.SeatOf(s.id) != peer.Voter {
		s.world.Tally["leader removed"]++
		s.lookAgain()
	}
}

func (s *server) commit(acks idSet) {
	if s.disk.quorate(acks & s.sanctioned()) {
		s.acknowledge(s)
	}
	if s.disk.changing() {
		if !s.term.established {
			s.world.Tally["change finished by the next leader"]++
		}
		s.world.Notef("engine", "%s commits %v", s.pod.Name, s.disk.proposed)
		s.disk.committed, s.disk.proposed = s.disk.proposed, peer.Membership{}
	}
	s.term.established, s.term.committed, s.applied, s.disk.spoilt = true, s.disk.log, s.disk.log, false
}

// propose makes the checks of the server's PrepRequestProcessor.
func (s *server) propose(change peer.Change) (failure int32) {
	d := s.disk
	next := d.committed.With(change.Server, change.Seat)
	switch {
	case d.changing():
		return reconfigInProgress
	case change.Version != d.committed.Version:
		return badVersion
	case len(next.Voters) == 0:
		return badArguments
	case !s.forwarding().carries(next):
		return newConfigNoQuorum
	}
	d.log = d.log.next(s.term.reign).next(s.term.reign) // The first write opens the agent's session.
	next.Version = d.log.zxid()
	d.proposed = next
	return 0
}

// forwarding is the leader, and the followers that it takes to be in sync.
func (s *server) forwarding() idSet {
	ids := only(s.id)
	for _, l := range s.term.links {
		if l.synced && !l.observer && !s.closed(l) {
			ids |= only(l.learner.id)
		}
	}
	return ids
}

func (s *server) syncedVoters() int {
	if s.term == nil {
		return 0
	}
	return s.forwarding().votersOf(s.disk.committed)
}

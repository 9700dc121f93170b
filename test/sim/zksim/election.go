package zksim

import (
	"cmp"
	"slices"
)

// lookForLeader trades memberships with the voters, and joins a leader that a quorum of them names.
func (s *server) lookForLeader() {
	var answers []*server
	for id := range s.disk.electorate().all {
		other := s.contact(id)
		if other == nil || other == s {
			continue
		}
		if answers = append(answers, other); s.hear(other) {
			return
		}
		if other.looking() {
			other.hear(s)
		}
	}
	for _, leader := range answers {
		if leader.term == nil {
			continue
		}
		var naming idSet
		for _, other := range answers {
			if other == leader || other.leader == leader && !other.link.observer {
				naming |= only(other.id)
			}
		}
		if s.disk.quorate(naming) && leader.term.epoch >= s.disk.acceptedEpoch {
			s.follow(leader)
			return
		}
	}
}

func (s *server) hear(other *server) (adopted bool) {
	if adopted = other.disk.committed.Version > s.disk.committed.Version; adopted {
		s.world.Tally["membership adopted from a peer"]++
		s.world.Notef("engine", "%s takes %v from %s", s.pod.Name, other.disk.committed, other.pod.Name)
		s.adopt(other.disk.committed)
	}
	return adopted
}

func (s *server) votes() bool { return s.looking() && s.disk.hasData && !s.observes() }

func rank(a, b *server) int {
	return cmp.Or(cmp.Compare(a.disk.currentEpoch, b.disk.currentEpoch), cmp.Compare(a.disk.log.zxid(), b.disk.log.zxid()), cmp.Compare(a.id, b.id))
}

// favourite is the freshest voter that the server hears from. It is nil if a server that is not listed is fresher than all.
func (s *server) favourite() (best *server) {
	for _, id := range s.disk.committed.Voters {
		other := s.contact(id)
		if other.votes() && other.disk.committed.Version == s.disk.committed.Version && (best == nil || rank(other, best) > 0) {
			best = other
		}
	}
	if best == nil || best.disk.position().Compare(s.disk.position()) < 0 {
		return nil
	}
	return best
}

type ballot struct{ voter, choice *server }

// elect holds one round among all who are looking.
func (m *model) elect() {
	var ballots []ballot
	for _, s := range m.servers {
		if s.votes() {
			ballots = append(ballots, ballot{s, s.favourite()})
		}
	}
	for _, b := range ballots {
		if b.voter == b.choice {
			b.voter.stand(slices.DeleteFunc(slices.Clone(ballots), func(other ballot) bool { return other.choice != b.voter }))
		}
	}
}

// stand makes the server lead if it has the votes. Each voter must itself see the quorums that it knows of.
func (s *server) stand(ballots []ballot) {
	var votes, joining idSet
	for _, b := range ballots {
		votes |= only(b.voter.id)
	}
	var epoch int64
	for _, b := range ballots {
		if b.voter.disk.quorate(votes) {
			joining, epoch = joining|only(b.voter.id), max(epoch, b.voter.disk.acceptedEpoch+1)
		}
	}
	if !joining.has(s.id) || !s.disk.quorate(joining) {
		return
	}
	s.world.Tally["election"]++
	s.world.Notef("engine", "%s is elected for epoch %#x with log %s and %v", s.pod.Name, epoch, s.disk.log, s.disk.committed)
	s.reigns = append(s.reigns, &reign{len(s.reigns), epoch, s.disk.log})
	s.term = &term{reign: s.reigns[len(s.reigns)-1], checkAt: s.world.Now() + quorumCheckInterval}
	s.disk.acceptedEpoch, s.disk.currentEpoch = epoch, epoch
	for _, b := range ballots {
		if b.voter != s && joining.has(b.voter.id) {
			b.voter.follow(s)
		}
	}
}

package redissim

import (
	"time"

	"drover.dev/drover/test/sim"
)

const (
	electionRetry = 4 * nodeTimeout
	// maxDataAge follows from the default cluster-replica-validity-factor.
	maxDataAge = 10*time.Second + 11*nodeTimeout
)

// accuse takes in a primary's report of a failing node, and declares the failure once most primaries agree.
func (s *server) accuse(accused *peer, by string) {
	now := s.world.Now()
	if accused.accusers == nil {
		accused.accusers = map[string]time.Duration{}
	}
	accused.accusers[by] = now
	voices := 0
	if !s.self.replica {
		voices++
	}
	for _, at := range accused.accusers {
		if now-at <= 2*nodeTimeout {
			voices++
		}
	}
	if !accused.suspected || voices < s.quorum() {
		return
	}
	for _, hearer := range append(s.linkedServers(), s) {
		if p := hearer.find(accused.id); p != nil && p != hearer.self && !p.failed {
			p.suspected, p.failed, p.failedAt = false, true, now
		}
	}
}

// standForElection is clusterHandleSlaveFailover.
func (s *server) standForElection() {
	now, primary := s.world.Now(), s.leaderOf(s.self)
	tooOld := !s.linkUp() && (s.linkedAt == 0 || now-s.linkedAt > maxDataAge)
	switch {
	case primary == s.self || !primary.failed || primary.slots.Empty() || s.config["cluster-replica-no-failover"] == "yes" || tooOld || now < s.retryAt:
		s.electAt = 0
	case s.electAt == 0:
		s.electAt = now + sim.Tick + s.world.Jitter(1)
		for _, rival := range s.linkedServers() {
			if rival.self.follows == primary.id && rival.offset > s.offset {
				s.electAt += time.Second
			}
		}
	case now >= s.electAt:
		s.canvass(false)
	}
}

// canvass asks for votes. A forced election, CLUSTER FAILOVER FORCE, needs no failed primary.
func (s *server) canvass(forced bool) {
	primary, votes := s.leaderOf(s.self), 0
	s.electAt, s.retryAt = 0, s.world.Now()+electionRetry
	s.currentEpoch++
	for _, voter := range s.linkedServers() {
		if voter.vote(s, primary, forced) && s.find(voter.self.id).votes() {
			votes++
		}
	}
	if votes >= s.quorum() {
		s.world.Tally["election"]++
		s.self.epoch = s.currentEpoch
		s.electedAt = s.world.Now()
		s.promote()
		s.saveAndBroadcast()
	}
}

// vote is clusterSendFailoverAuthIfNeeded.
func (s *server) vote(candidate *server, claim *peer, forced bool) bool {
	now, asking := s.world.Now(), s.find(candidate.self.id)
	if asking == nil {
		return false
	}
	s.currentEpoch = max(s.currentEpoch, candidate.currentEpoch)
	primary := s.leaderOf(asking)
	if !s.self.votes() || candidate.currentEpoch < s.currentEpoch || s.lastVote == s.currentEpoch ||
		primary == asking || !primary.failed && !forced || primary.votedAt != 0 && now-primary.votedAt < 2*nodeTimeout {
		return false
	}
	for _, p := range s.peers {
		if p.epoch > claim.epoch && overlap(p.slots, claim.slots) {
			return false
		}
	}
	s.lastVote, primary.votedAt = s.currentEpoch, now
	return true
}

// promote is clusterFailoverReplaceYourMaster, short of telling the others.
func (s *server) promote() {
	s.world.Notef("engine", "%s becomes primary with epoch %d", s.name(), s.self.epoch)
	inherited := s.leaderOf(s.self).slots
	s.self.replica, s.self.follows = false, ""
	s.give(inherited, s.self)
	s.beginHistory()
	s.updateState()
}

// saveAndBroadcast is the rest of it. A server that cannot save ends before anyone has heard of its promotion.
func (s *server) saveAndBroadcast() {
	if s.saveTable() == nil {
		s.broadcast()
	} else {
		s.saved = "" // saveTables then ends it.
	}
}

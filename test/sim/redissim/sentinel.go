package redissim

import (
	"slices"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/test/sim"
)

const (
	// failoverRetry is twice the failover-timeout.
	failoverRetry = 2 * nodeTimeout
	// wrongRoleTime is how long a primary may call itself a replica before it counts as down.
	wrongRoleTime = nodeTimeout + 20*time.Second
)

// sentinel is a Sentinel with its agent, which follows package sentinel.
type sentinel struct {
	holder
	pod     *sim.Pod
	notes   *sentinelNotes
	born    time.Duration
	pledge  node.Pledge
	process *sentinelProcess
}

type sentinelNotes struct {
	roster   node.Roster
	settings *node.Settings
}

// sentinelProcess is one run of redis-sentinel.
type sentinelProcess struct {
	primary                   node.Announce
	configEpoch, currentEpoch uint64
	// answeredAt is when the primary last answered a ping, and ledAt when it last called itself one.
	answeredAt, ledAt, retryAt time.Duration
	// chooseAt is when a failover that it was voted to lead picks a replica, whatever has become of the primary by then.
	chooseAt time.Duration
	// chosen has been told to lead in the failover with the epoch failoverEpoch.
	chosen        node.Announce
	failoverEpoch uint64
	informed      bool
}

func (m *model) newSentinel(pod *sim.Pod) *sentinel {
	if m.notes[pod.Volume] == nil {
		m.notes[pod.Volume] = &sentinelNotes{}
	}
	s := &sentinel{pod: pod, notes: m.notes[pod.Volume], born: m.world.Now()}
	s.holder = holder{owner: m, place: pod, roster: &s.notes.roster, heard: map[string]time.Duration{}, changed: s.tend}
	s.roster.Self.ID, s.roster.Self.IP, s.roster.Self.Sentinel = pod.Name, pod.IP, pod.Ordinal+1
	s.pledge = node.PledgeTo(s.roster.Self.Primary.ID, 0)
	return s
}

func (m *model) sentinelOf(pod *sim.Pod) *sentinel {
	if at := slices.IndexFunc(m.sentinels, func(s *sentinel) bool { return s.pod == pod }); at >= 0 {
		return m.sentinels[at]
	}
	return nil
}

func (s *sentinel) now() time.Duration { return s.owner.world.Now() }

func (s *sentinel) serverAt(address node.Announce) *agent {
	if a := s.owner.behindService(s.pod, address.Host); a != nil && a.server.up() {
		return a
	}
	return nil
}

// peers are the processes that this one reaches, itself included.
func (s *sentinel) peers() (peers []*sentinel) {
	for _, other := range s.owner.sentinels {
		if other == s || other.process != nil && !other.pod.Abandoned && s.pod.Node.Reaches(other.pod.Node) && s.roster.Find(other.pod.Name) != nil {
			peers = append(peers, other)
		}
	}
	return peers
}

func (s *sentinel) switchTo(primary node.Announce, epoch uint64) {
	p := s.process
	if primary != p.primary {
		p.primary, p.answeredAt, p.ledAt, p.chosen, p.chooseAt = primary, s.now(), s.now(), node.Announce{}, 0
	}
	p.configEpoch, p.currentEpoch = epoch, max(p.currentEpoch, epoch)
}

func (s *sentinel) down() bool {
	return s.now()-s.process.answeredAt > nodeTimeout || s.now()-s.process.ledAt > wrongRoleTime
}

// tend is the agent's part.
func (s *sentinel) tend() {
	if s.notes.settings == nil || s.notes.settings.Announce.Host == "" {
		return
	}
	primary, claim := s.roster.Watch(s.notes.settings.Sentinels).Primary, s.roster.Self.Primary
	if primary.Host != "" && s.process == nil {
		s.process = &sentinelProcess{}
	}
	if p := s.process; p != nil {
		if primary.Host != "" && p.configEpoch < claim.Epoch {
			s.switchTo(primary, claim.Epoch)
		}
		s.roster.Self.Names = node.Claim{ID: s.roster.At(p.primary), Epoch: p.configEpoch}
		p.informed = p.informed || len(s.heard) > 0
	}
}

func (s *sentinel) tick() {
	s.tend()
	p := s.process
	if p == nil {
		return
	}
	if a := s.serverAt(p.primary); a == nil || !a.server.self.replica {
		p.ledAt = s.now()
	}
	if a := s.serverAt(p.primary); a != nil && a.role.answersPing {
		p.answeredAt = s.now()
	}
	for _, other := range s.peers() {
		if hello := other.process; hello.configEpoch > p.configEpoch && s.owner.world.Roll(4) == 0 {
			s.switchTo(hello.primary, hello.configEpoch)
		}
	}
	if chosen := s.serverAt(p.chosen); chosen != nil && !chosen.server.self.replica && s.owner.world.Roll(3) == 0 {
		s.finishFailover()
	} else if p.chooseAt != 0 && s.now() >= p.chooseAt {
		s.choose()
	} else if s.now() >= p.retryAt {
		p.chosen = node.Announce{}
		s.beginFailover()
	}
	s.tend()
}

func (s *sentinel) beginFailover() {
	p, sentinels := s.process, s.notes.settings.Sentinels
	voters := slices.DeleteFunc(s.peers(), func(other *sentinel) bool { return other.process.primary != p.primary || !other.down() })
	if !s.down() || len(voters) <= sentinels/2 || s.owner.world.Roll(3) != 0 {
		return
	}
	for _, voter := range voters {
		p.failoverEpoch = max(p.failoverEpoch, voter.process.currentEpoch+1)
	}
	for _, voter := range voters {
		voter.process.currentEpoch, voter.process.retryAt = p.failoverEpoch, s.now()+failoverRetry
	}
	p.chooseAt = s.now() + s.owner.world.Jitter(4)
}

func (s *sentinel) choose() {
	p := s.process
	p.chooseAt = 0
	var best *agent
	for _, card := range s.roster.Peers {
		a := s.serverAt(card.Announce)
		if a != nil && card.Announce != p.primary && a.role.answersPing && a.standing().Fit() && (best == nil || a.server.offset > best.server.offset) {
			best = a
		}
	}
	if best != nil && best.role.electable {
		s.owner.world.Tally["election"]++
		p.chosen = serviceOf(best.pod.Name)
		best.server.replicaOf("")
	}
}

func (s *sentinel) finishFailover() {
	p := s.process
	s.switchTo(p.chosen, p.failoverEpoch)
	for _, card := range s.roster.Peers {
		if a := s.serverAt(card.Announce); a != nil && card.Announce != p.primary && a.role.electable {
			a.server.replicaOf(p.primary.Host)
		}
	}
}

func (s *sentinel) answerPoll(caller node.Caller) node.Standing {
	self, standing := s.roster.Self, node.Standing{ID: s.roster.Self.ID}
	if p := s.process; p != nil && s.now()-p.answeredAt < 2*time.Second && self.Names.ID == self.Primary.ID {
		standing.Follows = self.Names.ID
	}
	return s.pledge.Answer(s.now()-s.born, caller, standing)
}

func (s *sentinel) facts() *plan.Observed {
	s.tend()
	seen := &plan.Observed{Facts: node.Facts{Standing: node.Standing{ID: s.pod.Name}, Settings: s.notes.settings, Roster: new(s.roster.Clone())}}
	if p := s.process; p != nil {
		seen.Token.Run, seen.Applied, seen.Server.Version = s.pod.Name, true, s.pod.Inputs.Release.Version
		if !p.informed {
			seen.Silence = "it has not heard from any member yet"
		}
		if s.down() {
			seen.Trouble = "it does not reach the primary"
		}
	}
	return seen
}

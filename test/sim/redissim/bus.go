package redissim

import (
	"slices"
	"time"

	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/test/sim"
)

// pingTicks is the most ticks between two pings on a link: half the node timeout.
const pingTicks = int(nodeTimeout / 2 / sim.Tick)

// handshake is a CLUSTER MEET, or the answer to one, that has had no pong yet.
type handshake struct {
	ip    string
	until time.Duration
	// invites is false for the answer, which does not make the other side add this node.
	invites bool
}

// gossip is clusterCron.
func (s *server) gossip() {
	now := s.world.Now()
	s.shakeHands()
	for i := 0; i < len(s.peers); i++ { //nolint:intrange // A ping can add peers.
		p := s.peers[i]
		if p == s.self || p.ip == "" {
			continue
		}
		if now >= p.nextPing || !p.linked {
			s.ping(p)
		}
		if p.pingSent != 0 && now-max(p.pingSent, p.heardAt) > nodeTimeout && !p.failing() {
			p.suspected = true
		}
	}
	s.updateState()
}

func (s *server) shakeHands() {
	pending := s.meeting
	s.meeting = nil
	for _, h := range pending {
		other := s.peerAt(h.ip)
		if other == nil || other == s {
			if other == nil && s.world.Now() < h.until {
				s.meeting = append(s.meeting, h)
			}
			continue
		}
		if h.invites && other.find(s.self.id) == nil {
			other.meeting = append(other.meeting, handshake{ip: s.ip, until: s.world.Now() + nodeTimeout})
		}
		other.receive(s, !h.invites)
		if known := s.find(other.self.id); known != nil {
			s.readdress(known, h.ip)
		} else {
			s.peers = append(s.peers, &peer{id: other.self.id, ip: h.ip})
			s.ping(s.peers[len(s.peers)-1])
		}
	}
}

func (s *server) ping(p *peer) {
	now, other := s.world.Now(), s.peerAt(p.ip)
	if other == nil || other.self.id != p.id {
		if p.pingSent == 0 {
			p.pingSent = now
		}
		if other != nil {
			p.ip = ""
		}
		p.linked = p.linked && other == nil && now-p.pingSent <= nodeTimeout/2
		return
	}
	other.receive(s, true)
	p.linked, p.suspected, p.pingSent, p.nextPing = true, false, 0, now+nodeTimeout/2-s.world.Jitter(pingTicks/2)
	if p.failed && (!p.votes() || now-p.failedAt > 2*nodeTimeout) {
		p.failed = false
	}
	s.receive(other, false)
}

// broadcast tells every linked node of this one's state at once.
func (s *server) broadcast() {
	for _, other := range s.linkedServers() {
		other.receive(s, false)
	}
}

func (s *server) linkedServers() (linked []*server) {
	for _, p := range s.peers {
		if other := s.peerAt(p.ip); p.linked && other != nil && other.self.id == p.id {
			linked = append(linked, other)
		}
	}
	return linked
}

func (s *server) readdress(p *peer, ip string) {
	if p.ip != ip {
		p.ip, p.linked = ip, false
		if s.self.follows == p.id {
			s.dialPrimary(ip)
		}
	}
}

// receive is clusterProcessPacket. Only a ping mends the sender's address.
func (s *server) receive(from *server, ping bool) {
	sender := s.find(from.self.id)
	if sender == nil {
		return
	}
	claim := from.leaderOf(from.self)
	sender.hostname = from.config[hostnameSetting]
	sender.heardAt, sender.epoch = s.world.Now(), max(sender.epoch, claim.epoch)
	s.currentEpoch = max(s.currentEpoch, from.currentEpoch)
	if ping {
		s.readdress(sender, from.ip)
	}
	if sender.replica = from.self.replica; !sender.replica {
		sender.follows = ""
	} else if sender.slots = nil; s.find(from.self.follows) != nil {
		sender.follows = from.self.follows
	}
	if !s.leaderOf(sender).slots.Equal(claim.slots) {
		if !sender.replica {
			s.learnSlots(sender, claim.epoch, claim.slots)
		}
		s.correct(from, claim)
	}
	if !s.self.replica && !sender.replica && claim.epoch == s.self.epoch && s.self.id < sender.id {
		s.currentEpoch++
		s.self.epoch = s.currentEpoch
	}
	s.hearRumours(from)
}

// correct sends UPDATE to a node that claims slots which have a newer owner.
func (s *server) correct(stale *server, claim *peer) {
	at := slices.IndexFunc(s.peers, func(p *peer) bool { return p.epoch > claim.epoch && overlap(p.slots, claim.slots) })
	if at < 0 || stale.find(s.self.id) == nil {
		return
	}
	owner := s.peers[at]
	if known := stale.find(owner.id); known != nil && known != stale.self && known.epoch < owner.epoch {
		known.replica, known.follows, known.epoch = false, "", owner.epoch
		stale.learnSlots(known, owner.epoch, owner.slots)
	}
}

// learnSlots is clusterUpdateSlotsConfigWith.
func (s *server) learnSlots(sender *peer, epoch uint64, claimed slots.Set) {
	won := claimed.Minus(sender.slots).Minus(s.importing.all())
	for _, p := range s.peers {
		if p.epoch >= epoch && overlap(p.slots, won) {
			won = won.Minus(p.slots)
		}
	}
	leader := s.leaderOf(s.self)
	lost := leader.slots.Intersect(won)
	if leader == s.self && !lost.Empty() {
		s.model.checkDeposition(s, sender.id, lost)
	}
	s.give(won, sender)
	switch above := s.find(leader.follows); {
	case !lost.Empty() && leader.slots.Empty() && lost.Len() == claimed.Len():
		s.follow(sender)
	case leader != s.self && above != nil && above != s.self:
		s.follow(above)
	case leader == s.self && !lost.Empty():
		s.deleteKeys(lost)
		s.model.excuseDeposed(s)
	}
}

// hearRumours is clusterProcessGossipSection.
func (s *server) hearRumours(from *server) {
	now := s.world.Now()
	for _, rumour := range from.peers {
		if rumour == from.self || rumour.ip == "" || !rumour.linked && rumour.slots.Empty() && !rumour.suspected {
			continue
		}
		switch known := s.find(rumour.id); {
		case known == s.self:
		case known == nil:
			if now >= s.banned[rumour.id] {
				s.peers = append(s.peers, &peer{id: rumour.id, ip: rumour.ip, replica: rumour.replica})
			}
		case rumour.failing():
			if !from.self.replica {
				s.accuse(known, from.self.id)
			}
		default:
			if known.accusers != nil {
				delete(known.accusers, from.self.id)
			}
			if known.failing() && known.ip != rumour.ip {
				known.ip, known.linked = rumour.ip, false
			}
		}
	}
}

package redissim

import (
	"slices"
	"time"

	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/test/sim"
)

// linkTimeout is repl-timeout: how long both ends believe in a link that has gone dark.
const linkTimeout = time.Minute

// replication is asynchronous: a replica gets in one tick what its primary took in the one before.
type replication struct {
	history, formerHistory string
	offset, formerEnd      int64
	// primaryIP is where the replica dials. Whoever answers there is copied, if it lets the replica log in.
	primaryIP string
	source    *server
	// syncedAt is when the full sync under way ends, and rewrittenAt when the rewrite of the file after it does.
	syncedAt, rewrittenAt time.Duration
	linkedAt              time.Duration
	followers             []*follower
}

// follower is a primary's account of a replica.
type follower struct {
	server  *server
	offset  int64
	ackedAt time.Duration
}

func (s *server) linkUp() bool { return s.source != nil && s.syncedAt == 0 }

func (s *server) reaches(other *server) bool { return s.agent.pod.Node.Reaches(other.agent.pod.Node) }

// follow is clusterSetMaster.
func (s *server) follow(primary *peer) {
	if s.self.follows != primary.id {
		s.world.Notef("engine", "%s follows %s", s.name(), s.agent.model.nameOf(primary.id))
	}
	if !s.self.replica {
		clear(s.migrating)
		clear(s.importing)
		s.linkedAt = 0
	}
	s.self.replica, s.self.follows = true, primary.id
	s.dialPrimary(primary.ip)
}

func (s *server) dialPrimary(ip string) {
	s.unlink()
	s.primaryIP = ip
}

func (s *server) unlink() {
	if s.source != nil && s.reaches(s.source) {
		s.source.followers = slices.DeleteFunc(s.source.followers, func(f *follower) bool { return f.server == s })
	}
	s.source, s.syncedAt = nil, 0
}

func (s *server) replicate() {
	now := s.world.Now()
	s.followers = slices.DeleteFunc(s.followers, func(f *follower) bool {
		return now-f.ackedAt > linkTimeout || s.reaches(f.server) && (f.server.exited || f.server.source != s)
	})
	if !s.self.replica {
		return
	}
	if s.source != nil && (s.source.exited && s.reaches(s.source) || !s.reaches(s.source) && (s.syncedAt != 0 || now-s.linkedAt > linkTimeout)) {
		s.unlink()
	}
	if s.source == nil {
		source := s.peerAt(s.primaryIP)
		if source == nil || !source.feeds || source.agent.pod.Group != s.agent.pod.Group || source.self.replica && !source.linkUp() {
			return
		}
		s.source = source
	}
	s.catchUp()
}

// catchUp takes what the source has, by the stream if their histories allow that and else by a full sync.
func (s *server) catchUp() {
	now, source := s.world.Now(), s.source
	if source == nil || source.exited || !s.reaches(source) {
		return
	}
	continues := s.history == source.history && s.offset <= source.offset || s.history == source.formerHistory && s.offset <= source.formerEnd
	if !continues {
		if s.syncedAt == 0 {
			s.syncedAt = now + sim.Tick + s.world.Jitter(2)
		}
		// An older server cannot read a newer one's snapshot.
		if now < s.syncedAt || s.agent.pod.Inputs.Release.CompareSeries(source.agent.pod.Inputs.Release) < 0 {
			return
		}
		s.world.Notef("engine", "%s has copied %s", s.name(), source.name())
		s.formerHistory, s.rewrittenAt = "", now+sim.Tick
	}
	s.data, s.history, s.offset, s.syncedAt, s.linkedAt = source.data, source.history, source.offset, 0, now
	s.store()
	at := slices.IndexFunc(source.followers, func(f *follower) bool { return f.server == s })
	if at < 0 {
		at, source.followers = len(source.followers), append(source.followers, &follower{server: s})
	}
	source.followers[at].offset, source.followers[at].ackedAt = s.offset, now
}

// set changes a key as a command does. Version 0 deletes it.
func (s *server) set(key int, version version) {
	s.data[key] = version
	s.offset++
	s.store()
}

func (s *server) deleteKeys(set slots.Set) {
	for key, held := range s.data {
		if held != 0 && set.Has(slotOf(key)) {
			s.set(key, 0)
		}
	}
}

// exit ends the process. Its node, if that has power, closes the connections.
func (s *server) exit(closes bool) {
	s.exited = true
	if !closes {
		return
	}
	s.unlink()
	for _, a := range s.agent.model.agents {
		if other := a.server; other != nil && other != s && s.reaches(other) {
			if other.source == s {
				other.unlink()
			}
			if p := other.find(s.self.id); p != nil {
				p.linked = false
			}
		}
	}
}

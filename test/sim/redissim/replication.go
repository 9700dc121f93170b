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
	primaryIP   string
	primaryPort int
	source      *server
	// syncedAt is when the full sync under way ends.
	syncedAt, linkedAt time.Duration
	followers          []*follower
}

// follower is a primary's account of a replica.
type follower struct {
	server  *server
	address string
	offset  int64
	ackedAt time.Duration
}

func (s *server) linkUp() bool { return s.source != nil && s.syncedAt == 0 }

func (s *server) reaches(other *server) bool { return s.pod.Node.Reaches(other.pod.Node) }

// follow is clusterSetMaster.
func (s *server) follow(primary *peer) {
	if s.self.follows != primary.id {
		s.world.Notef("engine", "%s follows %s", s.name(), s.model.nameOf(primary.id))
	}
	if !s.self.replica {
		clear(s.migrating)
		clear(s.importing)
		s.linkedAt = 0
	}
	s.self.replica, s.self.follows = true, primary.id
	s.dialPrimary(primary.ip)
}

func (s *server) beginHistory() {
	s.unlink()
	s.formerHistory, s.formerEnd, s.history = s.history, s.offset, s.world.NewID("history-")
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
		if source == nil || !source.users.admits(s.config["masteruser"], s.config["masterauth"]) || source.self.replica && !source.linkUp() {
			return
		}
		if s.source = source; source.model != s.model {
			s.world.Failf("copy meets original: %s replicates the other namespace's %s", s.name(), source.name())
		}
	}
	s.catchUp()
}

// catchUp takes what the source has, by the stream if their histories allow that and else by a full sync.
func (s *server) catchUp() {
	now, source := s.world.Now(), s.source
	if source == nil || source.exited || !s.reaches(source) || s.paused() {
		return
	}
	continues := s.history == source.history && s.offset <= source.offset || s.history == source.formerHistory && s.offset <= source.formerEnd
	if !continues {
		if s.syncedAt == 0 {
			s.syncedAt = now + sim.Tick + s.world.Jitter(2)
		}
		// An older server cannot read a newer one's snapshot.
		if now < s.syncedAt || s.pod.Release.CompareSeries(source.pod.Release) < 0 {
			return
		}
		if s.saveSnapshot(source.data, time.Now()) != nil {
			s.unlink()
			return
		}
		s.world.Notef("engine", "%s has copied %s", s.name(), source.name())
		s.formerHistory, s.data = "", source.data
		s.switchLogging()
	}
	for key, held := range source.data {
		if held != s.data[key] {
			s.set(key, held)
		}
	}
	s.history, s.offset, s.syncedAt, s.linkedAt = source.history, source.offset, 0, now
	s.noteCurrent()
	at := slices.IndexFunc(source.followers, func(f *follower) bool { return f.server == s })
	if at < 0 {
		at, source.followers = len(source.followers), append(source.followers, &follower{server: s, address: s.config["replica-announce-ip"]})
	}
	source.followers[at].offset, source.followers[at].ackedAt = s.offset, now
}

func (s *server) noteCurrent() {
	s.current, s.disk.joined, s.disk.served = true, true, s.leaderOf(s.self).slots
	if !s.model.sharded {
		s.disk.served = slots.All()
	}
}

func (s *server) deleteKeys(set slots.Set) {
	for key, held := range s.data {
		if held != 0 && set.Has(slotOf(key)) {
			s.set(key, 0)
		}
	}
}

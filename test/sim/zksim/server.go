package zksim

import (
	"time"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/test/sim"
)

// syncLimit is how long a leader and a learner take to notice that they are cut off from each other.
const syncLimit = 4 * time.Second

// disk is what a volume holds.
type disk struct {
	volume    *sim.Volume
	stored    *stored
	addresses peer.Addresses

	hasData                     bool
	log                         mark
	acceptedEpoch, currentEpoch int64
	committed, proposed         peer.Membership
}

func (d *disk) position() peer.Position {
	return peer.Position{Epoch: d.currentEpoch, Zxid: d.log.zxid()}
}

func (d *disk) changing() bool { return d.proposed.Version > d.committed.Version }

// electorate is whom the server asks in an election.
func (d *disk) electorate() idSet {
	return setOf(d.committed.Voters) | setOf(d.committed.Newer(d.proposed).Voters)
}

// quorate reports whether the servers are a quorum of the committed membership, and of a newer proposed one.
func (d *disk) quorate(ids idSet) bool {
	return ids.carries(d.committed) && (!d.changing() || ids.carries(d.proposed))
}

// server is one run of ZooKeeper. With neither a term nor a leader, it is looking.
type server struct {
	*agent
	start  peer.Start
	config map[string]string
	// seenAs and served are what the agent has found.
	seenAs peer.Mode
	served bool

	loaded, ended bool
	// actAt is when it has loaded, takes part in an election, or next takes in what its leader sends.
	actAt time.Duration
	// term is set while it leads.
	term *term
	// leader and link are set while it follows or observes.
	leader *server
	link   *link
}

func (s *server) load() {
	// A server that may create its database writes a snapshot at once.
	s.loaded, s.disk.hasData = true, s.disk.hasData || s.start.VotesEmpty
}

func (s *server) looking() bool {
	return s != nil && s.loaded && s.term == nil && s.leader == nil && s.world.Now() >= s.actAt
}

// observes is false for a server that is not listed, which follows and has no vote.
func (s *server) observes() bool { return s.disk.committed.SeatOf(s.id) == peer.Observer }

func (s *server) mode() peer.Mode {
	switch {
	case s.term != nil && s.term.established:
		return peer.Leading
	case s.link == nil || !s.link.upToDate:
		return peer.NotServing
	case s.link.observer:
		return peer.Observing
	}
	return peer.Following
}

// lookAgain gives up leading or following.
func (s *server) lookAgain() {
	s.term, s.leader, s.link, s.actAt = nil, nil, nil, s.world.Now()+s.world.Jitter(2)
}

// adopt takes a membership as committed. A learner whose kind that changes must connect anew.
func (s *server) adopt(membership peer.Membership) {
	if s.disk.committed = s.disk.committed.Newer(membership); s.link != nil && s.link.observer != s.observes() {
		s.lookAgain()
	}
}

func (s *server) reaches(other *server) bool { return s.pod.Node.Reaches(other.pod.Node) }

// contact returns the peer if an election connection to it can be made. The higher ID always makes that, if need be by calling back.
func (s *server) contact(id peer.ID) *server {
	if id == s.id {
		return s
	}
	other := s.dial(id)
	if other == nil || other.id != id || other.server == nil || !other.server.loaded || id > s.id && other.disk.addresses[s.id] != s.pod.IP {
		return nil
	}
	return other.server
}

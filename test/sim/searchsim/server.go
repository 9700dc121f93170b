package searchsim

import (
	"slices"
	"time"

	"drover.dev/drover/internal/engine/search/node"
)

const (
	// noticeTime is how long a link may be dark before either end gives it up.
	noticeTime  = 8 * time.Second
	dnsLagTicks = 60
)

// server is one run of a node.
type server struct {
	*agent
	launch node.Launch
	era    int
	// founds means that it is named as the first master.
	founds                       bool
	loadedAt                     time.Duration
	loaded, served, ready, ended bool
	// master is itself once elected, and nil while it has none.
	master *server
	// heardAt is when it last heard from its master, and answeredAt holds the same for a master's nodes.
	heardAt    time.Duration
	answeredAt map[*server]time.Duration
	viewer     viewer
}

func (s *server) load() {
	d := s.disk
	if s.loaded, d.release = true, s.pod.Inputs.Release; d.id == "" {
		d.id = s.world.NewID("id-")
	}
	if s.founds && d.state == nil {
		d.state = &state{uuid: s.world.NewID("cluster-"), era: s.era, voters: []string{d.id}}
	}
}

func (s *server) reaches(other *server) bool { return s.pod.Node.Reaches(other.pod.Node) }

// finds stands for discovery, by the agent's list of addresses or by DNS.
func (s *server) finds(other *server) bool {
	knows := func(a, b *server) bool { return slices.Contains(a.disk.seeds, b.pod.IP) || a.world.Now() >= b.inDNSAt }
	return s == other || s.reaches(other) && (knows(s, other) || knows(other, s))
}

func (s *server) fits(st *state) bool { return s.disk.state == nil || s.disk.state.uuid == st.uuid }

func (s *server) checkMaster() {
	switch master := s.master; {
	case master == nil || master == s:
	case !s.reaches(master):
		if s.world.Now()-s.heardAt > noticeTime {
			s.master = nil
		}
	case master.master != master || !slices.Contains(master.disk.state.nodes, s):
		s.master = nil
	default:
		s.heardAt = s.world.Now()
	}
}

func (s *server) seekMaster() {
	for other := range s.servers {
		if other.master == other && s.finds(other) && s.fits(other.disk.state) && other.admit(s) {
			return
		}
	}
	if st := s.disk.state; st != nil && s.launch.Roles.Master() && (slices.Contains(st.voters, s.disk.id) || !slices.Contains(st.excludedVoters, s.disk.id)) {
		s.stand()
	}
}

// stand needs the votes of nodes that have no master, and no later state.
func (s *server) stand() {
	was, term := s.disk.state, 0
	var backers []*server
	for other := range s.servers {
		if other.master == nil && other.launch.Roles.Master() && s.finds(other) && other.fits(was) && !other.disk.state.fresherThan(was) {
			backers, term = append(backers, other), max(term, other.disk.term)
		}
	}
	if !carries(was.voters, backers, anywhere) {
		return
	}
	s.world.Tally["election"]++
	s.world.Notef("engine", "%s is elected by the voters %v", s.pod.Name, was.voters)
	next := was.clone()
	next.term, s.answeredAt = term+1, map[*server]time.Duration{}
	for _, backer := range backers {
		s.enrol(next, backer)
	}
	for _, listed := range slices.Clone(next.nodes) {
		if s.answeredAt[listed] = s.world.Now(); listed.ended {
			s.drop(next, listed)
		}
	}
	s.publish(next)
}

// admit keeps out a node of an earlier major version once all in the cluster have a later one.
func (s *server) admit(joiner *server) bool {
	barred := !slices.ContainsFunc(s.disk.state.nodes, func(other *server) bool { return other.disk.release.Compare(joiner.disk.release) <= 0 })
	if barred || !s.canCommit() {
		return false
	}
	next := s.disk.state.clone()
	next.term = max(next.term, joiner.disk.term)
	s.enrol(next, joiner)
	s.publish(next)
	return true
}

func (s *server) enrol(next *state, joiner *server) {
	if at := slices.IndexFunc(next.nodes, func(other *server) bool { return other != joiner && other.disk == joiner.disk }); at >= 0 {
		s.drop(next, next.nodes[at])
	}
	if !slices.Contains(next.nodes, joiner) {
		next.nodes = append(next.nodes, joiner)
	}
	joiner.master, joiner.heardAt, s.answeredAt[joiner] = s, s.world.Now(), s.world.Now()
}

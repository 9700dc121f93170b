package zksim

import (
	"encoding/pem"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/vfs"
	"drover.dev/drover/test/sim"
)

// syncLimit is how long a leader and a learner take to notice that they are cut off from each other.
const syncLimit = 4 * time.Second

// disk is what a volume holds. While a server runs on it, the files follow its content.
type disk struct {
	*sim.Disk
	volume *sim.Volume
	content
	// spoilt lasts from a fault until a server on it is in step again. gap means that transactions are missing in mid-log.
	spoilt, gap bool
	// removals is the disk's count when it was last read.
	removals int
}

type content struct {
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
	*model
	process *sim.Process
	pod     *sim.Pod
	id      peer.ID
	disk    *disk
	config  map[string]string
	// key is what a peer must have too, and hosts the file in which it looks peers up.
	key, hosts string
	// saved is what its files hold, and logFile the one that it appends to, if any yet.
	saved   content
	logFile string
	applied mark

	loaded, ended bool
	// actAt is when it has loaded, takes part in an election, or next takes in what its leader sends.
	actAt time.Duration
	// term is set while it leads.
	term *term
	// leader and link are set while it follows or observes.
	leader *server
	link   *link
}

func (m *model) Start(process *sim.Process) {
	pod := process.Pod
	s := &server{model: m, process: process, pod: pod, id: peer.ID(pod.Ordinal + 1), disk: m.diskOf(pod.Volume), actAt: m.world.Now() + sim.Tick + m.world.Jitter(3)}
	s.config, _ = vfs.ReadFields(pod.Volume.Disk.Path(staticFile))
	key, _ := vfs.ReadFile(s.config["ssl.quorum.keyStore.location"])
	block, _ := pem.Decode(key)
	s.key, m.servers = string(block.Bytes), append(m.servers, s)
	process.Listen(strconv.Itoa(peer.Port), s.accept)
	process.OnEnd = func(bool) {
		s.ended, m.servers = true, slices.DeleteFunc(m.servers, func(other *server) bool { return other == s })
	}
}

func (s *server) keepRunning() {
	hosts, _ := vfs.ReadFile(s.process.Variable("ZOO_LOG_DIR") + "/hosts")
	switch s.hosts = string(hosts); {
	case !s.loaded && s.world.Now() < s.actAt:
	case s.config[fatalSetting] != "":
		s.process.Exit(1, "java.lang.ClassNotFoundException: "+s.config[fatalSetting])
	case s.disk.Full():
		s.process.Exit(1, "java.io.IOException: No space left on device")
	case !s.loaded:
		if err := s.readFiles(); err != nil {
			s.process.Exit(1, err.Error())
		}
		// A server that may create its database writes a snapshot at once.
		s.loaded, s.disk.hasData = true, s.disk.hasData || !s.ended && s.config["db.autocreate"] == "true"
	}
}

// addressOf is empty for a peer that the hosts file lacks.
func (s *server) addressOf(id peer.ID) string {
	for line := range strings.Lines(s.hosts) {
		if strings.HasSuffix(line, "-"+strconv.Itoa(int(id)-1)+"\n") {
			return line[:strings.IndexByte(line, ' ')]
		}
	}
	return ""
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
	other := s.serverOf(s.world.Dial(s.pod, s.addressOf(id)))
	if other == nil || other.id != id || other.key != s.key || !other.loaded || id > s.id && other.addressOf(s.id) != s.pod.IP {
		return nil
	}
	if other.model != s.model {
		s.world.Failf("copy meets original: %s reaches the other namespace's %s", s.pod.Name, other.pod.Name)
	}
	return other
}

package searchsim

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/vfs"
	"drover.dev/drover/test/sim"
)

// noticeTime is how long a link may be dark before either end gives it up.
const noticeTime = 8 * time.Second

// server is one run of a node.
type server struct {
	*model
	process *sim.Process
	pod     *sim.Pod
	disk    *disk
	// config holds the JSON of each setting.
	config        map[string]string
	roles         node.Roles
	zone          string
	loadedAt      time.Duration
	loaded, ended bool
	// master is itself once elected, and nil while it has none.
	master *server
	// heardAt is when it last heard from its master, and answeredAt holds the same for a master's nodes.
	heardAt    time.Duration
	answeredAt map[*server]time.Duration
}

func (m *model) startServer(process *sim.Process, d *disk) {
	s := &server{model: m, process: process, pod: process.Pod, disk: d, config: map[string]string{}, loadedAt: m.world.Now() + sim.Tick + m.world.Jitter(3)}
	for line := range strings.Lines(s.configFile("opensearch.yml")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		s.config[name] = value
	}
	_ = json.Unmarshal([]byte(strings.Replace(s.config["node.roles"], "cluster_manager", node.Master, 1)), &s.roles) // With no such setting, it has all roles.
	s.zone, m.running = s.config["node.attr.zone"], append(m.running, s)
	process.OnEnd = func(bool) {
		s.ended, s.master, m.running = true, nil, slices.DeleteFunc(m.running, func(other *server) bool { return other == s })
	}
}

func (s *server) configFile(name string) string {
	text, _ := vfs.ReadFile(s.process.Variable("OPENSEARCH_PATH_CONF") + "/" + name)
	return string(text)
}

func (s *server) load() {
	d := s.disk
	switch {
	case s.config[fatalSetting] != "":
		s.process.Exit(1, "java.lang.IllegalArgumentException: unknown setting")
		return
	case s.pod.Release.Compare(d.release) < 0:
		s.process.Exit(1, "java.lang.IllegalStateException: cannot downgrade a node")
		return
	case d.id == "" && d.volume.Disk.Write("data/nodes/0/_state/segments_1", []byte("state")) != nil:
		s.process.Exit(1, "java.io.IOException: No space left on device")
		return
	}
	s.loaded, d.release, d.id = true, s.pod.Release, cmp.Or(d.id, s.world.NewID("id-"))
	if s.config["cluster.initial_cluster_manager_nodes"] != "" && d.state == nil {
		d.state = &state{}
		s.found(d)
	}
	s.process.Listen(strconv.Itoa(node.Port), s.accept)
}

func (s *server) reaches(other *server) bool { return s.pod.Node.Reaches(other.pod.Node) }

// finds stands for discovery, by the agent's list of addresses or by DNS.
func (s *server) finds(other *server) bool {
	knows := func(a, b *server) bool {
		return b.pod.InDNS() || strings.Contains(a.configFile("unicast_hosts.txt"), b.pod.IP+"\n")
	}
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
	if st := s.disk.state; st != nil && s.roles.Master() && (slices.Contains(st.voters, s.disk.id) || !slices.Contains(st.excludedVoters, s.disk.id)) {
		s.stand()
	}
}

// stand needs the votes of nodes that have no master, and no later state.
func (s *server) stand() {
	was, term := s.disk.state, 0
	var backers []*server
	for other := range s.servers {
		if other.master == nil && other.roles.Master() && s.finds(other) && other.fits(was) && !other.disk.state.fresherThan(was) {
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

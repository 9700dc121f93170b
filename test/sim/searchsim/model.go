// Package searchsim models an Elasticsearch or OpenSearch cluster, its agents and its clients for the simulation.
package searchsim

import (
	"slices"
	"time"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/engine/search/plan"
	"drover.dev/drover/internal/engine/search/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/test/sim"
)

// fatalSetting passes the driver's check, and no server starts with it.
const fatalSetting = "no.such.setting"

// Engine is OpenSearch. A spec's Members are its data nodes, and its Groups pick one of the layouts.
var Engine = &sim.Engine{
	New:    func(world *sim.World) sim.Model { return &model{world: world, unreplicated: world.Roll(2) == 1} },
	Groups: []int{0, 0, 0, 1, 2, 2, 3, 4, 5, 6, 7}, Members: []int{3, 1, 2, 3, 2, 4},
	Versions: []string{"2.19.1", "3.5.0"},
	Configs:  []map[string]string{nil, {"thread_pool.write.size": "2"}, {"http.compression": "false"}, {fatalSetting: "1"}},
	Steps:    []string{"Bootstrap", "Configure", "Locate", "Drain", "ExcludeVoter", "ClearVotingExclusions"},
	Events: []string{
		"election", "master abdicated", "silent node removed", "shard relocated", "copy gone stale", "stale view", "awareness lifted",
		"unsafe-bootstrap", "detach-cluster", "step Rebuild", "step AbandonShard", "remedy lower replicas", "Switchover Refused",
	},
	Lacks: []string{"Switchover Succeeded"},
	Zones: 3, Seeds: 1000,
}

type model struct {
	world *sim.World
	// agents are those of the running pods, in the order of their start.
	agents []*agent
	disks  []*disk
	// latest is the last state that was committed in the latest era.
	latest *state
	// unreplicated means that the clients keep an index with no replica.
	unreplicated bool
	// darkUntil is when all have noticed the last link that went dark with no word.
	darkUntil time.Duration
	// snapshot is the last one that was read.
	snapshot *lifecycle.Snapshot
}

func (m *model) Read(snapshot *lifecycle.Snapshot, spec sim.Spec) (sim.Reading, error) {
	seen := make(map[string]*node.Facts, len(snapshot.Members))
	for _, member := range snapshot.Members {
		if a := m.agentOf(m.world.Answering(member)); a != nil {
			seen[member.Name] = a.facts()
			member.Agent = &protocol.Report{Member: member.Name, LastExit: a.lastExit}
		}
	}
	m.snapshot = snapshot
	cluster, err := plan.Read(snapshot, wishOf(spec), seen)
	return sim.ReadingOf[step.Fleet](cluster, fleet{m}), err
}

func (m *model) Start(pod *sim.Pod) {
	at := slices.IndexFunc(m.disks, func(d *disk) bool { return d.volume == pod.Volume })
	if at < 0 {
		at, m.disks = len(m.disks), append(m.disks, &disk{volume: pod.Volume, copies: map[string]string{}})
	}
	m.agents = append(m.agents, &agent{model: m, pod: pod, disk: m.disks[at], inDNSAt: m.world.Now() + m.world.Jitter(dnsLagTicks)})
}

func (m *model) Terminate(pod *sim.Pod) bool {
	if m.world.Roll(3) == 2 {
		return false
	}
	m.remove(m.agentOf(pod))
	return true
}

// Kill costs no data, since a server syncs its translog before it acknowledges.
func (m *model) Kill(pod *sim.Pod, blow sim.Blow) {
	a := m.agentOf(pod)
	if blow == sim.PowerCut {
		m.Partitioned()
	}
	if blow != sim.ServerCrash {
		m.remove(a)
	} else if a.server != nil {
		a.exited("signal: killed", false)
	}
}

func (m *model) Destroy(volume *sim.Volume, byDrover bool) {
	if at := slices.IndexFunc(m.disks, func(d *disk) bool { return d.volume == volume }); at >= 0 {
		if byDrover {
			m.checkDestruction(m.disks[at])
		}
		m.disks = slices.Delete(m.disks, at, at+1)
	}
}

func (m *model) Partitioned() { m.darkUntil = m.world.Now() + noticeTime + 2*sim.Tick }

func (m *model) Ready(pod *sim.Pod) bool {
	s := m.agentOf(pod).server
	return s != nil && s.ready
}

func (m *model) Tick() {
	for _, a := range m.agents {
		a.keepServer()
	}
	for s := range m.servers {
		s.checkMaster()
	}
	for s := range m.servers {
		if s.master == nil && m.world.Roll(3) != 2 {
			s.seekMaster()
		}
	}
	for s := range m.servers {
		if s.master == s {
			s.lead()
		}
	}
	for _, a := range m.agents {
		if m.world.Roll(3) != 2 {
			a.look()
		}
	}
	m.checkOneCluster()
}

// servers yields those that have finished starting.
func (m *model) servers(yield func(*server) bool) {
	for _, a := range m.agents {
		if s := a.server; s != nil && s.loaded && !yield(s) {
			return
		}
	}
}

func (m *model) remove(a *agent) {
	a.stopServer()
	m.agents = slices.DeleteFunc(m.agents, func(other *agent) bool { return other == a })
}

func (m *model) agentOf(pod *sim.Pod) *agent {
	for _, a := range m.agents {
		if a.pod == pod {
			return a
		}
	}
	return nil
}

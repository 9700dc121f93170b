// Package zksim models a ZooKeeper ensemble, its agents and its clients for the simulation.
package zksim

import (
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/zookeeper"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/engine/zookeeper/plan"
	"drover.dev/drover/internal/engine/zookeeper/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/test/sim"
)

// fatalSetting passes the driver's check, and no server starts with it.
const fatalSetting = "serverCnxnFactory"

// Engine is ZooKeeper. A spec's Members are its voters, and its Groups are its observers.
var Engine = &sim.Engine{
	New:    func(world *sim.World) sim.Model { return &model{world: world} },
	Groups: []int{0, 0, 1, 2}, Members: []int{3, 1, 2, 3, 4, 5, 3, 1, 2, 3, 5, 3, 1, 2, 3, 4, 5, 3, 1, 2, 3, 4, 5, 3, 1, 2, 3, 5, 6, 7, 8, 9},
	Versions: []string{"3.8.0", "3.8.4", "3.9.5"},
	Configs:  []map[string]string{nil, {"snapCount": "500"}, {"maxCnxns": "90"}, {fatalSetting: "no.such.Class"}},
	Steps:    []string{"Bootstrap", "Configure", "Locate", "Found", "Reconfigure", "Rebuild"},
	Events: []string{
		"election", "membership adopted from a peer", "leader removed", "change finished by the next leader", "log truncated",
		"address from DNS", "writes lost with consent", "Switchover Refused",
	},
	Lacks: []string{"Switchover Succeeded"},
}

type model struct {
	world *sim.World
	// agents are those of the running pods, in the order of their start.
	agents []*agent
	disks  []*disk
	ledger ledger
	// darkUntil is when all have noticed the last link that went dark with no word.
	darkUntil time.Duration
}

func (*model) Blueprint(spec sim.Spec) (sim.Blueprint, error) {
	cluster := &v1.ZooKeeper{Spec: v1.ZooKeeperSpec{ClusterSpec: spec.ClusterSpec(), Members: int32(spec.Members), Observers: int32(spec.Groups)}}
	return zookeeper.Driver{}.Blueprint(cluster, engine.Images{"zookeeper": "zookeeper"})
}

func (m *model) Read(snapshot *lifecycle.Snapshot, spec sim.Spec) (sim.Reading, error) {
	seen := make(map[string]*peer.Facts, len(snapshot.Members))
	for _, member := range snapshot.Members {
		if a := m.agentOf(m.world.Answering(member)); a != nil {
			seen[member.Name] = a.facts()
			member.Agent = &protocol.Report{Member: member.Name, LastExit: a.lastExit}
		}
	}
	ensemble, err := plan.Read(snapshot, plan.Wish{Voters: spec.Members, Config: spec.Config}, seen)
	return sim.ReadingOf[step.Fleet](ensemble, fleet{m}), err
}

func (m *model) Start(pod *sim.Pod) {
	at := slices.IndexFunc(m.disks, func(d *disk) bool { return d.volume == pod.Volume })
	if at < 0 {
		at, m.disks = len(m.disks), append(m.disks, &disk{volume: pod.Volume})
	}
	m.agents = append(m.agents, newAgent(m, pod, m.disks[at]))
}

func (m *model) Terminate(pod *sim.Pod) bool {
	if m.world.Roll(3) == 2 {
		return false
	}
	m.remove(m.agentOf(pod))
	return true
}

// Kill costs no data, since a server syncs its log before it acknowledges.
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
	m.disks = slices.DeleteFunc(m.disks, func(d *disk) bool { return d.volume == volume })
	if !byDrover {
		m.excuse()
	}
	m.checkCopies("deleting the volume of " + volume.Name)
}

func (m *model) Partitioned() { m.darkUntil = m.world.Now() + syncLimit + sim.Tick }

func (m *model) Ready(pod *sim.Pod) bool { return m.agentOf(pod).ready() }

func (m *model) Tick() {
	for _, a := range m.agents {
		a.keepServer()
		a.greetPeers()
	}
	for _, a := range m.agents {
		if s := a.server; s.looking() {
			s.lookForLeader()
		}
	}
	m.elect()
	for _, a := range m.agents {
		if s := a.server; s != nil && s.leader != nil {
			s.checkLeader()
		}
	}
	for _, a := range m.agents {
		if s := a.server; s != nil && s.term != nil {
			s.lead()
		}
	}
	for _, a := range m.agents {
		if m.world.Roll(3) != 2 {
			a.look()
		}
	}
	m.checkLeaders()
	m.checkCopies("a server")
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

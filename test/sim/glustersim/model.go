// Package glustersim models a Gluster pool, its agents and its clients for the simulation.
package glustersim

import (
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/gluster"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/engine/gluster/plan"
	"drover.dev/drover/internal/engine/gluster/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/test/sim"
)

const (
	// unknownOption passes the driver's check, and glusterd refuses it.
	unknownOption = "performance.no-such-option"
	cacheOption   = "performance.cache-size"
	namespace     = "storage"
)

// Engine is GlusterFS. It has no use for a spec's Groups.
var Engine = &sim.Engine{
	New:    func(world *sim.World) sim.Model { return &model{world: world} },
	Groups: []int{0}, Members: []int{3, 3, 6, 3, 3, 6, 3, 9},
	Versions: []string{"10.3", "11.1"},
	Configs:  []map[string]string{nil, {cacheOption: "64MB"}, {"network.ping-timeout": "20"}, {unknownOption: "on"}},
	Steps: []string{
		"Configure", "Resync", "Mark", "Create", "SetOptions", "Start", "EnableQuota", "ResetOption", "AddBricks", "ReplaceBrick",
		"StartRebalance", "StopRebalance",
	},
	Events: []string{
		"order left on some peers", "rebalance failed", "file healed", "writes lost with consent", "remedy restore members", "Switchover Refused",
	},
	Faults: faults,
	Lacks:  []string{"Switchover Succeeded"},
	Zones:  3,
	Seeds:  3000,
}

type model struct {
	world *sim.World
	// agents are those of the running pods, in the order of their start.
	agents []*agent
	disks  []*disk
	// clients are the nodes that have ever run a member. Each has a mounter.
	clients []*sim.Node
	// promises are kept by replica set and file.
	promises [maxSets][filesPerSet]promise
	writes   int
	// spreadOver is, for each brick, over how many bricks it has last spread its files.
	spreadOver [maxSets * brick.Copies]int
	// forgetful means that the record was lost, and with it any rebalance that was due.
	forgetful bool
	ambush    ambush
}

func (*model) Blueprint(spec sim.Spec) (sim.Blueprint, error) {
	pool := &v1.GlusterPool{Spec: v1.GlusterPoolSpec{ClusterSpec: spec.ClusterSpec(), Members: int32(spec.Members)}}
	pool.Namespace = namespace
	return gluster.Driver{Namespaces: []string{namespace}}.Blueprint(pool, engine.Images{"gluster": "gluster"})
}

func (*model) CheckRecord(spec sim.Spec, record *lifecycle.Record) error {
	return plan.CheckSize(record, spec.Members)
}

func (m *model) Read(snapshot *lifecycle.Snapshot, spec sim.Spec) (sim.Reading, error) {
	seen := make(map[string]*brick.Facts, len(snapshot.Members))
	for _, member := range snapshot.Members {
		if a := m.agentOf(m.world.Answering(member)); a != nil {
			seen[member.Name], member.Agent = a.facts(), &protocol.Report{Member: member.Name}
		}
	}
	pool, err := plan.Read(snapshot, plan.Wish{Config: spec.Config, Volume: "pool"}, seen)
	return sim.ReadingOf[step.Fleet](pool, fleet{m}), err
}

func (m *model) Start(pod *sim.Pod) {
	at := slices.IndexFunc(m.disks, func(d *disk) bool { return d.volume == pod.Volume })
	if at < 0 {
		at, m.disks = len(m.disks), append(m.disks, &disk{volume: pod.Volume, store: store{path: m.world.NewID("/brick-")}})
	}
	if !slices.Contains(m.clients, pod.Node) {
		m.clients = append(m.clients, pod.Node)
	}
	m.agents = append(m.agents, &agent{model: m, pod: pod, disk: m.disks[at]})
}

func (m *model) Terminate(pod *sim.Pod) bool {
	if m.world.Roll(3) == 2 {
		return false
	}
	m.remove(m.agentOf(pod))
	return true
}

// Kill costs no data, since clients sync what they write. A crash hits either glusterd or the brick.
func (m *model) Kill(pod *sim.Pod, blow sim.Blow) {
	switch a := m.agentOf(pod); {
	case blow != sim.ServerCrash:
		m.remove(a)
	case m.world.Roll(2) == 0:
		a.stopBrick()
	default:
		a.stopDaemon()
	}
}

func (m *model) Destroy(volume *sim.Volume, byDrover bool) {
	m.disks = slices.DeleteFunc(m.disks, func(d *disk) bool { return d.volume == volume })
	if !byDrover {
		m.excuse()
	}
	m.checkCopies("deleting the volume of " + volume.Name)
}

// Partitioned has nothing to note, since every connection ends with its link.
func (*model) Partitioned() {}

func (m *model) Ready(pod *sim.Pod) bool { return m.agentOf(pod).server != nil }

func (m *model) Tick() {
	for _, a := range m.agents {
		a.keepDaemon()
	}
	m.connectPeers()
	for _, a := range m.agents {
		a.advanceOrder()
		a.keepBrick()
		a.advanceRebalance()
	}
	for number := range maxSets {
		set := m.replicaSet(number)
		m.serve(number, set)
		m.heal(set)
	}
	m.checkCopies("a heal or a member's new brick")
	m.springAmbush()
}

func (m *model) remove(a *agent) {
	a.stopDaemon()
	a.stopBrick()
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

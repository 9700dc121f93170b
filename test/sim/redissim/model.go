// Package redissim models both Redis kinds, their agents and their clients for the simulation.
package redissim

import (
	"cmp"
	"slices"
	"strconv"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/redis"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/test/sim"
)

// The settings that the model acts on.
const (
	immutableSetting = "io-threads"
	unknownSetting   = "no-such-setting"
	memorySetting    = "maxmemory"
)

// Engine is Redis Cluster.
var Engine = &sim.Engine{
	New:    func(world *sim.World) sim.Model { return newModel(world) },
	Groups: []int{1, 2, 3, 1, 2, 3, 3, 4}, Members: []int{2, 2, 1, 2, 3},
	Versions: []string{"7.0.15", "7.2.11", "8.8.0"},
	Configs: []map[string]string{
		nil, {"hz": "20"}, {immutableSetting: "2"}, {unknownSetting: "1"}, {memorySetting: strconv.Itoa(6 * keyBytes)},
	},
	Steps: []string{
		"Bootstrap", "AssignSlots", "Meet", "Replicate", "Configure", "ConfirmPrimary", "Appoint",
		"MoveSlots", "Switchover", "Fence", "Unfence", "TakeOver", "Forget", "Rebuild",
	},
	Events: []string{"election", "hand-over on SIGTERM", "atomic move", "key migrated", "crash within MoveSlots", "writes lost in a fault"},
}

type model struct {
	world *sim.World
	// agents are those of the running pods, in the order of their start.
	agents []*agent
	disks  []*disk
	ledger ledger
	// sentinels are those of the running pods, and notes what their volumes hold.
	sentinels []*sentinel
	notes     map[*sim.Volume]*sentinelNotes
}

func newModel(world *sim.World) *model {
	return &model{world: world, notes: map[*sim.Volume]*sentinelNotes{}, ledger: ledger{troubled: map[string]bool{}, bereft: map[string]bool{}}}
}

func (m *model) Blueprint(spec sim.Spec) (sim.Blueprint, error) {
	cluster := &v1.RedisCluster{Spec: v1.RedisClusterSpec{
		ClusterSpec:     spec.ClusterSpec(),
		RedisFamilySpec: v1.RedisFamilySpec{Distribution: v1.DistributionRedis}, Shards: int32(spec.Groups), MembersPerShard: int32(spec.Members),
	}}
	return redis.ClusterDriver{}.Blueprint(cluster, engine.Images{"redis": "redis"})
}

func (m *model) Read(snapshot *lifecycle.Snapshot, spec sim.Spec) (sim.Reading, error) {
	seen := make(map[string]*plan.Observed, len(snapshot.Members))
	for _, member := range snapshot.Members {
		if a := m.agentOf(m.world.Answering(member)); a != nil {
			seen[member.Name] = a.facts()
			member.Agent = &protocol.Report{Member: member.Name, LastExit: a.lastExit}
		}
	}
	cluster, err := plan.Read(snapshot, plan.Wish{Config: spec.Config}, seen)
	return sim.ReadingOf[step.Fleet](cluster, fleet{m}), err
}

func (m *model) Start(pod *sim.Pod) {
	at := slices.IndexFunc(m.disks, func(d *disk) bool { return d.volume == pod.Volume })
	if at < 0 {
		at, m.disks = len(m.disks), append(m.disks, &disk{volume: pod.Volume})
	}
	m.agents = append(m.agents, newAgent(m, pod, m.disks[at]))
}

func (m *model) Terminate(pod *sim.Pod) bool {
	a := m.agentOf(pod)
	if !a.leave() {
		return false
	}
	a.stopServer()
	m.remove(a)
	return true
}

func (m *model) Kill(pod *sim.Pod, blow sim.Blow) {
	a := m.agentOf(pod)
	m.excuse(pod.Group)
	a.loseServer(blow)
	if blow != sim.ServerCrash {
		m.remove(a)
	}
}

func (m *model) Destroy(volume *sim.Volume, byDrover bool) {
	at := slices.IndexFunc(m.disks, func(d *disk) bool { return d.volume == volume })
	if at < 0 {
		return
	}
	gone := m.disks[at]
	m.disks = slices.Delete(m.disks, at, at+1)
	gone.destroyed = true
	if !byDrover {
		m.excuseDisk(gone)
	}
	m.checkCopies("deleting the volume of " + volume.Name)
}

func (m *model) Partitioned() {
	for _, a := range m.agents {
		m.excuse(a.pod.Group)
	}
}

func (m *model) Ready(pod *sim.Pod) bool { return m.agentOf(pod).ready() }

func (m *model) Tick() {
	for _, a := range m.agents {
		a.keepServer()
	}
	m.runServers()
	for _, a := range m.agents {
		a.look()
		a.keepLease()
	}
	m.checkCopies("a server")
	m.write()
}

func (m *model) runServers() {
	for _, a := range m.agents {
		if s := a.server; s.up() {
			s.persist()
			s.replicate()
			s.gossip()
			s.standForElection()
		}
	}
}

func (m *model) remove(a *agent) {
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

// dial returns the agent that from finds at an address, or nil.
func (m *model) dial(from *sim.Pod, ip string) *agent {
	for _, a := range m.agents {
		if a.ip == ip && from.Node.Reaches(a.pod.Node) {
			return a
		}
	}
	return m.behindService(from, ip)
}

func (m *model) nameOf(id string) string {
	for _, d := range m.disks {
		if d.table != nil && d.table.self.id == id {
			return d.volume.Name
		}
	}
	return cmp.Or(id, "nobody")
}

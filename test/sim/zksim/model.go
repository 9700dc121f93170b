// Package zksim models ZooKeeper servers and their clients.
//
// The servers answer four-letter words and a session's request for a change of membership, and keep real files.
package zksim

import (
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/zookeeper"
	"drover.dev/drover/internal/engine/zookeeper/member"
	"drover.dev/drover/test/sim"
)

// fatalSetting passes the driver's check, and no server starts with it.
const fatalSetting = "serverCnxnFactory"

// Engine is ZooKeeper. A spec's Members are its voters, and its Groups are its observers.
var Engine = &sim.Engine{
	Driver: zookeeper.Driver,
	Manifest: func(spec sim.Spec) v1.Cluster {
		return &v1.ZooKeeper{Spec: v1.ZooKeeperSpec{ClusterSpec: spec.ClusterSpec(), Members: int32(spec.Members), Observers: int32(spec.Groups)}}
	},
	New:    newModel,
	Groups: []int{0, 0, 1, 2}, Members: []int{3, 1, 2, 3, 4, 5, 3, 1, 2, 3, 5, 3, 1, 2, 3, 4, 5, 3, 1, 2, 3, 4, 5, 3, 1, 2, 3, 5, 6, 7, 8, 9},
	Versions: []string{"3.8.0", "3.8.4", "3.9.5"},
	Configs:  []map[string]string{nil, {"snapCount": "500"}, {"maxCnxns": "90"}, {fatalSetting: "no.such.Class"}},
	Steps:    []string{"Bootstrap", "Configure", "Locate", "Found", "Reconfigure", "Rebuild"},
	Events: []string{
		"election", "membership adopted from a peer", "leader removed", "change finished by the next leader", "log truncated",
		"address from DNS", "writes lost with consent", "Switchover Refused",
	},
	Lacks: []string{"Switchover Succeeded"},
	Seeds: 80, RareSeeds: []int{502, 2302, 2480},
}

type model struct {
	world *sim.Cluster
	// servers are those that run, in the order of their start.
	servers []*server
	disks   []*disk
	// reigns are all that there have been, by the number that their transactions carry.
	reigns []*reign
	ledger ledger
	// darkUntil is when all have noticed the last link that went dark with no word.
	darkUntil time.Duration
}

func newModel(c *sim.Cluster) sim.Model {
	m := &model{world: c, reigns: []*reign{nil}}
	if c.Original != nil {
		original := c.Original.Model.(*model)
		m.reigns, m.ledger = slices.Clone(original.reigns), original.ledger
	}
	return m
}

func (*model) Agent(_ *sim.Pod, host agent.Host) (agent.Member, error) { return member.New(host) }

func (m *model) diskOf(volume *sim.Volume) *disk {
	at := slices.IndexFunc(m.disks, func(d *disk) bool { return d.volume == volume })
	if at < 0 {
		at, m.disks = len(m.disks), append(m.disks, &disk{Disk: volume.Disk, volume: volume})
		_ = m.readData(m.disks[at]) // A server reads it again.
	}
	return m.disks[at]
}

// Hit costs no data, since a server syncs its log before it acknowledges.
func (m *model) Hit(_ *sim.Pod, blow sim.Blow) {
	if blow == sim.PowerCut {
		m.Partitioned()
	}
}

func (m *model) Spoil(volume *sim.Volume) {
	m.diskOf(volume).spoilt = true
	m.excuse()
}

func (m *model) Destroy(volume *sim.Volume, byDrover bool) {
	m.disks = slices.DeleteFunc(m.disks, func(d *disk) bool { return d.volume == volume })
	if !byDrover {
		m.excuse()
	}
	m.checkCopies("deleting the volume of " + volume.Name)
}

func (m *model) Partitioned() { m.darkUntil = m.world.Now() + syncLimit + sim.Tick }

func (m *model) Tick() {
	for _, volume := range m.world.Volumes() {
		m.diskOf(volume)
	}
	for _, s := range slices.Clone(m.servers) {
		s.keepRunning()
	}
	for _, s := range m.servers {
		if s.looking() {
			s.lookForLeader()
		}
	}
	m.elect()
	for _, s := range m.servers {
		if s.leader != nil {
			s.checkLeader()
		}
	}
	for _, s := range m.servers {
		if s.term != nil {
			s.lead()
		}
	}
	m.save()
	m.checkLeaders()
	m.checkCopies("a server")
}

// running is also found on a Model that wraps this one.
func (m *model) running() []*server { return m.servers }

func (m *model) serverOf(pod *sim.Pod) *server {
	if pod != nil {
		for _, s := range pod.Cluster.Model.(interface{ running() []*server }).running() {
			if s.pod == pod {
				return s
			}
		}
	}
	return nil
}

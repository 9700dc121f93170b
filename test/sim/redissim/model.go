// Package redissim models Redis servers, Sentinels and their clients, for both Redis kinds.
//
// The servers speak RESP and keep real files, so the agents and the operator reach them as they do real ones.
package redissim

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis"
	"drover.dev/drover/internal/engine/redis/member"
	"drover.dev/drover/test/sim"
)

// The settings that the model acts on, beside those that Drover owns.
const (
	immutableSetting = "io-threads"
	unknownSetting   = "no-such-setting"
	memorySetting    = "maxmemory"
	hostnameSetting  = "cluster-announce-hostname"
)

var (
	versions = []string{"7.0.15", "7.2.11", "8.8.0", "8.8.0"}
	configs  = []map[string]string{nil, {"hz": "20"}, {immutableSetting: "2"}, {unknownSetting: "1"}, {"appendonly": "no"}, {"appendonly": "no"}}
)

// familyOf lengthens the failover timeout along with one of the configs, so that scripts change it. The modelled elections allow no more.
func familyOf(spec sim.Spec) v1.RedisFamilySpec {
	family := v1.RedisFamilySpec{Distribution: v1.DistributionRedis}
	if spec.Config["hz"] != "" {
		family.Failover.Timeout = &metav1.Duration{Duration: nodeTimeout - time.Second}
	}
	return family
}

// Engine is the kind RedisCluster.
var Engine = &sim.Engine{
	Driver: redis.ClusterDriver,
	Manifest: func(spec sim.Spec) v1.Cluster {
		return &v1.RedisCluster{Spec: v1.RedisClusterSpec{ClusterSpec: spec.ClusterSpec(), RedisFamilySpec: familyOf(spec), Shards: int32(spec.Groups), MembersPerShard: int32(spec.Members)}}
	},
	New:    func(c *sim.Cluster) sim.Model { return newModel(c, true) },
	Groups: []int{1, 2, 3, 1, 2, 1, 3, 4}, Members: []int{2, 2, 1, 2, 3}, Versions: versions, Seeds: 100,
	RareSeeds: []int{1464, 1611, 2052, sim.DayTwo + 278},
	Configs:   append(slices.Clone(configs), map[string]string{memorySetting: strconv.Itoa(6 * keyBytes)}),
	Steps: []string{
		"Bootstrap", "AssignSlots", "Meet", "Replicate", "Configure", "ConfirmPrimary", "Appoint",
		"MoveSlots", "Switchover", "Fence", "Unfence", "TakeOver", "Forget", "Rebuild",
	},
	Events: []string{"election", "atomic move", "key migrated", "writes lost in a fault", "remedy grow volumes"},
}

// Unsharded is the kind Redis. Its Groups are the number of Sentinels.
var Unsharded = &sim.Engine{
	Driver: redis.Driver,
	Manifest: func(spec sim.Spec) v1.Cluster {
		wanted := v1.RedisSpec{ClusterSpec: spec.ClusterSpec(), RedisFamilySpec: familyOf(spec), Members: int32(spec.Members)}
		if spec.Groups > 0 {
			wanted.Sentinel = &v1.Sentinel{Members: int32(spec.Groups)}
		}
		return &v1.Redis{Spec: wanted}
	},
	New:    func(c *sim.Cluster) sim.Model { return newModel(c, false) },
	Groups: []int{0, 3, 3, 0, 3, 0, 5}, Members: []int{2, 3, 1, 2, 3}, Versions: versions, Configs: configs, Seeds: 60,
	RareSeeds: []int{2315, 2918, sim.DayTwo + 175},
	Steps:     []string{"Bootstrap", "MakePrimary", "Meet", "Replicate", "Configure", "ConfirmPrimary", "Switchover", "Fence", "TakeOver", "Forget", "Rebuild", "LabelPod"},
	Events:    []string{"election", "writes lost in a fault"},
}

type model struct {
	world   *sim.Cluster
	sharded bool
	// servers and sentinels are those that run, in the order of their start.
	servers   []*server
	sentinels []*sentinel
	disks     []*disk
	ledger    ledger
}

func newModel(c *sim.Cluster, sharded bool) *model {
	m := &model{world: c, sharded: sharded, ledger: ledger{troubled: map[string]bool{}, bereft: map[string]bool{}}}
	if c.Original != nil {
		m.inherit(c.Original.Model.(*model))
	}
	return m
}

func (m *model) Agent(_ *sim.Pod, host agent.Host) (agent.Member, error) {
	if m.sharded {
		return member.Sharded("redis-server")(host)
	}
	return member.Unsharded("redis-server")(host)
}

func (m *model) Start(process *sim.Process) {
	switch command := process.Command; {
	case command.As != "":
		checkSnapshot(process)
	case slices.Contains(command.Args, "--sentinel"):
		m.startSentinel(process)
	default:
		m.startServer(process)
	}
}

func (m *model) diskOf(volume *sim.Volume) *disk {
	at := slices.IndexFunc(m.disks, func(d *disk) bool { return d.volume == volume })
	if at < 0 {
		at, m.disks = len(m.disks), append(m.disks, &disk{Disk: volume.Disk, volume: volume})
	}
	return m.disks[at]
}

func (m *model) Hit(pod *sim.Pod, _ sim.Blow) { m.excuse(pod.Group) }

func (m *model) Spoil(volume *sim.Volume) {
	d := m.diskOf(volume)
	d.spoilt = true
	m.excuseDisk(d)
}

func (m *model) Destroy(volume *sim.Volume, byDrover bool) {
	gone := m.diskOf(volume)
	m.disks = slices.DeleteFunc(m.disks, func(d *disk) bool { return d == gone })
	if gone.destroyed = true; !byDrover {
		m.excuseDisk(gone)
	}
	m.checkCopies("deleting the volume of " + volume.Name)
}

func (m *model) Partitioned() {
	for _, s := range m.servers {
		m.excuse(s.pod.Group)
	}
}

func (m *model) Tick() {
	for _, volume := range m.world.Volumes() {
		if volume.Source != nil {
			m.diskOf(volume).joined, volume.Source = true, nil
		}
	}
	m.runServers()
	for _, s := range m.sentinels {
		s.tick()
	}
	m.checkCopies("a server")
	m.write()
}

func (m *model) runServers() {
	for _, s := range slices.Clone(m.servers) {
		if !s.up() {
			continue
		}
		s.persist()
		if s.replicate(); m.sharded {
			s.gossip()
			s.standForElection()
		}
	}
	m.saveTables()
}

// serverOf returns the one that runs in a pod of any cluster, or nil.
func serverOf(pod *sim.Pod) *server {
	if pod != nil {
		for _, s := range modelOf(pod).servers {
			if s.pod == pod {
				return s
			}
		}
	}
	return nil
}

func modelOf(pod *sim.Pod) *model { return pod.Cluster.Model.(interface{ self() *model }).self() }

func (m *model) self() *model { return m }

func (m *model) nameOf(id string) string {
	for _, s := range m.servers {
		if s.self.id == id {
			return s.name()
		}
	}
	return cmp.Or(id, "nobody")
}

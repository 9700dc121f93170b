// Package glustersim models glusterd, its bricks and daemons, and their clients.
//
// glusterd keeps its store in real files, and takes orders through a modelled command line. A brick's files are not real.
package glustersim

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/gluster"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/engine/gluster/member"
	"drover.dev/drover/internal/vfs"
	"drover.dev/drover/test/sim"
)

const (
	// unknownOption passes the driver's check, and glusterd refuses it.
	unknownOption = "performance.no-such-option"
	cacheOption   = "performance.cache-size"
)

// Engine is GlusterFS, with no TLS. It has no use for a spec's Groups.
var Engine = &sim.Engine{
	Driver: gluster.Options{Namespaces: []string{"original"}, ClientImage: "client", KubeletDir: "/var/lib/kubelet"}.Driver(),
	Manifest: func(spec sim.Spec) v1.Cluster {
		class := v1.PoolClass{ReclaimPolicy: corev1.PersistentVolumeReclaimDelete}
		return &v1.GlusterPool{Spec: v1.GlusterPoolSpec{ClusterSpec: spec.ClusterSpec(), Members: int32(spec.Members), StorageClass: class, TLS: v1.PoolTLS{Disabled: new(true)}}}
	},
	New:    func(c *sim.Cluster) sim.Model { return &model{world: c} },
	Groups: []int{0}, Members: []int{3, 3, 6, 3, 3, 6, 3, 3, 3, 9},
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
	Lacks:  []string{"Switchover Succeeded", "event damage file", "event damage file while all crash", "event fill disk", "event copy namespace"},
	Zones:  3,
	Seeds:  50, RareSeeds: []int{410, 633, 2052},
}

type model struct {
	world *sim.Cluster
	// peers are the members' containers, in the order of their start.
	peers []*peer
	disks []*disk
	// clients are the nodes that have ever run one of the pool's pods.
	clients []*sim.Node
	// promises are kept by replica set and file.
	promises [maxSets][filesPerSet]promise
	writes   int
	// spreadOver is, for each brick, over how many bricks it has last spread its files.
	spreadOver [maxSets * brick.Copies]int
	ambush     ambush
}

func (m *model) Agent(pod *sim.Pod, host agent.Host) (agent.Member, error) {
	var p *peer
	m.world.Locked(func() {
		if !slices.Contains(m.clients, pod.Node) {
			m.clients = append(m.clients, pod.Node)
		}
		p = &peer{model: m, pod: pod, root: host.Root, volumeDir: "glusterd/vols/" + brick.VolumeName(host.ClusterID) + "/", daemons: map[int]*background{}}
		if pod.Volume != nil && vfs.IsDir(host.Root) {
			m.addPeer(p)
		}
	})
	if pod.Volume == nil {
		return mounter{m, pod}, nil
	}
	written := vfs.WriteFile(host.Root+"/etc/hosts", nil)
	built, err := member.On(kernel{p}, host)
	return built, cmp.Or(written, err)
}

func (m *model) addPeer(p *peer) {
	at := slices.IndexFunc(m.disks, func(d *disk) bool { return d.volume == p.pod.Volume })
	if at < 0 {
		at, m.disks = len(m.disks), append(m.disks, &disk{volume: p.pod.Volume})
	}
	p.disk, m.peers = m.disks[at], append(m.peers, p)
	p.pod.Spawn().OnEnd = func(bool) { m.peers = slices.DeleteFunc(m.peers, func(other *peer) bool { return other == p }) }
}

func (m *model) Start(process *sim.Process) {
	at, args := slices.IndexFunc(m.peers, func(p *peer) bool { return p.pod == process.Pod }), process.Command.Args
	switch {
	case args[0] == "--version":
		process.Exit(0, "glusterfs "+process.Pod.Release.Version)
	case process.Command.Server:
		m.peers[at].startDaemon(process)
	default:
		m.peers[at].runCommand(process, slices.DeleteFunc(slices.Clone(args), func(word string) bool { return word[0] == '-' || word == "force" }))
	}
}

// Hit costs no data, since clients sync what they write.
func (*model) Hit(*sim.Pod, sim.Blow) {}

// Spoil is never called, since scripts damage no file of a pool.
func (*model) Spoil(*sim.Volume) {}

func (m *model) Destroy(volume *sim.Volume, byDrover bool) {
	m.disks = slices.DeleteFunc(m.disks, func(d *disk) bool { return d.volume == volume })
	if !byDrover {
		m.excuse()
	}
	m.checkCopies("deleting the volume of " + volume.Name)
}

// Partitioned has nothing to note, since every connection ends with its link.
func (*model) Partitioned() {}

func (m *model) Tick() {
	m.connectPeers()
	for _, p := range m.peers {
		p.advanceOrder()
		p.keepDaemons()
		p.connectClients()
		p.advanceRebalance()
	}
	for _, p := range m.peers {
		p.saveStore()
	}
	for number := range maxSets {
		set := m.replicaSet(number)
		m.serve(number, set)
		m.heal(set)
	}
	m.checkCopies("a heal or a member's new brick")
	m.springAmbush()
}

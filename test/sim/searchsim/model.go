// Package searchsim models OpenSearch servers and their clients.
//
// The servers read the agent's config folder, and answer the part of the REST API that it uses.
package searchsim

import (
	"slices"
	"strings"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/search"
	"drover.dev/drover/internal/engine/search/member"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/vfs"
	"drover.dev/drover/test/sim"
)

// fatalSetting passes the driver's check, and no server starts with it.
const fatalSetting = "no.such.setting"

var configs = []map[string]string{nil, {"thread_pool.write.size": "2"}, {"http.compression": "false"}, {fatalSetting: "1"}}

// Engine is OpenSearch. A spec's Members are its data nodes, and its Groups pick one of the layouts.
var Engine = &sim.Engine{
	Driver: search.Driver, Manifest: manifest, Lag: 5 * time.Second,
	New:    func(c *sim.Cluster) sim.Model { return &model{world: c, unreplicated: c.Roll(2) == 1} },
	Groups: []int{0, 0, 0, 1, 2, 2, 3, 4, 5, 6, 7}, Members: []int{3, 1, 2, 3, 2, 4},
	Versions: []string{"2.19.1", "3.5.0"},
	Configs:  configs,
	Steps:    []string{"Bootstrap", "Configure", "Locate", "Drain", "ExcludeVoter", "ClearVotingExclusions"},
	Events: []string{
		"election", "master abdicated", "silent node removed", "shard relocated", "copy gone stale", "slow view", "awareness lifted",
		"unsafe-bootstrap", "detach-cluster", "step Rebuild", "step AbandonShard", "remedy lower replicas", "Switchover Refused",
	},
	Lacks: []string{"Switchover Succeeded", "event damage file", "event damage file while all crash", "event copy namespace"},
	Zones: 3, Seeds: 50, RareSeeds: []int{271, 1889, 2516, 2590},
}

// disk is the server's part of a volume. Of that, only a stand-in for the node's state is a file.
type disk struct {
	volume *sim.Volume
	id     string
	// release is the highest that has opened it.
	release lifecycle.Release
	term    int
	// state is nil until the node has joined a cluster, and after it is detached.
	state *state
	// copies holds allocation IDs by the shard's key.
	copies map[string]string
}

type model struct {
	world *sim.Cluster
	// running are the servers, in the order of their start.
	running []*server
	disks   []*disk
	// latest is the last state that was committed in the latest of the clusters that have been founded.
	latest    *state
	foundings int
	// unreplicated means that the clients keep an index with no replica.
	unreplicated bool
	// darkUntil is when all have noticed the last link that went dark with no word, and staleUntil when a slow view no longer hides anything.
	darkUntil, staleUntil time.Duration
}

func (*model) Agent(_ *sim.Pod, host agent.Host) (agent.Member, error) {
	if err := vfs.WriteFile(host.Root+"/usr/share/opensearch/config/jvm.options", nil); err != nil {
		return nil, err
	}
	return member.Running(node.OpenSearch)(host)
}

func (m *model) Start(process *sim.Process) {
	volume := process.Pod.Volume
	at := slices.IndexFunc(m.disks, func(d *disk) bool { return d.volume == volume })
	if at < 0 {
		at, m.disks = len(m.disks), append(m.disks, &disk{volume: volume, copies: map[string]string{}})
	}
	if strings.HasSuffix(process.Command.Path, "-node") {
		m.runNodeTool(process, m.disks[at])
	} else {
		m.startServer(process, m.disks[at])
	}
}

func (m *model) runNodeTool(process *sim.Process, d *disk) {
	switch action := process.Command.Args[0]; {
	case action == "detach-cluster":
		d.state, d.term = nil, 0
	case d.state == nil:
		process.Exit(1, "no cluster state is found")
		return
	default:
		d.state = d.state.clone()
		m.found(d)
	}
	m.world.Tally[process.Command.Args[0]]++
	process.Exit(0, "")
}

func (m *model) found(d *disk) {
	m.foundings++
	d.state.uuid, d.state.founding, d.state.voters, d.state.excludedVoters = m.world.NewID("cluster-"), m.foundings, []string{d.id}, nil
}

// Hit costs no data, since a server syncs its translog before it acknowledges.
func (m *model) Hit(_ *sim.Pod, blow sim.Blow) {
	if blow == sim.PowerCut {
		m.Partitioned()
	}
}

// Spoil is only ever a full disk, which here troubles the agent alone.
func (*model) Spoil(*sim.Volume) {}

func (m *model) Destroy(volume *sim.Volume, byDrover bool) {
	if at := slices.IndexFunc(m.disks, func(d *disk) bool { return d.volume == volume }); at >= 0 {
		if what := m.dependsOn(m.disks[at]); byDrover && what != "" {
			m.world.Failf("last copy destroyed: %s goes with the volume of %s", what, volume.Name)
		}
		m.disks = slices.Delete(m.disks, at, at+1)
	}
}

func (m *model) Partitioned() { m.darkUntil = m.world.Now() + noticeTime + 2*sim.Tick }

func (m *model) Tick() {
	for _, s := range slices.Clone(m.running) {
		if !s.loaded && m.world.Now() >= s.loadedAt {
			s.load()
		}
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
	m.checkOneCluster()
}

// servers yields those that have finished starting.
func (m *model) servers(yield func(*server) bool) {
	for _, s := range m.running {
		if s.loaded && !yield(s) {
			return
		}
	}
}

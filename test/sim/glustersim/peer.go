package glustersim

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/vfs"
	"drover.dev/drover/test/sim"
)

const (
	// reconnectTicks is the longest that a client takes to find a brick again.
	reconnectTicks = 6
	brickPort      = brick.FirstBrickPort
	rootID         = "00000000-0000-0000-0000-000000000001"
)

// disk is what a volume holds.
type disk struct {
	volume     *sim.Volume
	definition *brick.Volume
	rebalance  brick.Rebalance
	// saved and savedRebalance are what the files say.
	saved          *brick.Volume
	savedRebalance brick.Rebalance
	store
}

// peer is what runs in one member's container, but for the agent.
type peer struct {
	*model
	pod             *sim.Pod
	root, volumeDir string
	disk            *disk
	// daemon is glusterd, and server the brick's process. Each is nil while it does not run.
	daemon  *daemon
	server  *server
	daemons map[int]*background

	// rebalanceEnd and rebalanceOver describe the rebalance that runs.
	rebalanceEnd  time.Duration
	rebalanceOver int
}

// background is a process that glusterd has started.
type background struct {
	*sim.Process
	args []string
}

// server is one run of a brick's process.
type server struct {
	*sim.Process
	since time.Duration
	// connectAt is when each client that reaches it is connected.
	connectAt map[*sim.Node]time.Duration
	table     string
}

func (p *peer) spawn(args ...string) *sim.Process {
	pid, _ := strconv.Atoi(p.world.NewID(""))
	p.daemons[pid] = &background{p.pod.Spawn(), args}
	return p.daemons[pid].Process
}

func (p *peer) runs(name string) bool {
	maps.DeleteFunc(p.daemons, func(_ int, d *background) bool { return d.Ended() })
	return slices.ContainsFunc(slices.Collect(maps.Values(p.daemons)), func(d *background) bool { return slices.Contains(d.args, name) })
}

// keepDaemons starts them only after glusterd has met a peer or changed the volume. One that dies later stays dead.
func (p *peer) keepDaemons() {
	d := p.disk
	index := d.definition.IndexOf(p.pod.Name)
	if p.server != nil && index >= 0 && d.definition.Bricks[index].Path != d.path {
		p.server.Exit(0, "")
	}
	if p.daemon == nil || p.daemon.startAt == 0 || p.world.Now() < p.daemon.startAt {
		return
	}
	if p.daemon.startAt = 0; index < 0 || !d.definition.Started {
		return
	}
	if !p.runs("glustershd") {
		p.spawn("--process-name", "glustershd")
	}
	if !p.runs("quotad") && d.definition.Limited() {
		p.spawn("--process-name", "quotad").Listen("/var/run/gluster/quotad.socket", answering(0))
	}
	if path := d.definition.Bricks[index].Path; p.server == nil && vfs.IsDir(path) && strings.HasPrefix(path, d.volume.Disk.Path("")+"/") {
		p.startBrick(path, index)
	}
}

func (p *peer) startBrick(path string, index int) {
	d := p.disk
	if d.path != path {
		d.store = store{path: path}
	}
	d.hasFiles, d.index, _ = true, index, d.volume.Disk.Write(d.volume.Disk.Name(path)+"/.glusterfs/00/00/"+rootID, nil)
	process := p.spawn("--brick-name", path, "--brick-port", strconv.Itoa(brickPort))
	p.server = &server{Process: process, since: p.world.Now(), connectAt: map[*sim.Node]time.Duration{}}
	process.Listen(strconv.Itoa(brickPort), answering(0))
	process.OnEnd = func(bool) { p.server, d.rebalance.Running = nil, false }
}

// answering replies to any call with a record that ends in a number.
func answering(number uint32) func() sim.Session {
	return func() sim.Session {
		return func(input []byte) (int, []byte, bool) {
			return len(input), binary.BigEndian.AppendUint32(append([]byte{0x80, 0, 0, 40}, make([]byte, 36)...), number), false
		}
	}
}

func (p *peer) connectClients() {
	if p.server == nil {
		return
	}
	var table string
	for number, client := range p.clients {
		if _, known := p.server.connectAt[client]; !client.Reaches(p.pod.Node) {
			delete(p.server.connectAt, client)
		} else if !known {
			p.server.connectAt[client] = p.world.Now() + p.world.Jitter(reconnectTicks)
		}
		if p.hasClient(client) {
			table += fmt.Sprintf("0: 00000000:%04X %02X01000A:0400 01\n", brickPort, number+1)
		}
	}
	if table != p.server.table {
		p.server.table, _ = table, vfs.WriteFile(p.root+"/proc/net/tcp", []byte(table))
	}
}

func (p *peer) hasClient(client *sim.Node) bool {
	at, known := p.server.connectAt[client]
	return known && p.world.Now() >= at && client.Reaches(p.pod.Node)
}

func (p *peer) reaches(other *peer) bool { return p.pod.Node.Reaches(other.pod.Node) }

func (p *peer) saveStore() {
	d, files := p.disk, p.disk.volume.Disk
	if v := d.definition; v != d.saved && v != nil {
		info := fmt.Appendf(nil, "volume-id=%s\nversion=%d\nreplica_count=%d\nstatus=%d\n", v.ID, v.Version, brick.Copies, map[bool]int{true: 1}[v.Started])
		for index, listed := range v.Bricks {
			info = fmt.Appendf(info, "brick-%d=%s\n", index, strings.ReplaceAll(listed.String(), "/", "-"))
		}
		for name, value := range v.Options {
			info = fmt.Appendf(info, "%s=%s\n", name, value)
		}
		d.saved, _, _ = v, files.Write(p.volumeDir+"info", info), files.Write(p.volumeDir+"cksum", []byte("info="+v.Checksum))
	}
	if r := d.rebalance; r != d.savedRebalance {
		status := map[brick.Rebalance]int{{ID: r.ID, Running: true}: 1, {ID: r.ID, Done: true}: 3}[r]
		d.savedRebalance, _ = r, files.Write(p.volumeDir+"node_state.info", fmt.Appendf(nil, "rebalance-id=%s\nstatus=%d\n", r.ID, status))
	}
}

func namesOf(peers []*peer) (names []string) {
	for _, p := range peers {
		names = append(names, p.pod.Name)
	}
	slices.Sort(names)
	return names
}

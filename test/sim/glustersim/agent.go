package glustersim

import (
	"slices"
	"strconv"
	"time"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/test/sim"
)

// reconnectTicks is the longest that a client takes to find a brick again.
const reconnectTicks = 6

// disk is what a volume holds.
type disk struct {
	volume     *sim.Volume
	settings   *brick.Settings
	definition *brick.Volume
	rebalance  brick.Rebalance
	store
}

// agent mirrors internal/engine/gluster/member.
type agent struct {
	*model
	pod  *sim.Pod
	disk *disk
	// daemon is glusterd, and server the brick's process. Each is nil while it does not run.
	daemon             *daemon
	server             *server
	daemonAt, serverAt time.Duration
	metPeer            bool

	failed  *brick.Failure
	retryAt time.Duration
	// scoldedSince and scoldedAt are the first and the last of an unbroken run of Resyncs.
	scoldedSince, scoldedAt time.Duration
	// rebalanceEnd and rebalanceOver describe the rebalance that runs.
	rebalanceEnd  time.Duration
	rebalanceOver int
}

// server is one run of a brick's process.
type server struct {
	since time.Duration
	// connectAt is when each client that reaches it is connected.
	connectAt map[*sim.Node]time.Duration
}

func (a *agent) keepBrick() {
	d, now := a.disk, a.world.Now()
	index := d.definition.IndexOf(a.pod.Name)
	if index >= 0 && d.hasFiles && d.definition.Bricks[index].Path != d.path {
		a.world.Notef("engine", "%s gives up %s, which its definition does not list", a.pod.Name, d.path)
		a.stopBrick()
		d.store = store{path: a.world.NewID("/brick-")}
	}
	if a.server == nil && a.daemon != nil && a.metPeer && now >= a.serverAt && d.definition.Serves(brick.Brick{Host: a.pod.Name, Path: d.path}) {
		a.server, d.hasFiles, d.index = &server{since: now, connectAt: map[*sim.Node]time.Duration{}}, true, index
	}
	if a.server == nil {
		return
	}
	for _, client := range a.clients {
		if _, known := a.server.connectAt[client]; !client.Reaches(a.pod.Node) {
			delete(a.server.connectAt, client)
		} else if !known {
			a.server.connectAt[client] = now + a.world.Jitter(reconnectTicks)
		}
	}
}

func (a *agent) stopBrick() {
	a.server, a.serverAt, a.disk.rebalance.Running = nil, a.world.Now()+sim.Tick+a.world.Jitter(4), false
}

func (a *agent) hasClient(client *sim.Node) bool {
	at, known := a.server.connectAt[client]
	return known && a.world.Now() >= at && client.Reaches(a.pod.Node)
}

func (a *agent) reaches(other *agent) bool { return a.pod.Node.Reaches(other.pod.Node) }

func (a *agent) facts() *brick.Facts {
	d := a.disk
	if index := d.definition.IndexOf(a.pod.Name); index >= 0 && d.definition.Bricks[index].Path != d.path {
		d.filling = true
	}
	facts := &brick.Facts{
		Settings: d.settings, Version: a.pod.Inputs.Release.Version, Volume: d.definition, Path: d.path, HasFiles: d.hasFiles,
		Filling: d.filling, Anchored: d.settings != nil && d.settings.Members > brick.Copies,
		Rebalance: d.rebalance, Failed: a.failed, Silence: "glusterd is not running", Offline: "its brick is not running",
	}
	if d.settings != nil {
		facts.OpVersion = d.settings.OpVersion
	}
	if a.daemon != nil {
		facts.Running, facts.Silence, facts.Busy = true, "", a.daemon.order != nil
		facts.Connected, facts.Rejected = namesOf(a.daemon.connected), namesOf(a.daemon.rejected)
	}
	if a.server != nil {
		facts.Offline, facts.Uptime, facts.Heals = "", a.world.Now()-a.server.since, a.heals()
		for number, client := range a.clients {
			if a.hasClient(client) {
				facts.Clients = append(facts.Clients, "10.0.1."+strconv.Itoa(number+1))
			}
		}
	}
	return facts
}

func namesOf(agents []*agent) (names []string) {
	for _, a := range agents {
		names = append(names, a.pod.Name)
	}
	slices.Sort(names)
	return names
}

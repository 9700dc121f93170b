package glustersim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/vfs"
	"drover.dev/drover/test/sim"
)

// daemon is one run of glusterd.
type daemon struct {
	connected, rejected []*peer
	// order is the one that it coordinates, or nil.
	order *transaction
	// listed is the text of its files of peers, which it reads only as it starts.
	listed string
	// startAt is when it next starts the daemons that are missing, or 0.
	startAt time.Duration
}

func (d *daemon) committing() bool { return d != nil && d.order != nil && d.order.rest != nil }

func (a *peer) startDaemon(process *sim.Process) {
	d, files := a.disk, a.disk.volume.Disk
	if a.daemon = (&daemon{}); files.Text(a.volumeDir+"info") == "" {
		d.definition, d.saved, d.rebalance, d.savedRebalance = nil, nil, brick.Rebalance{}, brick.Rebalance{}
	}
	for _, name := range files.Files("glusterd/peers") {
		a.daemon.listed += files.Text(name)
	}
	process.Listen(strconv.Itoa(brick.ManagementPort), answering(brickPort))
	process.OnEnd = func(bool) { a.stopDaemon() }
}

func (a *peer) stopDaemon() {
	if a.daemon.committing() && len(a.daemon.order.rest) > 0 {
		a.world.Tally["order left on some peers"]++
	}
	if a.daemon.order != nil {
		hangUp(a.daemon.order.cli)
	}
	a.daemon = nil
	a.dropDeadLinks()
}

func (a *peer) startDaemonsSoon() {
	a.daemon.startAt = cmp.Or(a.daemon.startAt, a.world.Now()+a.world.Jitter(4))
}

func (a *peer) lists(other *peer) bool {
	return a.daemon != nil && !a.pod.Abandoned && strings.Contains(a.daemon.listed, "="+other.pod.Name+"\n")
}

// resolves reports whether /etc/hosts leads to the other.
func (a *peer) resolves(other *peer) bool {
	hosts, _ := vfs.ReadFile(a.root + "/etc/hosts")
	return strings.Contains(string(hosts), fmt.Sprintf("%-39s %s\n", other.pod.IP, other.pod.Name))
}

func (a *peer) mayPeer(other *peer) bool {
	return a.lists(other) && other.lists(a) && a.reaches(other)
}

func (m *model) dropDeadLinks() {
	for _, a := range m.peers {
		if d := a.daemon; d != nil {
			dead := func(other *peer) bool { return !a.mayPeer(other) }
			d.connected, d.rejected = slices.DeleteFunc(d.connected, dead), slices.DeleteFunc(d.rejected, dead)
		}
	}
}

func (m *model) connectPeers() {
	m.dropDeadLinks()
	for i, a := range m.peers {
		for _, other := range m.peers[:i] {
			apart := a.mayPeer(other) && !slices.Contains(a.daemon.connected, other) && !slices.Contains(a.daemon.rejected, other)
			if apart && a.resolves(other) && other.resolves(a) && m.world.Roll(3) != 2 {
				shakeHands(a, other)
			}
		}
	}
}

// shakeHands is the only time at which two peers compare their definitions.
func shakeHands(a, b *peer) {
	switch ours, theirs := a.disk.stamp(), b.disk.stamp(); {
	case ours.Version < theirs.Version:
		a.disk.definition = b.disk.definition
	case ours.Version > theirs.Version:
		b.disk.definition = a.disk.definition
	case ours != theirs:
		a.world.Tally["peer rejected"]++
		a.daemon.rejected, b.daemon.rejected = append(a.daemon.rejected, b), append(b.daemon.rejected, a)
		return
	}
	a.daemon.connected, b.daemon.connected = append(a.daemon.connected, b), append(b.daemon.connected, a)
	a.startDaemonsSoon()
	b.startDaemonsSoon()
}

package glustersim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/engine/gluster/member"
	"drover.dev/drover/test/sim"
)

// kernel is a peer's processes and its brick, as the agent sees them.
type kernel struct{ *peer }

func (kernel) PrepareContainer() error { return nil }

func (k kernel) Daemons() (found member.Daemons) {
	k.world.Locked(func() {
		for _, pid := range slices.Sorted(maps.Keys(k.daemons)) {
			if d := k.daemons[pid]; !d.Ended() {
				found = append(found, member.Daemon{PID: pid, Args: d.args})
			}
		}
	})
	return found
}

func (k kernel) Kill(pid int) {
	k.world.Locked(func() {
		if d := k.daemons[pid]; d != nil {
			d.Exit(1, "")
		}
	})
}

func idOf(file int) string { return fmt.Sprintf("%s1%02d", rootID[:len(rootID)-3], file) }

// Names is the brick's index of what another brick lacks.
func (k kernel) Names(string, int) (ids []string, _ error) {
	k.world.Locked(func() {
		if k.disk.marks != (blame{}) {
			ids = append(ids, rootID)
		}
		for file, own := range k.disk.files {
			if own.accuses != (blame{}) {
				ids = append(ids, idOf(file))
			}
		}
	})
	return ids, nil
}

func (k kernel) Attribute(at, name string, counters []byte) error {
	_, number, accuses := strings.Cut(name, "-client-")
	index, _ := strconv.Atoi(number)
	k.world.Locked(func() {
		accused, entries := k.disk.marks, byte(1)
		for file, own := range k.disk.files {
			if path.Base(at) == idOf(file) {
				accused, entries = own.accuses, 0
			}
		}
		if accuses && accused[index%brick.Copies] {
			counters[3], counters[11] = 1, entries
		}
	})
	return nil
}

func (kernel) Anchor(_ context.Context, _ string, keepOn func() bool) error {
	for keepOn() {
	}
	return nil
}

// mounter stands in for that agent, which needs FUSE.
type mounter struct {
	*model
	pod *sim.Pod
}

func (mounter) HasData() bool                                  { return false }
func (mounter) Ready() error                                   { return nil }
func (mounter) Facts(context.Context) (json.RawMessage, error) { return nil, nil }

func (mounter) Run(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

// Register adds Mark, which marks on the bricks that the node is connected to. A modelled client never needs a Reconnect.
func (m mounter) Register(server *channel.Server) {
	channel.HandleAction(server, brick.Reconnect, func(context.Context, protocol.Nothing) error { return nil })
	channel.HandleAction(server, brick.Mark, func(_ context.Context, marking brick.Marking) (err error) {
		m.world.Locked(func() {
			place := marking.Index % brick.Copies
			reached := m.replicaSet(marking.Index / brick.Copies).only(func(p *peer) bool { return p.hasClient(m.pod.Node) })
			if reached[place] = nil; reached.size() == 0 {
				err = errors.New("no brick of the set is connected")
			}
			for _, p := range reached.all() {
				p.disk.marks[place] = true
			}
		})
		return err
	})
}

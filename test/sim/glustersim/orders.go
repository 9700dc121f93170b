package glustersim

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/vfs"
	"drover.dev/drover/test/sim"
)

var (
	errUnknownOption = errors.New("option " + unknownOption + " does not exist")
	errLocked        = errors.New("another transaction is in progress")
)

// transaction is an order under way. It commits on some peers a tick before the rest, so that faults can fall between.
type transaction struct {
	brick.Order
	// id names what the order makes: a volume or a rebalance.
	id  string
	cli *sim.Process
	due time.Duration
	// rest is nil until the first peers have committed.
	rest []*peer
}

func (d *disk) stamp() brick.Stamp {
	if d.definition == nil {
		return brick.Stamp{}
	}
	return d.definition.Stamp
}

func (a *peer) advanceOrder() {
	if a.daemon == nil || a.daemon.order == nil || a.world.Now() < a.daemon.order.due {
		return
	}
	t, peers := a.daemon.order, append([]*peer{a}, a.daemon.connected...)
	if t.rest != nil {
		for _, peer := range t.rest {
			// One that has reconnected meanwhile may have imported the change.
			if slices.Contains(peers, peer) && (peer.disk.stamp() != a.disk.stamp() || t.keepsVersion()) {
				peer.commit(t)
			}
		}
		a.daemon.order = nil
		answer(t.cli, "")
		return
	}
	if err := t.stage(peers); err != nil {
		a.world.Notef("engine", "%s fails on %s: %v", t.Order, a.pod.Name, err)
		a.daemon.order = nil
		refuse(t.cli, err)
		return
	}
	for _, peer := range peers {
		for _, named := range t.Bricks {
			if isOld := t.Action == brick.ReplaceBrick && named == t.Bricks[0]; named.Host == peer.pod.Name && !isOld {
				_ = vfs.MkdirAll(named.Path, 0o700) // Staging makes the folder. No disk of a pool is full.
			}
		}
	}
	first := 1 + a.world.Roll(len(peers))
	for _, peer := range peers[:first] {
		peer.commit(t)
	}
	t.rest = peers[first:]
}

func (t *transaction) keepsVersion() bool {
	return t.Action == brick.StartRebalance || t.Action == brick.StopRebalance
}

// stage has every connected peer check the order.
func (t *transaction) stage(peers []*peer) error {
	for _, named := range t.Bricks {
		if !slices.Contains(namesOf(peers), named.Host) {
			return fmt.Errorf("%s is not connected", named.Host)
		}
	}
	for _, peer := range peers {
		switch volume := peer.disk.definition; {
		case peer.daemon.committing():
			return errLocked
		case t.Action == brick.Create && volume != nil:
			return errors.New("the volume exists on " + peer.pod.Name)
		case t.Action != brick.Create && volume == nil:
			return errors.New("staging failed on " + peer.pod.Name)
		case peer.disk.rebalance.Running && slices.Contains([]brick.Action{brick.AddBricks, brick.ReplaceBrick, brick.StartRebalance}, t.Action):
			return errors.New("a rebalance is in progress")
		case t.Action == brick.ReplaceBrick && !volume.Serves(t.Bricks[0]):
			return fmt.Errorf("%s is no brick of a started volume", t.Bricks[0])
		case t.Action == brick.AddBricks && volume.IndexOf(t.Bricks[0].Host) >= 0:
			return fmt.Errorf("%s has a brick already", t.Bricks[0].Host)
		case t.Options[unknownOption] != "":
			return errUnknownOption
		}
	}
	return nil
}

// commit changes a copy of the definition, which peers and reports share.
func (a *peer) commit(t *transaction) {
	next := brick.Volume{ID: t.id, Options: map[string]string{}}
	if own := a.disk.definition; own != nil {
		next = *own
		next.Bricks, next.Options = slices.Clone(own.Bricks), maps.Clone(own.Options)
	} else if t.Action != brick.Create {
		return
	}
	switch t.Action {
	case brick.Create:
		next.Bricks = t.Bricks
		for index := range a.spreadOver {
			a.spreadOver[index] = len(t.Bricks)
		}
	case brick.Start:
		next.Started = true
	case brick.EnableQuota:
		next.Options[brick.QuotaOption] = "on"
	case brick.SetOptions:
		maps.Copy(next.Options, t.Options)
	case brick.ResetOption:
		maps.DeleteFunc(next.Options, func(name, _ string) bool { _, named := t.Options[name]; return named })
	case brick.AddBricks:
		next.Bricks = append(next.Bricks, t.Bricks...)
	case brick.ReplaceBrick:
		next.Bricks[next.IndexOf(t.Bricks[0].Host)] = t.Bricks[1]
	case brick.StartRebalance:
		a.disk.rebalance = brick.Rebalance{ID: t.id, Running: next.IndexOf(a.pod.Name) >= 0}
		a.rebalanceEnd, a.rebalanceOver = a.world.Now()+4*sim.Tick+a.world.Jitter(24), len(next.Bricks)
	case brick.StopRebalance:
		a.disk.rebalance.Running = false
	}
	if a.startDaemonsSoon(); !t.keepsVersion() {
		next.Stamp = brick.Stamp{Version: next.Version + 1, Checksum: lifecycle.Token(fmt.Sprint(next.ID, next.Started, next.Bricks, next.Options))}
		a.disk.definition = &next
	}
}

// advanceRebalance fails a member's part if some replica set has no quorum at its end, and now and then for no reason.
func (a *peer) advanceRebalance() {
	part := &a.disk.rebalance
	if !part.Running || a.world.Now() < a.rebalanceEnd {
		return
	}
	part.Running, part.Done = false, a.server != nil && a.world.Roll(40) != 39
	for number := range a.rebalanceOver / brick.Copies {
		part.Done = part.Done && a.replicaSet(number).only(a.reaches).quorate()
	}
	if part.Done {
		a.spreadOver[a.disk.index] = a.rebalanceOver
	} else {
		a.world.Tally["rebalance failed"]++
	}
}

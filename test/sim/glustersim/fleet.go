package glustersim

import (
	"context"
	"errors"
	"slices"
	"time"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/test/sim"
)

// An agent acts on Resync once it has heard it for resyncAfter, with no pause beyond resyncGap.
const resyncAfter, resyncGap = 10 * time.Second, 5 * time.Second

// fleet implements step.Fleet with the agent's verbs.
type fleet struct{ *model }

func (f fleet) call(target lifecycle.Target, verb func(*agent) error) error {
	pod, err := f.world.Call(target.IP)
	if err != nil {
		return err
	}
	return verb(f.agentOf(pod))
}

func (f fleet) Configure(_ context.Context, target lifecycle.Target, settings brick.Settings) error {
	return f.call(target, func(a *agent) error {
		if was := a.disk.settings; was != nil && was.Members != settings.Members {
			a.stopDaemon()
		}
		a.disk.settings = &settings
		return nil
	})
}

func (f fleet) Administer(_ context.Context, target lifecycle.Target, order brick.Order) error {
	return f.call(target, func(a *agent) error {
		switch {
		case a.daemon == nil:
			return errors.New("glusterd is not running")
		case a.daemon.order != nil:
			return errors.New("another order is under way")
		case order.Version != a.disk.stamp().Version:
			return errors.New("the volume has changed")
		case order.NeedsMark && !a.disk.marks[a.disk.definition.IndexOf(order.Bricks[0].Host)%brick.Copies]:
			return errors.New("the brick is not marked")
		case a.failed == nil || !a.failed.Order.Equal(order) || f.world.Now() >= a.retryAt:
			a.daemon.order = &transaction{Order: order, id: f.world.NewID("id-"), due: f.world.Now() + f.world.Jitter(3)}
		}
		return nil
	})
}

func (f fleet) Resync(_ context.Context, target lifecycle.Target, newest brick.Stamp) error {
	return f.call(target, func(a *agent) error {
		now := f.world.Now()
		if a.scoldedAt == 0 || now-a.scoldedAt > resyncGap {
			a.scoldedSince = now
		}
		if a.scoldedAt = now; now-a.scoldedSince < resyncAfter {
			return nil
		}
		if own := a.disk.stamp(); own.Version == newest.Version && own != newest {
			a.disk.definition = nil
		}
		a.scoldedAt = 0
		a.stopDaemon()
		return nil
	})
}

func (f fleet) Filled(_ context.Context, target lifecycle.Target, path string) error {
	return f.call(target, func(a *agent) error {
		a.disk.filling = a.disk.filling && a.disk.path != path
		return nil
	})
}

// Mark goes through any one mounter, and marks on the bricks that it is connected to.
func (f fleet) Mark(_ context.Context, marking brick.Marking) error {
	if err := f.world.Command(); err != nil {
		return err
	}
	mounters := slices.DeleteFunc(slices.Clone(f.clients), func(node *sim.Node) bool { return !node.On() })
	if len(mounters) == 0 {
		return errors.New("no mounter pod is running")
	}
	mounter, place := mounters[f.world.Roll(len(mounters))], marking.Index%brick.Copies
	reached := f.replicaSet(marking.Index / brick.Copies).only(func(a *agent) bool { return a.hasClient(mounter) })
	reached[place] = nil
	if reached.size() == 0 {
		return errors.New("no brick of the set is connected")
	}
	for _, a := range reached.all() {
		a.disk.marks[place] = true
	}
	return nil
}

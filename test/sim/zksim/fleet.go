package zksim

import (
	"context"
	"errors"
	"maps"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

// fleet implements step.Fleet with the agent's verbs.
type fleet struct{ *model }

func (f fleet) call(target lifecycle.Target, verb func(*agent) error) error {
	pod, err := f.world.Call(target.IP)
	if err != nil {
		return err
	}
	return verb(f.agentOf(pod))
}

func (f fleet) Configure(_ context.Context, target lifecycle.Target, settings peer.Settings) error {
	return f.call(target, func(a *agent) error {
		if a.disk.stored == nil {
			a.disk.stored = &stored{proven: settings.Fallback}
		}
		if !maps.Equal(a.disk.stored.settings.Config, settings.Config) {
			a.trial = trial{}
		}
		a.disk.stored.settings, a.restartAt = settings, 0
		if !a.ready() && (a.disk.committed.Misleads(a.id, settings.Seed) || settings.Overrules(a.disk.proposed)) {
			a.restartServer()
		}
		return nil
	})
}

func (fleet) Certify(context.Context, lifecycle.Target, pki.Issued) error {
	return errors.ErrUnsupported
}

func (f fleet) Locate(_ context.Context, target lifecycle.Target, addresses peer.Addresses) error {
	return f.call(target, func(a *agent) error {
		for id, ip := range addresses {
			a.learn(id, ip)
		}
		return nil
	})
}

func (f fleet) Found(_ context.Context, target lifecycle.Target, founding peer.Founding) error {
	return f.call(target, func(a *agent) error {
		switch noted := a.disk.stored; {
		case noted == nil:
			return errors.New("it has no settings yet")
		case noted.founding.Epoch >= founding.Epoch:
		case !founding.Empty && !a.disk.hasData:
			return errors.New("it has lost its data since it was chosen")
		default:
			noted.founding, noted.founded = founding, false
			a.restartServer()
		}
		return nil
	})
}

// Reconfigure leaves half of the changes proposed only, for the next ticks and their faults.
func (f fleet) Reconfigure(_ context.Context, target lifecycle.Target, change peer.Change) error {
	return f.call(target, func(a *agent) error {
		if !a.ready() || a.server.mode() == peer.NotServing {
			return errors.New("not part of a quorum")
		}
		leader := a.server
		if leader.term == nil {
			if leader = leader.leader; !a.server.inTouch() {
				return errors.New("connection loss")
			}
		}
		if err := leader.propose(change); err != nil {
			return err
		}
		if f.world.Roll(2) == 0 {
			leader.broadcast()
		}
		if leader.disk.committed.Version == change.Version && f.world.Roll(4) == 3 {
			return errors.New("timed out")
		}
		return nil
	})
}

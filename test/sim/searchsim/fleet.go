package searchsim

import (
	"context"
	"errors"
	"slices"

	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

const maxExcludedVoters = 10

// fleet implements step.Fleet with the agent's verbs.
type fleet struct{ *model }

func (f fleet) call(target lifecycle.Target, verb func(*agent)) error {
	pod, err := f.world.Call(target.IP)
	if err != nil {
		return err
	}
	verb(f.agentOf(pod))
	return nil
}

// change goes to the master of whichever node answers. An edit that fails must leave the state as it is.
func (f fleet) change(target lifecycle.Target, edit func(master *server, next *state) error) error {
	failure := errors.New("503: no master")
	err := f.call(target, func(a *agent) {
		if s := a.server; s != nil && s.master != nil && s.reaches(s.master) {
			s.master.change(func(next *state) { failure = edit(s.master, next) })
		}
	})
	if err != nil {
		return err
	}
	if failure == nil && f.world.Roll(16) == 15 {
		return errors.New("timed out")
	}
	return failure
}

func (f fleet) Configure(_ context.Context, target lifecycle.Target, settings node.Settings) error {
	return f.call(target, func(a *agent) { a.configure(settings) })
}

func (fleet) Certify(context.Context, lifecycle.Target, pki.Issued) error {
	return errors.New("auth is disabled")
}

func (f fleet) Locate(_ context.Context, target lifecycle.Target, seeds []string) error {
	return f.call(target, func(a *agent) { a.disk.seeds = seeds })
}

func (f fleet) Allocate(_ context.Context, target lifecycle.Target, allocation node.Allocation) error {
	return f.change(target, func(_ *server, next *state) error {
		if next.furnished && !slices.Contains(allocation.Excluded, usersEntry) {
			f.world.Failf("user's setting lost: the filter becomes %v", allocation.Excluded)
		}
		if allocation.Awareness != nil {
			f.world.Tally["awareness lifted"]++
		}
		next.allocation = allocation
		return nil
	})
}

func (f fleet) ExcludeVoters(_ context.Context, target lifecycle.Target, ids []string) error {
	return f.change(target, func(_ *server, next *state) error {
		excluded := slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.excludedVoters, ids))))
		if len(excluded) > maxExcludedVoters {
			return errors.New("400: too many voting exclusions")
		}
		next.excludedVoters = excluded
		return nil
	})
}

func (f fleet) ReadmitVoters(_ context.Context, target lifecycle.Target) error {
	return f.change(target, func(_ *server, next *state) error {
		next.excludedVoters = nil
		return nil
	})
}

func (f fleet) Abandon(_ context.Context, target lifecycle.Target, lost node.Abandonment) error {
	return f.change(target, func(master *server, next *state) error {
		at := slices.IndexFunc(next.shards, func(sh shard) bool { return sh.Shard == lost.Shard })
		if at < 0 || len(next.shards[at].placed) > 0 {
			return errors.New("400: the primary is already assigned")
		}
		sh := &next.shards[at]
		to := slices.IndexFunc(next.nodes, func(s *server) bool { return s.disk.copies[sh.key] != "" })
		if to >= 0 {
			f.checkAbandonment(sh)
			sh.inSync = []string{next.nodes[to].disk.copies[sh.key]}
			master.placePrimary(next, sh)
			return nil
		}
		if to = slices.IndexFunc(next.nodes, func(s *server) bool { return s.pod.Name == lost.Node }); to < 0 {
			return errors.New("400: no such node")
		}
		f.checkAbandonment(sh)
		sh.inSync = nil
		master.assign(sh, next.nodes[to], nil)
		return nil
	})
}

// No file is damaged in this model, so no agent offers these two.
func (fleet) Condemn(context.Context, lifecycle.Target, node.FailedCopy) error {
	return errors.ErrUnsupported
}
func (fleet) Rescue(context.Context, lifecycle.Target, []node.LostShard) error {
	return errors.ErrUnsupported
}

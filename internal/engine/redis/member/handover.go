package member

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/engine/redis/node"
)

const (
	// catchUpTimeout bounds how long writers wait for a replica that turns out to be too slow.
	catchUpTimeout  = time.Second
	handOverTimeout = 3 * time.Second
	// leaveTimeout leaves most of the pod's grace period for saving the data.
	leaveTimeout = 10 * time.Second
	// redirectTime lets clients of a leaving primary learn of its successor from a redirect,
	// which is much quicker than learning it from a dead address.
	redirectTime = 500 * time.Millisecond
)

// handOver pauses writes, and has the replica take over once it holds every one of them.
//
// The servers' own CLUSTER FAILOVER would lose nothing either, but it needs an election: two at once
// collide, one may not follow another for 20 s, and each failed one pauses writers for 5 s.
func (m *Member) handOver(ctx context.Context, heirID string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handOverTimeout)
	defer cancel()
	m.acting.Lock()
	defer m.acting.Unlock()
	m.mu.Lock()
	run, heir := m.run, m.view.Find(heirID)
	serving := m.ready() == nil && !run.info.Replica
	m.mu.Unlock()
	if !serving || heir == nil {
		return channel.NotDone("this member is not a serving primary with that replica")
	}
	if _, err := m.succession(ctx); err != nil { // Spares writers a pointless pause.
		return channel.NotDone("%w", err)
	}

	cleanup, cancelCleanup := context.WithTimeout(context.WithoutCancel(ctx), holdLimit)
	defer cancelCleanup()
	// What it has pledged as a replica says nothing about the lease that the heir is about to take.
	m.update(func() { run.paused, run.handsOver, m.pledge = true, true, node.Pledge{} })
	defer func() {
		m.update(func() { run.handsOver = false })
		_ = m.enforce(cleanup) // It ends the pause, and watch tries again if it cannot.
	}()
	if err := m.pauseWrites(ctx); err != nil {
		return channel.NotDone("pause writes: %w", err)
	}
	succession, err := m.succession(ctx)
	if err != nil {
		return channel.NotDone("%w", err)
	}
	if _, err = channel.Call(ctx, m.host.Peers, heir.IP, node.Succeed, succession); errors.Is(err, channel.ErrNotDone) {
		return err
	}
	if err == nil {
		err = m.topology.stepDown(ctx, heir)
	}
	if err == nil {
		err = m.await(ctx, func(seen *node.Info) bool { return seen.Replica })
	}
	if err == nil {
		slog.Info("handed over", "to", heir.IP)
		return nil
	}
	// The replica may be taking writes by now, so this server must take none until that is known.
	m.update(func() { run.gate, run.closedAt = node.Gate{}, m.clock() })
	if m.enforce(cleanup) != nil {
		m.host.Process.Kill()
	}
	return fmt.Errorf("hand over to %s: %w", heir.IP, err)
}

func (m *Member) succession(ctx context.Context) (node.Succession, error) {
	seen, err := m.look(ctx, false)
	if err != nil {
		return node.Succession{}, err
	}
	view, err := m.topology.current(ctx)
	if err != nil {
		return node.Succession{}, err
	}
	self := view.Self()
	if self.Open() {
		return node.Succession{}, errors.New("slots are moving, and a replica would not know which")
	}
	if seen.info.MovesAtomically() && m.topology.roster() == nil {
		if err := dial.CancelAtomicMoves(ctx, m.server, seen.info.Valkey); err != nil {
			return node.Succession{}, err
		}
	}
	return node.Succession{From: self.ID, Epoch: self.Epoch, Offset: seen.info.Offset, Slots: self.Slots}, nil
}

// succeed promotes this replica, if it holds exactly what its paused primary holds.
func (m *Member) succeed(ctx context.Context, from node.Succession) error {
	m.acting.Lock()
	defer m.acting.Unlock()
	m.mu.Lock()
	self := m.standing()
	willing := !self.Unwilling && !self.Barred && m.duty.beginTakeOver()
	m.mu.Unlock()
	if !willing {
		return channel.NotDone("%s is leaving, or part of a failover", m.host.Name)
	}
	defer m.update(m.duty.endTakeOver)

	waiting, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	// The primary's pings raise the offset even while writes are paused.
	if m.await(waiting, func(seen *node.Info) bool { return seen.LinkUp && seen.Offset >= from.Offset }) != nil {
		return channel.NotDone("%s did not catch up within %s", m.host.Name, catchUpTimeout)
	}
	// TAKEOVER claims the slots that this replica believes its primary to have, and nobody checks the claim.
	view, err := m.topology.current(waiting)
	primary := view.Find(from.From)
	if err != nil || primary == nil || view.Self().Follows != from.From || primary.Failing ||
		primary.Epoch != from.Epoch || !primary.Slots.Equal(from.Slots) {
		return channel.NotDone("%s does not yet see the cluster as its primary does", m.host.Name)
	}
	// The primary is paused, so this server can be open from the moment that it leads.
	m.update(func() {
		m.pledge = node.Pledge{}
		if len(view.Followers(from.From)) > 1 {
			m.succeededAt = m.clock()
		}
		if m.run != nil {
			m.run.gate.Grant(m.clock() + node.Lease)
		}
	})
	if err := m.enforce(waiting); err != nil {
		return channel.NotDone("%w", err)
	}
	if err := m.topology.promote(ctx); err != nil {
		return err
	}
	_, _ = m.look(ctx, false) // To answer the next poll with the new role.
	m.pollDue.Ring()
	m.mu.Lock()
	// TAKEOVER keeps an epoch that is already the highest. Either side may win such a tie, so this one waits to be confirmed.
	now := m.standing()
	tied := m.run != nil && now.Follows == "" && now.Epoch <= from.Epoch
	if tied {
		m.run.gate.LeaseEnd = 0
	}
	m.mu.Unlock()
	if tied {
		return m.enforce(ctx)
	}
	return nil
}

func (m *Member) await(ctx context.Context, reached func(*node.Info) bool) error {
	for {
		if seen, err := m.look(ctx, false); err == nil && reached(&seen.info) {
			return nil
		}
		if !agent.Pause(ctx, 2*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// leave hands over before the server stops, if this is a primary, a replica can take its place, and clients would find that.
func (m *Member) leave(ctx context.Context) {
	m.update(m.duty.beginLeaving)
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	defer m.topology.linger(ctx)
	for ctx.Err() == nil {
		m.acting.Lock() // Waits for a promotion that is under way.
		_, _ = m.look(ctx, false)
		m.acting.Unlock()
		m.mu.Lock()
		self, serving := m.standing(), m.ready() == nil && m.topology.clientsFollow()
		replicas, regrouping := m.view.Followers(self.ID), m.clock()-m.succeededAt < node.Regroup
		caller := m.caller()
		m.mu.Unlock()
		if !serving || !self.HasSlots {
			return
		}
		heir := node.Heir(self, m.poll(ctx, caller, replicas))
		if heir != nil {
			if err := m.handOver(ctx, heir.ID); err != nil {
				slog.Warn("cannot hand over yet", "error", err)
			}
		} else if !regrouping { // A replica that has yet to attach would miss the last writes, and could be elected.
			return
		}
		agent.Pause(ctx, redirectTime)
	}
}

package member

import (
	"context"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/node"
)

// answerPoll is a replica's half of the lease.
func (m *Member) answerPoll(ctx context.Context, caller node.Caller) (node.Standing, error) {
	if m.hearPrimary(caller) { // The first round takes the right to promote it from Sentinel, and the second sees whether that was used.
		m.enforceNow(ctx)
		_, _ = m.look(ctx, false)
		m.enforceNow(ctx)
	}
	view, err := m.topology.saved() // A promotion a moment ago must not be answered with the old role.
	m.mu.Lock()
	defer m.mu.Unlock()
	standing := m.standing()
	standing.Promoted = m.run != nil && m.run.promoted
	roleChanged := err != nil || view.Self().Follows != standing.Follows
	if roleChanged || m.mayBePrimary() {
		standing.Follows = ""
	}
	if suspect := view.Find(caller.Suspect); suspect != nil {
		standing.Suspects = suspect.Failing
	}
	if stopped := caller.Untrusted && caller.ID == standing.Follows; stopped {
		m.missPrimary()
	}
	if mayRenew := standing.Lapsed && caller.ID != "" && !caller.Untrusted; mayRenew {
		m.barredAt = m.clock()
	}
	return m.pledge.Answer(m.clock(), caller, standing), nil
}

// hearPrimary notes a poll from this replica's own primary. It reports whether Sentinel could have promoted the replica until now.
func (m *Member) hearPrimary(caller node.Caller) (wasElectable bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	serves := caller.Writable || caller.Opening
	if !serves || caller.ID != m.standing().Follows || m.duty.takesOver() {
		return false
	}
	if stored := m.stored.Get(); stored != nil && stored.Fence != caller.Fence {
		m.primarysFence = &caller.Fence
		m.unchecked.Ring()
	}
	wasSilent := m.clock()-m.heardAt >= lately
	if m.heardAt = m.clock(); caller.Busy {
		m.heardBusyAt = m.heardAt
	}
	watched := m.run != nil && m.stored.Get().Settings.Sentinels > 0
	return watched && (m.run.electable || wasSilent)
}

func (m *Member) release(_ context.Context, end node.Ending) error {
	m.update(func() {
		if m.pledge.Release(end) {
			m.missPrimary()
		}
	})
	return nil
}

// missPrimary follows a sure sign that the primary takes no writes. It needs mu.
func (m *Member) missPrimary() {
	m.heardAt, m.fedAt = min(m.heardAt, m.clock()-lately), -lately
}

// hearsPrimary also counts the writes of a primary whose agent is held up, and so could not stop them. It needs mu.
func (m *Member) hearsPrimary() bool { return m.clock()-max(m.heardAt, m.fedAt) < lately }

// keepListening calls the operator when a poll is overdue. An idle one would take as long as the lease to notice.
func (m *Member) keepListening(ctx context.Context) {
	const overdue = pollInterval + 300*time.Millisecond
	for told, rest := true, overdue; agent.Pause(ctx, rest); {
		var silence time.Duration
		var follows bool
		m.update(func() { silence, follows = m.clock()-m.heardAt, m.view.Self().Follows != "" })
		if rest = overdue - silence; rest > 0 {
			told = false
			continue
		}
		if follows && !told {
			m.host.Process.Alert()
		}
		told, rest = true, pollInterval
	}
}

// excusesPrimary outlasts the long command, since servers keep a primary flagged as failed for two node timeouts. It needs mu.
func (m *Member) excusesPrimary(tuned map[string]string) bool {
	flagged := 2*node.TimeoutIn(tuned) + lately
	return m.clock()-m.heardAt < lately && m.heardBusyAt > 0 && m.clock()-m.heardBusyAt < flagged
}

// mayBePrimary covers the moments in which a member counts as a replica, and its server is none. It needs mu.
func (m *Member) mayBePrimary() bool {
	switch run := m.run; {
	case m.duty.takesOver():
		return true
	case run == nil:
		return false
	default: // A roster can have it follow before its server is closed.
		return run.promoted || run.writable && !run.info.Replica
	}
}

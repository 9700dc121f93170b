package member

import (
	"context"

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
	wasSilent := m.clock()-m.heardAt >= lately
	if m.heardAt = m.clock(); caller.Busy {
		m.heardBusyAt = m.heardAt
	}
	watched := m.run != nil && m.stored.Get().Settings.Sentinels > 0
	return watched && (m.run.electable || wasSilent)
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

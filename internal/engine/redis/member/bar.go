package member

import (
	"context"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/node"
)

// promoteTimeout ends well before the bar that it relies on could lapse.
const promoteTimeout = node.BarLapse / 2

// barLapsed reports whether the operator has left a failover unfinished. It needs mu.
func (m *Member) barLapsed() bool {
	switch settings := &m.stored.Get().Settings; {
	case settings.Bar.Round == 0:
		return false
	case settings.Lone || settings.Sentinels > 0: // Such a primary would open without its replicas' word.
		return false
	}
	return m.clock()-m.upheldAt > node.BarLapse
}

// barredFor goes on through a lapse that the primary does not use, so an operator with slow passes still replaces a dead one. It needs mu.
func (m *Member) barredFor() time.Duration {
	if m.stored.Get() == nil {
		return 0
	}
	return m.clock() - m.barredAt
}

func (m *Member) uphold(_ context.Context, round int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stored.Get() == nil || m.stored.Get().Settings.Bar.Round != round {
		return channel.NotDone("that failover has ended")
	}
	if m.barLapsed() {
		m.wake.Ring()
	}
	m.upheldAt = m.clock()
	return nil
}

// promote may come late, when the bar has lapsed and the primary takes writes again.
func (m *Member) promote(ctx context.Context, order node.Promotion) error {
	ctx, cancel := context.WithTimeout(ctx, promoteTimeout)
	defer cancel()
	m.mu.Lock()
	asObserved := m.run != nil && m.run.id == order.Token.Run && m.barredAt <= order.Token.Clock
	fenced := asObserved && m.stored.Get().Settings.Bar.Round != 0
	if fenced {
		m.upheldAt = m.clock()
	}
	m.mu.Unlock()
	if !fenced {
		return channel.NotDone("the old primary is no longer fenced")
	}
	defer m.wake.Ring() // Writers are to wait for its confirmation, and not be refused.
	return m.topology.takeOver(ctx, order.Amendment)
}

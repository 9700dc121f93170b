package member

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"drover.dev/drover/internal/agent"
)

// backstopDelay leaves the usual way of closing its turn, and ends well within node.LeaseMargin.
const backstopDelay = 200 * time.Millisecond

// backstop closes the gate when a lease has ended and enforce is held up, as by a disk that hangs. It takes no lock.
type backstop struct {
	// due is on the agent's clock, and zero while the server needs no closing.
	due atomic.Int64
	// fired tells enforce that the server is paused.
	fired atomic.Bool
}

// armBackstop follows every change of the lease or the role. It needs mu.
func (m *Member) armBackstop() {
	var due time.Duration
	if run := m.run; run != nil && run.writable && (m.standing().Follows == "" || !run.info.Replica) && !m.stored.Get().Settings.Lone {
		due = run.gate.LeaseEnd + backstopDelay
	}
	m.backstop.due.Store(int64(due))
}

func (m *Member) keepBackstop(ctx context.Context) {
	for ctx.Err() == nil {
		rest := time.Second
		switch due := time.Duration(m.backstop.due.Load()); {
		case due == 0:
		case due > m.clock():
			rest = due - m.clock()
		default:
			closing, cancel := context.WithTimeout(ctx, answerTimeout)
			err := m.pauseWrites(closing)
			cancel()
			m.backstop.fired.Store(true)
			m.wake.Ring()
			slog.Warn("the lease has ended; closing the server", "error", err)
		}
		agent.Pause(ctx, rest)
	}
}

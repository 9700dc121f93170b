package member

import (
	"context"
	"fmt"
	"maps"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
)

const (
	// holdLimit is how long a closed primary makes writers wait. It covers a change of the leading operator, and a failover.
	// Then they are refused, so that those who are cut off with it look elsewhere.
	holdLimit = 10 * time.Second
	// pauseLength outlasts any trouble of the agent, so that only its word ends a pause.
	pauseLength = 24 * time.Hour
)

// refusing makes a primary answer every write with NOREPLICAS. A server starts so, and a replica is kept so in case it is elected.
var refusing = map[string]string{"min-replicas-to-write": "1000000", "min-replicas-max-lag": "10"}

// holdsWriters reports whether a closed server is to pause writes, and not refuse them. It needs mu.
func (m *Member) holdsWriters(run *run, self node.Standing, writable bool) bool {
	// A pause would stop a replica's stream. In a roster the role changes before the server's does, in either direction.
	leads := self.Follows == "" && self.HasSlots || !run.info.Replica && (run.writable || run.paused)
	if writable || !leads || run.info.Loading {
		run.holdsUntil = m.clock() + holdLimit
		return false
	}
	return m.clock() < run.holdsUntil
}

func (m *Member) pauseWrites(ctx context.Context) error {
	return m.server.Do(ctx, "CLIENT", "PAUSE", pauseLength.Milliseconds(), "WRITE").Err()
}

// setGate lets no write through between two ways of being closed. The server refuses before it pauses, so holding is the pause alone.
// It needs acting.
func (m *Member) setGate(ctx context.Context, run *run, tuned map[string]string, writable, holds bool) error {
	if m.backstop.fired.Swap(false) || holds {
		m.update(func() { run.paused = true })
	}
	if holds { // Each time, since an administrator can lift it.
		if err := m.pauseWrites(ctx); err != nil {
			return fmt.Errorf("pause writes: %w", err)
		}
	}
	wanted := maps.Clone(refusing)
	if writable || holds {
		for name := range wanted {
			wanted[name] = tuned[name]
		}
	}
	if err := m.set(ctx, run, wanted); err != nil {
		return err
	}
	if run.paused && !holds {
		m.update(func() { run.writable = run.writable || writable }) // The command may run although it fails.
		if err := m.server.ClientUnpause(ctx).Err(); err != nil {
			return fmt.Errorf("resume writes: %w", err)
		}
	}
	m.update(func() {
		run.writable, run.paused = writable, holds
		m.armBackstop()
	})
	return nil
}

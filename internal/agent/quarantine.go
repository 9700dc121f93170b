package agent

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
)

// recheckInterval is how often damaged files are looked at again, since a person may put good ones back.
const recheckInterval = 30 * time.Second

// Quarantine keeps an engine from starting on damaged files. Only the operator can see whether a better copy exists,
// so the files stay as they are until it has chosen the repair. The zero value is ready for use.
type Quarantine struct {
	mu     sync.Mutex
	damage *protocol.Damage
	// ordered is nil until a repair of damage has been chosen. heard is nil while there is no damage.
	ordered *protocol.Repair
	heard   Bell
}

// Clear returns once check finds no damage. While it finds some, repair is run whenever the operator orders it.
func (q *Quarantine) Clear(ctx context.Context, check func() (*protocol.Damage, error), repair func(protocol.Repair) error) error {
	for ctx.Err() == nil {
		damage, err := check()
		if err != nil {
			return err
		}
		heard := q.hold(damage)
		if damage == nil {
			return nil
		}
		slog.Error("not starting the engine on damaged files", "damage", damage.What)
		heard.Pause(ctx, recheckInterval)
		q.mu.Lock()
		ordered := q.ordered
		q.mu.Unlock()
		if ordered != nil {
			if err := repair(*ordered); err != nil {
				return fmt.Errorf("cannot repair its files: %w", err)
			}
		}
	}
	return ctx.Err()
}

func (q *Quarantine) hold(damage *protocol.Damage) Bell {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.damage, q.ordered, q.heard = damage, nil, NewBell()
	return q.heard
}

// Damage is nil unless the engine is being held back.
func (q *Quarantine) Damage() *protocol.Damage {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.damage
}

// Order chooses the repair.
func (q *Quarantine) Order(_ context.Context, repair protocol.Repair) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.damage != nil && *q.damage != repair.Of {
		return channel.NotDone("its files have changed since they were observed")
	}
	if q.damage != nil && q.ordered == nil {
		q.ordered = &repair
		q.heard.Ring()
	}
	return nil
}

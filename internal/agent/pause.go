package agent

import (
	"context"
	"time"
)

// Pause paces a loop, and reports whether it should go on.
func Pause(ctx context.Context, period time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(period):
		return true
	}
}

// Bell wakes a loop before its time. A ring is kept until it is heard, and several count as one.
type Bell chan struct{}

// NewBell returns a Bell that has not rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Pause returns at a ring, after the period, or when ctx ends.
func (b Bell) Pause(ctx context.Context, period time.Duration) {
	select {
	case <-ctx.Done():
	case <-b:
	case <-time.After(period):
	}
}

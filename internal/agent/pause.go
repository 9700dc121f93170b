package agent

import (
	"context"
	"sync"
	"time"
)

// Loop is work that goes on until ctx ends.
type Loop func(ctx context.Context)

// RunLoops runs them side by side, and returns when all have.
func RunLoops(ctx context.Context, loops ...Loop) {
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	running.Wait()
}

// Turn is a mutex that may be held while waiting for a server. A virtual clock runs on while others wait for it, which it would not for a sync.Mutex.
type Turn chan struct{}

// NewTurn returns a Turn that is free.
func NewTurn() Turn { return make(Turn, 1) }

// Lock waits for the turn.
func (t Turn) Lock() { t <- struct{}{} }

// Unlock ends it.
func (t Turn) Unlock() { <-t }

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

package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"
)

// Deadline is how long a wait may take unless it names its own limit.
// DROVER_DEADLINE raises it for a slow cluster, or lowers it to see a failure sooner.
var Deadline = func() time.Duration {
	deadline, err := time.ParseDuration(cmp.Or(os.Getenv("DROVER_DEADLINE"), "2m"))
	if err != nil {
		panic("DROVER_DEADLINE: " + err.Error())
	}
	return deadline
}()

const pollInterval = 200 * time.Millisecond

// Await polls until check returns nil. The error is what check saw, and the last one is printed on a timeout.
func Await(t *testing.T, what string, check func() error) {
	t.Helper()
	AwaitWithin(t, Deadline, what, check)
}

// AwaitWithin is Await with another deadline.
func AwaitWithin(t *testing.T, deadline time.Duration, what string, check func() error) {
	t.Helper()
	if err := poll(deadline, check); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

// AwaitClosely is Await for a benchmark, whose result would otherwise be off by a polling interval.
func AwaitClosely(t *testing.T, what string, check func() error) {
	t.Helper()
	if err := pollEvery(pollInterval/5, Deadline, check); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

// Hold requires check to return nil throughout the period. It is how a test shows that something does not happen.
func Hold(t *testing.T, period time.Duration, what string, check func() error) {
	t.Helper()
	for start := time.Now(); time.Since(start) < period; time.Sleep(2 * pollInterval) {
		if err := check(); err != nil {
			t.Fatalf("expected that %s, but after %s: %v", what, time.Since(start).Round(time.Second/10), err)
		}
	}
}

func poll(deadline time.Duration, check func() error) error {
	return pollEvery(pollInterval, deadline, check)
}

func pollEvery(interval, deadline time.Duration, check func() error) error {
	for start := time.Now(); ; time.Sleep(interval) {
		err := check()
		if err == nil {
			return nil
		}
		if time.Since(start) > deadline {
			return fmt.Errorf("gave up after %s; last saw: %w", deadline, err)
		}
	}
}

// background runs the loops until the returned function is called or the test ends.
func background(t *testing.T, loops ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

// pause paces a loop, and reports whether it should go on.
func pause(ctx context.Context, period time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(period):
		return true
	}
}

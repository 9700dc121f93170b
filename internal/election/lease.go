// Package election makes the operator's Lease short while the API server is quick, and longer while it is slow.
//
// A primary may be waiting for the next leader, so a lost one must be replaced within seconds. A Lease that is always
// that short would never be held on a slow API server. client-go's elector does the electing, and honours the duration
// that the holder writes into the Lease. It would let the holder work on for much longer, so passes ask Outlasted.
package election

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// The elector's own times.
const (
	// Longest is the most that a Lease lasts.
	Longest = 15 * time.Second
	// GiveUp is how long a leader tries to renew it before the process ends.
	GiveUp = 8 * time.Second
	// Interval is the pause between two renewals.
	Interval = 400 * time.Millisecond
)

const (
	shortest = 2 * time.Second
	// renewalsCovered is how many of the slowest recent renewals a Lease outlasts.
	renewalsCovered = 3
	slownessKept    = time.Minute
	// margin is for a step that has just been let through.
	margin = 250 * time.Millisecond
	// slowRead is a look at the Lease that says more about the API server than about the leader.
	slowRead = time.Second
)

// Lease wraps the elector's lock.
type Lease struct {
	resourcelock.Interface

	mu sync.Mutex
	// renewedAt is when the last successful write was sent, and until is before anyone else may take over from that.
	renewedAt, until time.Time
	// slowest is the longest time between two renewals, as of slowAt.
	slowest time.Duration
	slowAt  time.Time
	// stalledAt is when a read last failed or was slow.
	stalledAt time.Time
}

// Outlasted reports whether another replica could lead by now.
func (l *Lease) Outlasted() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !time.Now().Before(l.until)
}

// Get is patient with a leader that could not have renewed, since the API server has stalled. One that is dead is still replaced.
func (l *Lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	began := time.Now()
	record, text, err := l.Interface.Get(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil || time.Since(began) > slowRead {
		l.stalledAt = time.Now()
	}
	if err != nil {
		return nil, nil, err
	}
	if time.Since(l.stalledAt) < shortest {
		record.LeaseDurationSeconds = int(Longest / time.Second)
	}
	// The elector counts from the last change of the text, whose own times are in whole seconds.
	return record, fmt.Append(text, record.RenewTime.UnixMicro(), record.LeaseDurationSeconds), nil
}

// Create is Update for the first leader.
func (l *Lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

// Update takes, renews or releases the Lease.
func (l *Lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *Lease) write(ctx context.Context, record resourcelock.LeaderElectionRecord, write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	began := time.Now()
	l.mu.Lock()
	duration := min(max(renewalsCovered*l.slowest, shortest), Longest).Round(time.Second)
	if record.HolderIdentity == "" {
		l.until, duration = began, time.Second
	}
	l.mu.Unlock()
	record.LeaseDurationSeconds = int(duration / time.Second)
	if err := write(ctx, record); err != nil || record.HolderIdentity == "" {
		return err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.renewedAt.IsZero() {
		l.renewedAt = began
	}
	if took := time.Since(l.renewedAt); took >= l.slowest || time.Since(l.slowAt) > slownessKept {
		l.slowest, l.slowAt = took, time.Now()
	}
	l.renewedAt, l.until = began, began.Add(duration-margin)
	return nil
}

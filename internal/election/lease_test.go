package election

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// apiServer holds one Lease.
type apiServer struct {
	mu      sync.Mutex
	record  resourcelock.LeaderElectionRecord
	version int
	latency atomic.Int64
}

// replica runs client-go's elector over a Lease.
type replica struct {
	*Lease
	api     *apiServer
	name    string
	version int
	cutOff  atomic.Bool
}

type lock struct{ *replica }

func (l lock) call(ctx context.Context, work func() error) error {
	time.Sleep(time.Duration(l.api.latency.Load()) + time.Millisecond)
	if l.cutOff.Load() || ctx.Err() != nil {
		return errors.New("no answer")
	}
	l.api.mu.Lock()
	defer l.api.mu.Unlock()
	return work()
}

func (l lock) Get(ctx context.Context) (record *resourcelock.LeaderElectionRecord, text []byte, err error) {
	err = l.call(ctx, func() (err error) {
		record, l.version = new(l.api.record), l.api.version
		text, err = json.Marshal(record)
		return err
	})
	return record, text, err
}

func (l lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.call(ctx, func() error {
		if l.version != l.api.version {
			return errors.New("conflict")
		}
		l.api.version++
		l.api.record, l.version = record, l.api.version
		return nil
	})
}

func (l lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.Update(ctx, record)
}
func (lock) RecordEvent(string) {}
func (l lock) Identity() string { return l.name }
func (l lock) Describe() string { return l.name }

// withTwoReplicas gives play a leader and a standby.
func withTwoReplicas(t *testing.T, play func(t *testing.T, leader, standby *replica)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		api := &apiServer{}
		start := func(name string) *replica {
			r := &replica{api: api, name: name}
			r.Lease = &Lease{Interface: lock{r}}
			running.Go(func() {
				leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
					Lock: r.Lease, LeaseDuration: Longest, RenewDeadline: GiveUp, RetryPeriod: Interval,
					Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) {}, OnStoppedLeading: func() {}},
				})
			})
			time.Sleep(5 * time.Second)
			return r
		}
		play(t, start("first"), start("second"))
	})
}

// watch returns for how long each acted, and fails if both ever did.
func watch(t *testing.T, span time.Duration, leader, standby *replica) (byLeader, byStandby time.Duration) {
	t.Helper()
	const step = 10 * time.Millisecond
	for range span / step {
		switch time.Sleep(step); {
		case !leader.Outlasted() && !standby.Outlasted():
			t.Fatal("both act")
		case !leader.Outlasted():
			byLeader += step
		case !standby.Outlasted():
			byStandby += step
		}
	}
	return byLeader, byStandby
}

func TestALeaderThatIsCutOffIsSoonReplaced(t *testing.T) {
	withTwoReplicas(t, func(t *testing.T, leader, standby *replica) {
		leader.cutOff.Store(true)
		if _, byStandby := watch(t, 2*shortest, leader, standby); byStandby == 0 {
			t.Error("the standby does not act")
		}
	})
}

func TestALeaderOutlastsASlowAPIServer(t *testing.T) {
	withTwoReplicas(t, func(t *testing.T, leader, standby *replica) {
		leader.api.latency.Store(int64(3 * time.Second))
		_, atFirst := watch(t, 15*time.Second, leader, standby)
		if byLeader, _ := watch(t, time.Minute, leader, standby); byLeader != time.Minute || atFirst > 0 {
			t.Errorf("the leader acts for %s of a minute, and the standby for %s", byLeader, atFirst)
		}
		leader.cutOff.Store(true)
		if _, byStandby := watch(t, 2*Longest, leader, standby); byStandby == 0 {
			t.Error("the standby never takes over")
		}
	})
}

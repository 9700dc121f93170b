package gluster

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/engine/gluster/plan"
	"drover.dev/drover/internal/lifecycle"
)

const (
	markTimeout  = 20 * time.Second
	waitsTimeout = 300 * time.Millisecond
	// Sizes in status are rounded to these, so that other users of a shared disk cause few API writes.
	mebibyte, gibibyte = 1 << 20, 1 << 30
)

// Read takes the servers' words from the agents' reports. Only clients know whether they wait for a member that is away.
func (b *blueprint) Read(ctx context.Context, site *engine.Site, snapshot *lifecycle.Snapshot) (engine.Reading, error) {
	seen := engine.FactsOf(snapshot, engine.Decode[brick.Facts])
	wish := plan.Wish{Config: b.Settings, TLS: site.Production, Volume: brick.VolumeName(site.ClusterID), Mounters: site.Serving.ReadyMounters}
	if disabled := b.spec.TLS.Disabled; disabled != nil {
		wish.TLS, wish.RefusesTLS = !*disabled, *disabled
	}
	pool, err := plan.Read(snapshot, wish, seen)
	if err != nil {
		return nil, err
	}
	if pool.MissesAMember() && (pool.QuotadsWait() || mountsWait(ctx, site)) {
		pool.SetClientsWait()
	}
	if pool.AwaitsTLS() || snapshot.Desired.Stopped && !snapshot.Record.Stopped {
		findUsers(ctx, pool, site.Serving)
	}
	return reading{pool, site.Agents, site.Serving}, nil
}

// mountsWait asks a few mounters, since the node of one may be the one that is cut off.
func mountsWait(ctx context.Context, site *engine.Site) bool {
	ctx, cancel := context.WithTimeout(ctx, waitsTimeout)
	defer cancel()
	var waiting atomic.Bool
	var calls sync.WaitGroup
	for _, ip := range site.Serving.Mounters[:min(len(site.Serving.Mounters), brick.Copies)] {
		calls.Go(func() {
			if waits, err := channel.Call(ctx, site.Agents, ip, brick.Waits, protocol.Nothing{}); err == nil && waits {
				waiting.Store(true)
			}
		})
	}
	calls.Wait()
	return waiting.Load()
}

// findUsers leaves them unknown after an error, and the pool then waits.
func findUsers(ctx context.Context, pool *plan.Pool, serving engine.Serving) {
	pods, err := serving.Users(ctx)
	if err != nil {
		slog.ErrorContext(ctx, "cannot tell who uses the pool", "error", err)
		pool.Health().InUse = lifecycle.Findingf(v1.ReasonStepFailed, "cannot tell who uses the pool: %v", err)
		return
	}
	users := plan.Users{Pods: pods}
	if mounter := serving.OutdatedMounter; mounter != nil {
		users.OutdatedMounter = &lifecycle.DeletePod{Member: mounter.Name, UID: string(mounter.UID), Why: "no pod uses its mount, and TLS needs a current agent"}
	}
	pool.SetUsers(users)
}

type reading struct {
	*plan.Pool
	agents  *channel.Client
	serving engine.Serving
}

func (r reading) Status(cluster v1.Cluster) {
	status, figures := &cluster.(*v1.GlusterPool).Status, r.Figures()
	status.Replicas, status.StorageClass, status.Claims = int32(figures.Bricks), r.serving.Class, int32(r.serving.Volumes)
	if figures.PendingHeals != nil {
		status.PendingHeals, status.SplitBrain = new(int32(*figures.PendingHeals)), new(int32(*figures.SplitBrain))
	}
	if figures.Capacity != nil {
		size := func(bytes int64) *resource.Quantity { return resource.NewQuantity(max(bytes, 0), resource.BinarySI) }
		room := *figures.Room / mebibyte * mebibyte
		if room > 10*gibibyte {
			room = room / gibibyte * gibibyte
		}
		status.Capacity, status.Used = size(*figures.Capacity), size((*figures.Used+mebibyte-1)/mebibyte*mebibyte)
		status.Free = size(min(room, *figures.Capacity-r.serving.Promised))
	}
}

// Act runs a plan.Mark. It tries a few mounters, since the node of one may be cut off.
func (r reading) Act(ctx context.Context, step lifecycle.Step) error {
	mounters, err := r.serving.Mounters, errors.New("no mounter pod is running")
	for _, ip := range mounters[:min(len(mounters), brick.Copies)] {
		attempt, cancel := context.WithTimeout(ctx, markTimeout)
		err = channel.Tell(attempt, r.agents, ip, brick.Mark, step.(plan.Mark).Marking)
		cancel()
		if err == nil {
			break
		}
	}
	return channel.RootCause(err)
}

package follower

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/source"
	"drover.dev/drover/internal/logins"
)

func (f *Follower) ownHash() string { return logins.Hash([]byte(f.host.Key.Password(node.AdminUser))) }

// keepFence gives the member's shard of the source the fence that is ordered, or none. It returns nil unless that refuses writes now.
func (f *Follower) keepFence(ctx context.Context, from *source.Source, primary *source.Primary, order *node.Follow, seen *node.Upstream) *source.Fenced {
	// At every look, since a replica that missed it may be promoted. A source that refuses the commands has no fence.
	if order.Lift != 0 && order.Fence == 0 {
		if err := from.Lift(ctx, primary, order.Lift); err == nil || errors.Is(err, protocol.ErrLasting) {
			seen.Lifted = order.Lift
		}
	}
	if seen.Unfenceable = primary.CannotBeFenced(); order.Fence == 0 || seen.Unfenceable != "" {
		seen.FenceLasts = false
		return nil
	}
	fenced, err := from.Fence(ctx, primary, order, f.ownHash())
	seen.FenceLasts = fenced.Stored || seen.FenceLasts && !fenced.Anew
	if errors.Is(err, protocol.ErrLasting) {
		seen.Unfenceable = err.Error()
	}
	if err != nil {
		return nil
	}
	return &fenced
}

// guard fences whatever part of the source has lost its fence, as by a restart, or comes back after it was given up.
func (f *Follower) guard(ctx context.Context, from *source.Source, order *node.Follow, seen *node.Upstream) {
	shards, err := from.Shards(ctx)
	if err != nil {
		return // It is expected to go.
	}
	var guarding sync.WaitGroup
	var lost atomic.Bool
	for _, shard := range shards {
		guarding.Go(func() {
			primary, err := from.Primary(ctx, shard)
			if err != nil {
				return
			}
			if fenced, _ := from.Fence(ctx, primary, order, f.ownHash()); fenced.Anew {
				slog.Warn("the source was taking writes, and is fenced again", "address", shard.Address)
				lost.Store(true)
			}
		})
	}
	if guarding.Wait(); lost.Load() {
		seen.FenceLostAt = time.Now().Unix()
	}
}

//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestCoreReshardUnderTinyLimits(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 3, Members: 2, More: `expose: {type: NodePort},
		resources: {requests: {cpu: "0.1", memory: 0.1Gi}, limits: {cpu: "0.1", memory: 0.1Gi}}`})
	var removed redistest.Survey
	c.Step(t, "3 to 5", func(t *testing.T) {
		members := c.Reshard(t, 5, nil)
		removed = append(members.Shard("shard-3"), members.Shard("shard-4")...)
	})
	c.Step(t, "5 to 3", func(t *testing.T) {
		c.Reshard(t, 3, nil)
		awaitClaims(t, c.Cluster, 6)
	})
	c.Step(t, "3 to 5 again", func(t *testing.T) {
		expectForgotten(t, c.Reshard(t, 5, nil), removed...)
		expectServesOutside(t, c)
		if !c.ShowedProgress() {
			t.Fatal("status never showed a slot move under way")
		}
	})
}

func TestReshardAMillionKeys(t *testing.T) {
	for _, engine := range []redistest.Engine{redistest.Redis72, redistest.Redis88, redistest.Valkey91} {
		t.Run(engine.String(), func(t *testing.T) {
			c := redistest.Start(t, redistest.Spec{Engine: engine, Shards: 3, Members: 2, More: "expose: {type: NodePort}"})
			million := redistest.Bulk{Keys: 1_000_000, ValueBytes: 16}
			million.Write(t, c.Client(t))
			expectSpecialKeys := writeSpecialKeys(t, c)

			var leaving redistest.Survey
			c.Step(t, "3 to 5 with the operator killed", func(t *testing.T) {
				leaving = c.Reshard(t, 5, func() { harness.KillOperator(t) }).Shard("shard-4")
			})
			c.Step(t, "5 to 3 with a 50 MB key", func(t *testing.T) {
				key := redistest.KeyInSlot(c.Primary(t, 4).Self.Slots[0], "huge")
				huge := make([]byte, 50<<20)
				_, _ = rand.Read(huge)
				harness.Must(t, c.Client(t).Set(t.Context(), key, huge, 0).Err())
				c.Reshard(t, 3, nil)
				moved, err := c.Client(t).Get(t.Context(), key).Bytes()
				harness.Must(t, err)
				expectEqual(t, "the huge key's checksum", sha256.Sum256(moved), sha256.Sum256(huge))
			})
			c.Step(t, "3 to 5 again", func(t *testing.T) {
				expectForgotten(t, c.Reshard(t, 5, nil), leaving...)
				million.Check(t, c.Client(t))
				expectSpecialKeys(t)
			})
		})
	}
}

// writeSpecialKeys spreads expiring keys and streams over the slots, so that many of them move, and loads a function.
func writeSpecialKeys(t *testing.T, c *redistest.Cluster) (check func(*testing.T)) {
	t.Helper()
	const spacing = 256
	ctx, writes := t.Context(), c.Client(t).Pipeline()
	expiry := time.Now().Add(24 * time.Hour)
	for slot := 0; slot < redistest.Slots; slot += spacing {
		expiring, stream := redistest.KeyInSlot(slot, "expiring"), redistest.KeyInSlot(slot, "stream")
		writes.SetArgs(ctx, expiring, "soon gone", redis.SetArgs{ExpireAt: expiry})
		writes.XAdd(ctx, &redis.XAddArgs{Stream: stream, ID: "1-1", Values: []string{"n", "first"}})
		writes.XAdd(ctx, &redis.XAddArgs{Stream: stream, ID: "2-1", Values: []string{"n", "second"}})
		writes.XGroupCreate(ctx, stream, "readers", "0")
		writes.XReadGroup(ctx, &redis.XReadGroupArgs{Group: "readers", Consumer: "one", Streams: []string{stream, ">"}, Count: 1, Block: -1})
	}
	_, err := writes.Exec(ctx)
	harness.Must(t, err)
	harness.Must(t, c.Client(t).ForEachMaster(ctx, func(ctx context.Context, primary *redis.Client) error {
		return primary.FunctionLoad(ctx, "#!lua name=kept\nredis.register_function('length', function(keys) return redis.call('XLEN', keys[1]) end)").Err()
	}))

	return func(t *testing.T) {
		t.Helper()
		client := c.Client(t)
		for slot := 0; slot < redistest.Slots; slot += spacing {
			expiring, stream := redistest.KeyInSlot(slot, "expiring"), redistest.KeyInSlot(slot, "stream")
			left, err := client.TTL(ctx, expiring).Result()
			harness.Must(t, err)
			// MIGRATE sends the time left, so each move adds its own duration.
			if drift := (left - time.Until(expiry)).Abs(); drift > 15*time.Second {
				t.Fatalf("%s expires in %s, want %s", expiring, left, time.Until(expiry))
			}
			entries, err := client.XRange(ctx, stream, "-", "+").Result()
			harness.Must(t, err)
			expectEqual(t, "the length of "+stream, len(entries), 2)
			expectEqual(t, "the end of "+stream, fmt.Sprint(entries[1].ID, " ", entries[1].Values["n"]), "2-1 second")
			length, err := client.FCall(ctx, "length", []string{stream}).Int()
			harness.Must(t, err)
			expectEqual(t, "a function's answer about "+stream, length, 2)
			pending, err := client.XPending(ctx, stream, "readers").Result()
			harness.Must(t, err)
			expectEqual(t, "the pending entries of "+stream, pending.Consumers["one"], 1)
		}
	}
}

func TestScaleInWaitsUntilTheDataFits(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 2, Members: 1, More: "config: {maxmemory: 24mb}"})
	data := redistest.Bulk{Keys: 26_000, ValueBytes: 1000}
	data.Write(t, c.Client(t))
	before := c.Settle(t)

	c.Edit(t, "shards: 1")
	c.AwaitTrouble(t, "fit|memory")
	harness.Hold(t, quietPeriod, "the scale-in waits", func() error { return c.Expect(harness.Ready, false, "fit|memory") })
	expectSameSlots(t, before, c.Survey(t))
	expectServing(t, c)

	c.Edit(t, "config: {maxmemory: 128mb}")
	c.Settle(t)
	data.Check(t, c.Client(t))
}

func TestScaleMembers(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 2, Members: 1})
	var removed redistest.Survey
	c.Step(t, "1 to 3", func(t *testing.T) {
		c.Edit(t, "membersPerShard: 3")
		removed = c.Settle(t).Replicas()
	})
	c.Step(t, "3 to 1 while a leaving member is primary", func(t *testing.T) {
		c.Switchover(t, "db-shard-0-2")
		expectEqual(t, "the primary", c.Primary(t, 0).Pod.Name, "db-shard-0-2")
		c.Edit(t, "membersPerShard: 1")
		c.Settle(t)
		awaitClaims(t, c.Cluster, 2)
	})
	c.Step(t, "1 to 2", func(t *testing.T) {
		c.Edit(t, "membersPerShard: 2")
		expectForgotten(t, c.Settle(t), removed...)
	})
}

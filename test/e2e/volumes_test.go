//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestLostVolume(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 3, Members: 2})
	before := c.Settle(t)
	expectRejoined := func(t *testing.T, old redistest.Member) {
		t.Helper()
		after := c.Settle(t)
		expectForgotten(t, after, old)
		expectSameSlots(t, before, after)
	}

	c.Step(t, "a replica's claim is deleted", func(t *testing.T) {
		replica := before.Shard("shard-1").Replicas()[0]
		harness.DeleteWithVolumes(t, replica.Pod)
		expectRejoined(t, replica)
	})
	c.Step(t, "a primary's claim is deleted", func(t *testing.T) {
		primary := c.Primary(t, 2)
		harness.DeleteWithVolumes(t, primary.Pod)
		expectRejoined(t, primary)
	})
	// Left to itself, a primary that restarts empty faster than a failover wipes its replica.
	c.Step(t, "a primary restarts on an empty disk", func(t *testing.T) {
		primary := c.Primary(t, 0)
		c.Ledger.Crash([]string{primary.Shard}, func() {
			harness.Signal(t, primary.Pod, "redis-server", "STOP") // or it could write nodes.conf again
			harness.WipeVolume(t, primary.Pod)
			harness.Kill(t, primary.Pod)
		})
		expectRejoined(t, primary)
	})
}

func TestVolumeGrowth(t *testing.T) {
	harness.NeedLab(t, "uses the lab's storage classes")
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 1, Members: 2})
	expectSize := func(t *testing.T, members int) {
		t.Helper()
		claims := c.Namespace.Claims(t)
		expectEqual(t, "the number of claims", len(claims), members)
		for _, claim := range claims {
			expectEqual(t, "the capacity of "+claim.Name, claim.Status.Capacity.Storage().String(), "2Gi")
		}
	}

	c.Step(t, "grows", func(t *testing.T) {
		before := c.Settle(t)
		c.Edit(t, "storage: {size: 2Gi}")
		expectSameMembers(t, before, c.Settle(t))
		expectSize(t, 2)
	})
	c.Step(t, "a new member gets the grown size", func(t *testing.T) {
		c.Edit(t, "membersPerShard: 3")
		c.Settle(t)
		expectSize(t, 3)
	})
}

func TestFullDisk(t *testing.T) {
	harness.NeedLab(t, "fills a volume")
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 1, Members: 2, More: "storage: {className: bounded, size: 64Mi}"})
	primary := c.Primary(t, 0).Pod
	harness.FillVolume(t, primary, 128<<20)
	c.AwaitTrouble(t, primary.Name, "full|space")

	c.Edit(t, "storage: {size: 256Mi}")
	c.Settle(t)
}

func TestSlowLoadIsNotReadyAndNotKilled(t *testing.T) {
	t.Parallel()
	// 26,000 keys at 5 ms each take over two minutes. The short interval lets the server answer meanwhile.
	const loadTime = 2 * time.Minute
	data := redistest.Bulk{Keys: 26_000, ValueBytes: 64}
	c := redistest.Start(t, redistest.Spec{Shards: 1, Members: 1,
		More: "config: {key-load-delay: 5000, loading-process-events-interval-bytes: 1024}"})
	data.Write(t, c.Client(t))
	old := c.Primary(t, 0).Pod
	// A server that replays commands answers only after every 1024th, so move the keys into the snapshot part.
	harness.Must(t, redistest.Administer(t, c.Cluster, old).BgRewriteAOF(t.Context()).Err())
	c.AwaitNoRewrite(t)
	harness.DeletePods(t, old)
	harness.AwaitSuccessor(t, old)

	var loading redistest.Survey
	harness.Await(t, "the server to load", func() error {
		if loading = c.Survey(t); loading[0].Info["loading"] != "1" {
			return fmt.Errorf("it does not: %s", loading)
		}
		return nil
	})
	c.AwaitTrouble(t, "load")
	harness.Hold(t, loadTime-harness.Patience, "the loading member is not ready", func() error {
		if harness.PodReady(c.Pod(t, old.Name)) {
			return errors.New("its pod is ready")
		}
		return c.Expect(harness.Available, false)
	})
	expectNoRestart(t, loading, c.Settle(t))
	data.Check(t, c.Client(t))
}

func TestEphemeral(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 1, Members: 2, More: "storage: {ephemeral: true}"})
	expectEqual(t, "the number of claims", len(c.Namespace.Claims(t)), 0)

	c.Step(t, "data survives while one copy does", func(t *testing.T) {
		primary := c.Primary(t, 0)
		harness.DeletePods(t, primary.Pod)
		expectForgotten(t, c.Settle(t), primary)
	})
	c.Step(t, "starts empty unasked when none does", func(t *testing.T) {
		old := c.Survey(t)
		harness.DeletePods(t, old.Pods()...)
		for _, pod := range old.Pods() {
			harness.AwaitSuccessor(t, pod)
		}
		c.Ledger.WriteOff("shard-0")
		expectForgotten(t, c.Settle(t), old...)
	})
}

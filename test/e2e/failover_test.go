//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestCoreFailover(t *testing.T) {
	harness.NeedLab(t, "kills processes")
	for _, shards := range []int{1, 2, 3} {
		t.Run(fmt.Sprint(shards, "x2"), func(t *testing.T) {
			c := redistest.Start(t, redistest.Spec{Shards: shards, Members: 2})
			before := c.Settle(t)
			expectHealed := func(t *testing.T) {
				t.Helper()
				after := c.Settle(t)
				expectSameMembers(t, before, after)
				expectSameSlots(t, before, after)
			}

			c.Step(t, "the server dies and returns at once", func(t *testing.T) {
				primary := c.Primary(t, 0)
				c.Ledger.Crash([]string{primary.Shard}, func() { harness.Kill(t, primary.Pod, "redis-server") })
				expectHealed(t)
			})
			c.Step(t, "the container dies and stays away", func(t *testing.T) {
				primary := c.Primary(t, 0)
				// Its volume ties the pod to this node. A cordon would also make Drover move the primary beforehand.
				untaint := harness.Taint(t, primary.Pod.Spec.NodeName, "example.com/closed=true:NoSchedule")
				c.Ledger.Crash([]string{primary.Shard}, func() {
					harness.Kill(t, primary.Pod)
					harness.DeletePods(t, primary.Pod)
				})
				harness.AwaitSuccessor(t, primary.Pod)
				expectServing(t, c)
				expectSameSlots(t, before, c.Survey(t))
				untaint()
				expectHealed(t)
			})
		})
	}
}

func TestCutOffPrimaryStopsBeforeItsSuccessorStarts(t *testing.T) {
	harness.NeedLab(t, "unplugs a node")
	for _, shards := range []int{1, 2, 3} {
		t.Run(fmt.Sprint(shards, "x2"), func(t *testing.T) {
			c := redistest.Start(t, redistest.Spec{Shards: shards, Members: 2})
			c.Step(t, "cut", func(t *testing.T) {
				before := c.Settle(t)
				primary, replica := c.Primary(t, 0), before.Shard("shard-0").Replicas()[0]
				node, slot := primary.Pod.Spec.NodeName, primary.Self.Slots[0]
				harness.Must(t, survivesLossOf(before, node))
				finishOld, finishNew := c.ProbeFromItsNode(t, primary, slot), c.Probe(t, replica, slot)

				var plugIn func()
				c.Ledger.Crash(before.OnNode(node).Primaries().Shards(), func() { plugIn = harness.Unplug(t, node) })
				expectServing(t, c)
				// The probes run on, since a returning primary that takes a write would lose it too.
				plugIn()
				after := c.Settle(t)
				expectNoOverlap(t, finishOld(), finishNew())
				expectSameMembers(t, before, after)
				expectSameSlots(t, before, after)
			})
		})
	}
}

func expectNoOverlap(t *testing.T, old, successor redistest.Acceptance) {
	t.Helper()
	if writers, err := redistest.CountWriters(old, successor); writers != 2 || err != nil {
		t.Fatalf("%d primaries took writes: %v. The old one's last refusal is %q, and its successor's %q", writers, err, old.Refusal, successor.Refusal)
	}
}

// survivesLossOf returns nil when every shard has a member away from the node.
func survivesLossOf(members redistest.Survey, node string) error {
	for _, shard := range members.Shards() {
		if own := members.Shard(shard); len(own.OnNode(node)) == len(own) {
			return fmt.Errorf("all of %s is on %s, though other nodes have room", shard, node)
		}
	}
	return nil
}

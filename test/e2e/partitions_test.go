//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

// thirdNode is one that has neither pod.
func thirdNode(t *testing.T, some, other corev1.Pod) string {
	t.Helper()
	nodes := harness.Nodes(t)
	return nodes[slices.IndexFunc(nodes, func(node corev1.Node) bool {
		return node.Name != some.Spec.NodeName && node.Name != other.Spec.NodeName
	})].Name
}

func TestOneWriterThroughPartitionsInStages(t *testing.T) {
	harness.NeedLab(t, "cuts nodes apart")
	for _, spec := range []redistest.Spec{{Shards: 1, Members: 2}, {Shards: 3, Members: 2}, {Shards: 3, Members: 3}} {
		t.Run(fmt.Sprint(spec.Shards, "x", spec.Members), func(t *testing.T) {
			c := redistest.Named(harness.NewNamespace(t), "db")
			c.Create(t, spec)
			for _, first := range []string{"its replica", "the third node", "all"} {
				c.Step(t, "the primary first loses "+first, func(t *testing.T) {
					shard := c.AwaitReady(t).Shard("shard-0")
					primary, replica := shard.Primaries()[0], shard.Replicas()[0]
					var probes []func() redistest.Acceptance
					for _, m := range shard {
						probes = append(probes, c.ProbeFromItsNode(t, m, primary.Self.Slots[0]))
					}

					node, join := primary.Pod.Spec.NodeName, func() {}
					if other := map[string]string{"its replica": replica.Pod.Spec.NodeName, "the third node": thirdNode(t, primary.Pod, replica.Pod)}[first]; other != "" {
						join = harness.Separate(t, node, other)
						time.Sleep(quietPeriod)
					}
					plugIn := harness.Unplug(t, node)
					time.Sleep(2 * quietPeriod) // Beyond the servers' own election.
					join()
					plugIn()
					c.AwaitReady(t)

					var history []redistest.Acceptance
					for _, finish := range probes {
						history = append(history, finish())
					}
					writers, err := redistest.CountWriters(history...)
					if harness.Must(t, err); writers == 0 || first == "all" && writers == 1 {
						t.Fatalf("%d primaries took writes", writers)
					}
					t.Logf("%d primaries took writes in turn", writers)
				})
			}
		})
	}
}

// expectNeverRefused lets a write wait, which the probe gives up on after a second.
func expectNeverRefused(t *testing.T, seen redistest.Acceptance) {
	t.Helper()
	if writers, err := redistest.CountWriters(seen); writers != 1 || err != nil || seen.Replies > 0 {
		t.Fatalf("%d primaries took writes, and %d were refused, the last with %q: %v", writers, seen.Replies, seen.Refusal, err)
	}
	t.Logf("the longest gap between two writes was %s", seen.LongestGap())
}

func TestPrimariesOutlastTheirReplicasAndTheOperator(t *testing.T) {
	harness.NeedLab(t, "unplugs a node")
	c := redistest.Start(t, redistest.Spec{Shards: 2, Members: 2})
	node := harness.OperatorLeader(t).Spec.NodeName
	for _, m := range c.Survey(t).OnNode(node).Primaries() {
		c.Switchover(t, m.Pod.Name)
	}
	if len(c.Survey(t).OnNode(node)) == 0 {
		t.Fatalf("%s has no member", node)
	}
	var probes []func() redistest.Acceptance
	for _, m := range c.Survey(t).Primaries() {
		probes = append(probes, c.ProbeFromItsNode(t, m, m.Self.Slots[0]))
	}

	plugIn := harness.Unplug(t, node)
	c.AwaitCondition(t, harness.Ready, false)
	expectServing(t, c)
	thaw := harness.FreezeAPIServer(t)
	time.Sleep(3 * quietPeriod)
	thaw()
	plugIn()
	c.Settle(t)
	for _, finish := range probes {
		expectNeverRefused(t, finish())
	}
}

func TestAStallAndAFrozenAPIServerCloseNoPrimary(t *testing.T) {
	harness.NeedLab(t, "stops processes")
	c := redistest.Named(harness.NewNamespace(t), "db")
	c.Create(t, redistest.Spec{Shards: 2, Members: 2})
	primaries := c.AwaitReady(t).Primaries()
	var probes []func() redistest.Acceptance
	for _, m := range primaries {
		probes = append(probes, c.Probe(t, m, m.Self.Slots[0]))
	}
	for _, signal := range []string{"STOP", "CONT"} {
		for _, m := range primaries {
			harness.Signal(t, m.Pod, "redis-server", signal)
		}
		time.Sleep(2 * time.Second)
	}
	thaw := harness.FreezeAPIServer(t)
	time.Sleep(3 * quietPeriod)
	for _, finish := range probes {
		expectNeverRefused(t, finish())
	}
	thaw()
	c.AwaitReady(t)
}

func TestALongerFailoverTimeoutIsWaitedOut(t *testing.T) {
	harness.NeedLab(t, "unplugs a node")
	r := redistest.StartRedis(t, redistest.Redis72, "members: 2, failover: {timeout: 5m}")
	r.ExpectRefusal(t, "failover: {timeout: 1s}", "from 2s to 5m")
	old, replica := r.Primary(t), r.Survey(t).Serving("replica")[0]
	r.Step(t, "a silent primary stays", func(t *testing.T) {
		finish, plugIn := r.Probe(t, replica.Pod), harness.Unplug(t, old.Pod.Spec.NodeName)
		time.Sleep(3 * quietPeriod)
		plugIn()
		r.Settle(t)
		expectEqual(t, "the writes that the replica took", len(finish().Writes), 0)
	})
	r.Step(t, "one that is seen to end does not", func(t *testing.T) {
		defer harness.Taint(t, old.Pod.Spec.NodeName, "example.com/closed=true:NoSchedule")()
		r.Crash(func() {
			harness.Kill(t, old.Pod)
			harness.DeletePods(t, old.Pod)
		})
		awaitAllWrites(t, r)
		expectEqual(t, "the primary", r.Primary(t).Pod.Name, replica.Pod.Name)
	})
	r.Settle(t)
}

//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func awaitAllWrites(t *testing.T, r *redistest.Redis) {
	t.Helper()
	for _, ledger := range r.Ledgers {
		ledger.AwaitWrites(t)
	}
}

func TestRedisPrimaryIsHeldOffAndReturns(t *testing.T) {
	harness.NeedLab(t, "stops processes and unplugs a node")
	for _, shape := range replicatedShapes {
		t.Run(shape.name, func(t *testing.T) {
			r := redistest.StartRedis(t, redistest.Redis72, shape.fields)
			expectDeposed := func(t *testing.T, old redistest.Server) {
				t.Helper()
				expectEqual(t, "the replica", r.Settle(t).Serving("replica")[0].Pod.Name, old.Pod.Name)
			}
			r.Step(t, "its server is frozen", func(t *testing.T) {
				old := r.Primary(t)
				r.Crash(func() { harness.Signal(t, old.Pod, "redis-server", "STOP") })
				awaitAllWrites(t, r)
				harness.Signal(t, old.Pod, "redis-server", "CONT")
				expectDeposed(t, old)
			})
			r.Step(t, "its server is killed", func(t *testing.T) {
				r.Crash(func() { harness.Kill(t, r.Primary(t).Pod, "redis-server") })
				awaitAllWrites(t, r)
				r.Settle(t)
			})
			r.Step(t, "its node is cut off", func(t *testing.T) {
				old, replica := r.Primary(t), r.Survey(t).Serving("replica")[0]
				finishOld, finishNew := r.ProbeFromItsNode(t, old.Pod), r.Probe(t, replica.Pod)
				var plugIn func()
				r.Crash(func() { plugIn = harness.Unplug(t, old.Pod.Spec.NodeName) })
				awaitAllWrites(t, r)
				plugIn()
				expectDeposed(t, old)
				expectNoOverlap(t, finishOld(), finishNew())
			})
		})
	}
}

func TestSentinelFailsOverWithNoOperator(t *testing.T) {
	harness.NeedLab(t, "kills a container")
	r := redistest.StartRedis(t, redistest.Redis72, "members: 2, sentinel: {}")
	old, bySentinel := r.Primary(t), r.Ledgers[1]
	start := harness.StopOperator(t)
	untaint := harness.Taint(t, old.Pod.Spec.NodeName, "example.com/closed=true:NoSchedule")
	r.Crash(func() {
		harness.Kill(t, old.Pod)
		harness.DeletePods(t, old.Pod)
	})
	harness.AwaitSuccessor(t, old.Pod)
	bySentinel.AwaitWrites(t)
	elected := r.Primary(t)

	untaint()
	harness.Await(t, "the old primary to return as a replica", func() error {
		if servers := r.Survey(t); len(servers.Serving("replica")) != 1 {
			return fmt.Errorf("the servers are:\n%s", servers)
		}
		return nil
	})
	start()
	r.Settle(t)
	expectEqual(t, "the primary in status", r.Status(t).Primary, elected.Pod.Name)
	expectEqual(t, "its run", r.Primary(t).Info["run_id"], elected.Info["run_id"])
}

func TestRedisFreshestCopyLeads(t *testing.T) {
	harness.NeedLab(t, "stops processes and wipes volumes")
	for name, fields := range map[string]string{"operator": "members: 3", "sentinel": "members: 3, sentinel: {}"} {
		t.Run(name, func(t *testing.T) {
			r := redistest.StartRedis(t, redistest.Redis72, fields)
			r.Step(t, "all restart together", func(t *testing.T) {
				pods := r.Pods(t)
				harness.DeletePods(t, pods...)
				for _, pod := range pods {
					harness.AwaitSuccessor(t, pod)
				}
				r.Settle(t)
			})
			r.Step(t, "the primary returns empty at once", func(t *testing.T) {
				old := r.Primary(t).Pod
				r.Crash(func() {
					harness.Signal(t, old, "redis-server", "STOP")
					harness.WipeVolume(t, old)
					harness.Kill(t, old)
				})
				awaitAllWrites(t, r)
				r.Settle(t)
			})
			r.Step(t, "all restart, one empty and one stale", func(t *testing.T) {
				primary, replicas := r.Primary(t).Pod, r.Survey(t).Serving("replica")
				stale, fresh := replicas[0].Pod, replicas[1].Pod
				harness.Signal(t, stale, "redis-server", "STOP")
				r.AwaitTrouble(t, stale.Name)
				harness.Hold(t, quietPeriod, "writes go on", func() error { return r.Expect(harness.Available, true) })
				start := harness.StopOperator(t)
				r.Crash(func() {
					harness.Signal(t, primary, "redis-server", "STOP")
					harness.Kill(t, fresh)
					harness.Kill(t, stale)
					harness.WipeVolume(t, primary)
					harness.Kill(t, primary)
				})
				start()
				r.Settle(t)
				expectEqual(t, "the primary", r.Primary(t).Pod.Name, fresh.Name)
			})
			r.Step(t, "every copy is lost", func(t *testing.T) {
				servers := r.Survey(t)
				for _, ledger := range r.Ledgers {
					ledger.Stop()
				}
				r.Ledgers = nil
				harness.DeleteWithVolumes(t, append(servers.Serving("replica"), servers.Serving("primary")...).Pods()...)
				r.AwaitCondition(t, harness.Stalled, true, "every copy of the data is gone")
				r.Operate(t, "accept", fmt.Sprintf("type: AcceptDataLoss, confirm: %q", r.Status(t).DataLossToken)).AwaitEnd(t, harness.Ready)
				r.AwaitReady(t)
			})
		})
	}
}

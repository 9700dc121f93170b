//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestMembersCopeWithoutTheOperator(t *testing.T) {
	c := redistest.Start(t, redistest.Spec{Shards: 3, Members: 2})
	before := c.Settle(t)
	start := harness.StopOperator(t)

	c.Step(t, "a deleted pod rejoins", func(t *testing.T) {
		harness.DeletePods(t, before.Shard("shard-1").Replicas()[0].Pod)
		expectSameMembers(t, before, c.AwaitMatch(t))
		c.Ledger.Check(t)
	})
	c.Step(t, "an evicted primary hands over", func(t *testing.T) {
		primary := c.Primary(t, 0).Pod
		harness.Await(t, "the eviction", func() error { return harness.Evict(primary, metav1.DeleteOptions{}) })
		harness.AwaitSuccessor(t, primary)
		// One look only: by the time the pod is gone a handover is complete, and an election is not.
		leaders := c.Survey(t).Shard("shard-0").Primaries()
		if len(leaders) != 1 || leaders[0].Pod.Name == primary.Name {
			t.Fatalf("%s left without handing over; the shard's primaries are:\n%s", primary.Name, leaders)
		}
		expectSameMembers(t, before, c.AwaitMatch(t))
		c.Ledger.Check(t)
	})
	start()
	c.Settle(t)
}

func TestAgentsCanBeHeldBack(t *testing.T) {
	harness.NeedLab(t, "loads a second operator image")
	c := redistest.Start(t, redistest.Spec{Shards: 2, Members: 2})
	c.Step(t, "upgrade", func(t *testing.T) {
		before := c.Settle(t)
		harness.UpgradeOperator(t, "agentRollouts=0")
		c.AwaitAdvice(t, "4 pods keep their old agents")
		// An edit proves that the new operator has judged these pods, and that it can talk to their old agents.
		c.Edit(t, "config: {slowlog-max-len: 99}")
		c.Settle(t)
		expectSetting(t, c, "slowlog-max-len", "99")
		harness.Hold(t, quietPeriod, "no rollout starts", func() error { return c.Expect(harness.Ready, true) })
		expectNoRestart(t, before, c.Settle(t))
	})
}

// This is not parallel, because the API server's counters cover all namespaces.
func TestIdleClusterCausesNoAPIWrites(t *testing.T) {
	const window = 35 * time.Second
	c := redistest.Start(t, redistest.Spec{Shards: 2, Members: 2, More: "expose: {type: NodePort}"})
	count := func() map[string]int {
		return harness.APIWrites(t, "redisclusters", "operations", "statefulsets", "pods", "services", "configmaps",
			"secrets", "persistentvolumeclaims", "poddisruptionbudgets", "events")
	}
	// The namespaces of earlier scenarios may still be going, so wait for one whole window of silence.
	last, since, changes := count(), time.Now(), []string{}
	harness.Await(t, fmt.Sprint(window, " without an API write"), func() error {
		time.Sleep(2 * time.Second) // the metrics page is costly
		now := count()
		if !maps.Equal(now, last) {
			since, changes = time.Now(), nil
			for request, total := range now {
				if total != last[request] {
					changes = append(changes, fmt.Sprint(total-last[request], " ", request))
				}
			}
		}
		if last = now; time.Since(since) < window {
			return fmt.Errorf("%s ago: %v", time.Since(since).Round(time.Second), changes)
		}
		return nil
	})
	c.Settle(t)
}

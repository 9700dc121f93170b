//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

// A judge that cannot fail proves nothing, so each gets a real wrong to find.
func TestCoreJudgesCanFail(t *testing.T) {
	c := redistest.Named(harness.NewNamespace(t), "db")
	objections := make(chan string, 100)
	witness := &harness.Witness{Truth: c.Truth, Object: func(objection string) { objections <- objection }, Excused: func() bool { return false }}
	var heard []string
	awaitObjection := func(t *testing.T, about string) {
		t.Helper()
		harness.Await(t, "the witness to object to "+about, func() error {
			for len(objections) > 0 {
				heard = append(heard, <-objections)
			}
			if !strings.Contains(strings.Join(heard, "\n"), about) {
				return fmt.Errorf("its objections are %q", heard)
			}
			return nil
		})
	}
	witness.Watch(t, c.Cluster)
	c.Create(t, redistest.Spec{Shards: 1, Members: 1})
	c.StartLedger(t)
	pod := c.Settle(t)[0].Pod
	c.Ledger.Stop()

	c.Step(t, "the ledger finds a lost write", func(t *testing.T) {
		key := redistest.LedgerKey(0, 0)
		harness.Must(t, c.Connect(t, pod).Del(t.Context(), key).Err())
		audit, err := c.Ledger.Audit(t.Context())
		harness.Must(t, err)
		if len(audit.Lost) != 1 || !strings.HasPrefix(audit.Lost[0], key) {
			t.Fatalf("after deleting %s the ledger reports %s: %q", key, audit, audit.Lost)
		}
	})
	c.Step(t, "the witness finds a stale and a contradictory status", func(t *testing.T) {
		expectEqual(t, "the number of objections to a true status", len(objections), 0)
		harness.StopOperator(t)
		c.Namespace.Kubectl(t, "scale", "statefulset", "db-shard-0", "--replicas=0")
		for _, claim := range []string{"Available", "Ready", "too many readyMembers", pod.Name + " is ready"} {
			awaitObjection(t, "claimed "+claim)
		}
		c.Namespace.Kubectl(t, "patch", "drc", c.Name, "--subresource=status", "--type=merge", "-p", `{"status": {"readyMembers": 7}}`)
		awaitObjection(t, "contradicts itself: readyMembers is 7")
	})
}

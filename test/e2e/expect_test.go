//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

// quietPeriod is how long a test watches for something that must not happen: several passes of the operator.
const quietPeriod = 5 * time.Second

var dryRun = metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}

func expectEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func expectNoRestart(t *testing.T, before, after redistest.Survey) {
	t.Helper()
	if !maps.Equal(before.Runs(), after.Runs()) {
		t.Fatalf("a pod or server restarted:\nbefore %v\nafter  %v", before.Runs(), after.Runs())
	}
}

func expectAllRestarted(t *testing.T, before, after redistest.Survey) {
	t.Helper()
	for pod, run := range after.Runs() {
		if before.Runs()[pod] == run {
			t.Fatalf("%s did not restart", pod)
		}
	}
	expectSameMembers(t, before, after)
}

// expectSameMembers holds when every member has kept its node ID, and therefore its volume.
func expectSameMembers(t *testing.T, before, after redistest.Survey) {
	t.Helper()
	if !slices.Equal(before.IDs(), after.IDs()) {
		t.Fatalf("the members changed:\nbefore %v\nafter  %v", before.IDs(), after.IDs())
	}
}

// expectForgotten relies on a settled cluster, where every view lists exactly the present members.
func expectForgotten(t *testing.T, settled redistest.Survey, old ...redistest.Member) {
	t.Helper()
	for _, m := range old {
		if slices.Contains(settled.IDs(), m.Self.ID) {
			t.Fatalf("the old identity of %s, %s, is still a member", m.Pod.Name, m.Self.ID)
		}
	}
}

func expectSameSlots(t *testing.T, before, after redistest.Survey) {
	t.Helper()
	if !slices.Equal(before.Owners(), after.Owners()) {
		t.Fatalf("slots changed their shard:\nbefore\n%s\nafter\n%s", before.Primaries(), after.Primaries())
	}
}

func expectSetting(t *testing.T, c *redistest.Cluster, name, want string) {
	t.Helper()
	for _, pod := range c.Pods(t) {
		settings, err := c.Connect(t, pod).ConfigGet(t.Context(), name).Result()
		harness.Must(t, err)
		expectEqual(t, name+" on "+pod.Name, settings[name], want)
	}
}

// awaitClaims waits until the removed members' claims are gone, on which they could otherwise return.
func awaitClaims(t *testing.T, c *harness.Cluster, want int) {
	t.Helper()
	harness.Await(t, "the claims of removed members to go", func() error {
		if claims := c.Namespace.Claims(t); len(claims) != want {
			return fmt.Errorf("there are %d claims for %d members", len(claims), want)
		}
		return nil
	})
}

// expectServing holds when status and the ledger agree that the cluster serves.
func expectServing(t *testing.T, c *redistest.Cluster) {
	t.Helper()
	c.AwaitCondition(t, harness.Available, true)
	c.Ledger.Check(t)
}

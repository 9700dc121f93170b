//go:build e2e

package e2e

import (
	"testing"

	"drover.dev/drover/test/harness"
)

func TestGlusterMovesAndStops(t *testing.T) {
	harness.NeedLab(t, "uses the lab's storage classes")
	p := startBusyPool(t)

	p.Step(t, "its volumes move", func(t *testing.T) {
		p.Edit(t, "storage: {className: fixed}")
		awaitClaimOfClass(t, p.Cluster, "fixed", 1)
		harness.KillOperator(t)
		awaitClaimOfClass(t, p.Cluster, "fixed", 2) // Each waits for a whole heal.
		awaitClaimOfClass(t, p.Cluster, "fixed", 3)
		p.expectRebuilt(t, 0, 1, 2)
		p.settle(t)
	})
	p.Step(t, "it stops once no pod uses it", func(t *testing.T) {
		p.Edit(t, "stopped: true")
		p.AwaitCondition(t, harness.Stalled, true, p.writer.Pod.Name)
		p.files.CheckUnbroken(t)
		p.files.Stop()
		harness.DeletePods(t, *p.writer.Pod, *p.reader.Pod)
		awaitNoPods(t, p.Cluster)
		harness.Await(t, "the mounters to go", func() error { return harness.Says(p.Namespace.Kubectl(t, "get", "pods", "-o", "name"), `^\s*$`) })

		p.Edit(t, "stopped: false")
		p.AwaitReady(t)
		expectEqual(t, "the tree", p.claim.Use(t, nodeName(t, 0)).Run(t, sumTree), p.tree)
	})
}

//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestCorePodDeletion(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 3, Members: 2})
	before := c.Settle(t)

	c.Step(t, "a primary", func(t *testing.T) {
		harness.DeletePods(t, c.Primary(t, 0).Pod)
		expectSameMembers(t, before, c.Settle(t))
	})
	c.Step(t, "all at once", func(t *testing.T) {
		old := c.Survey(t)
		harness.DeletePods(t, old.Pods()...)
		after := c.Settle(t)
		expectAllRestarted(t, old, after)
		expectSameSlots(t, before, after)
		for i, m := range after {
			if m.Pod.Status.PodIP == old[i].Pod.Status.PodIP {
				t.Fatalf("%s kept its IP, so this cluster cannot stage the scenario", m.Pod.Name)
			}
		}
	})
}

func TestSwappedIPsNeverMergeClusters(t *testing.T) {
	harness.NeedLab(t, "chooses pod IPs")
	namespace := harness.NewNamespace(t)
	red, blue := redistest.Watched(t, namespace, "red"), redistest.Watched(t, namespace, "blue")
	for _, c := range []*redistest.Cluster{red, blue} {
		c.Create(t, redistest.Spec{Shards: 2, Members: 2})
	}
	red.StartLedger(t)
	blue.StartLedger(t)

	namespace.Step(t, "swap", func(t *testing.T) {
		reds, blues := red.Settle(t), blue.Settle(t)
		neighbours := reds.Where(func(m redistest.Member) bool { return len(blues.OnNode(m.Pod.Spec.NodeName)) > 0 })
		if len(neighbours) == 0 {
			t.Fatal("the two clusters share no node, and an IP belongs to its node")
		}
		node := neighbours[0].Pod.Spec.NodeName
		swapIPs(t, neighbours[0].Pod, blues.OnNode(node)[0].Pod)

		expectSameMembers(t, reds, red.Settle(t))
		expectSameMembers(t, blues, blue.Settle(t))
		// Gossip would need a few rounds to spread a stranger.
		harness.Hold(t, 2*quietPeriod, "each cluster lists only its own members", func() error {
			return errors.Join(listsOnly(red.Survey(t), reds), listsOnly(blue.Survey(t), blues))
		})
		red.Settle(t)
		blue.Settle(t)
	})
}

// swapIPs keeps both pods away behind a taint, so each starts at an address that the other's peers still call.
func swapIPs(t *testing.T, first, second corev1.Pod) {
	t.Helper()
	node := first.Spec.NodeName
	untaint := harness.Taint(t, node, "example.com/closed=true:NoSchedule")
	harness.DeletePods(t, first, second)
	harness.AwaitSuccessor(t, first)
	harness.AwaitSuccessor(t, second)
	for _, move := range []struct {
		pod corev1.Pod
		ip  string
	}{{first, second.Status.PodIP}, {second, first.Status.PodIP}} {
		harness.GiveNextPodIP(t, node, move.ip)
		harness.Kubectl(t, "-n", move.pod.Namespace, "patch", "pod", move.pod.Name, "--type=json",
			"-p", `[{"op": "add", "path": "/spec/tolerations/-", "value": {"key": "example.com/closed", "operator": "Exists"}}]`)
		harness.Await(t, move.pod.Name+" to get "+move.ip, func() error {
			if ip := harness.AwaitSuccessor(t, move.pod).Status.PodIP; ip != move.ip {
				return fmt.Errorf("it has %q", ip)
			}
			return nil
		})
	}
	untaint()
}

func listsOnly(members, own redistest.Survey) error {
	for _, m := range members {
		for _, node := range m.View {
			if !slices.Contains(own.IDs(), node.ID) {
				return fmt.Errorf("%s lists %s", m.Pod.Name, node.Line)
			}
		}
	}
	return nil
}

//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestNodeLostForGood(t *testing.T) {
	harness.NeedLab(t, "cuts a node's power")
	c := redistest.Start(t, redistest.Spec{Shards: 3, Members: 2})

	for _, remedy := range []struct {
		name  string
		apply func(t *testing.T, node string, lost redistest.Survey)
	}{
		{"ReplaceMember", func(t *testing.T, _ string, lost redistest.Survey) {
			var operations []harness.Operation
			for _, m := range lost {
				operations = append(operations, c.ReplaceMember(t, m.Pod.Name))
			}
			for _, operation := range operations {
				operation.AwaitEnd(t, harness.Ready)
			}
		}},
		{"out-of-service taint", func(t *testing.T, node string, _ redistest.Survey) {
			harness.Taint(t, node, corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute")
		}},
		{"deleting the Node", func(t *testing.T, node string, _ redistest.Survey) {
			harness.Kubectl(t, "delete", "node", node)
		}},
	} {
		c.Step(t, remedy.name, func(t *testing.T) {
			before := c.Settle(t)
			node := nodeWithOperatorAndMembers(t, before)
			harness.Must(t, survivesLossOf(before, node))
			lost := before.OnNode(node)
			c.Ledger.Crash(lost.Primaries().Shards(), func() { harness.PowerOff(t, node) })

			c.AwaitTrouble(t, node, "delet", "out-of-service", "ReplaceMember")
			expectServing(t, c)
			for _, m := range lost {
				expectEqual(t, "the UID of a pod whose node is merely silent", c.Pod(t, m.Pod.Name).UID, m.Pod.UID)
			}

			remedy.apply(t, node, lost)
			after := c.Settle(t)
			expectForgotten(t, after, lost...)
			expectSameSlots(t, before, after)
		})
	}
	c.Settle(t) // the last node has come back with its old volumes
}

// nodeWithOperatorAndMembers prefers the leader's node, whose loss is the harder case.
func nodeWithOperatorAndMembers(t *testing.T, members redistest.Survey) string {
	t.Helper()
	for _, operator := range append([]corev1.Pod{harness.OperatorLeader(t)}, harness.OperatorPods(t)...) {
		if len(members.OnNode(operator.Spec.NodeName)) > 0 {
			return operator.Spec.NodeName
		}
	}
	t.Fatal("no node has both an operator replica and a member")
	return ""
}

func TestNodeMaintenance(t *testing.T) {
	harness.NeedLab(t, "drains nodes")
	c := redistest.Start(t, redistest.Spec{Shards: 3, Members: 2})
	before := c.Settle(t)

	c.Step(t, "primaries leave a cordoned node", func(t *testing.T) {
		node := c.Primary(t, 0).Pod.Spec.NodeName
		harness.Must(t, survivesLossOf(before, node))
		harness.Cordon(t, node)
		harness.Await(t, "the primaries to leave "+node, func() error {
			if staying := c.Survey(t).OnNode(node).Primaries(); len(staying) > 0 {
				return fmt.Errorf("%s is a primary", staying[0].Pod.Name)
			}
			return nil
		})
		expectNoRestart(t, before, c.Settle(t))
	})
	for _, node := range harness.Nodes(t) {
		c.Step(t, "drain "+node.Name, func(t *testing.T) {
			members := c.AwaitReady(t)
			awaitEviction(t, true, members.Replicas().Pods()...)
			uncordon := harness.Drain(t, node.Name)
			expectServing(t, c)
			// The evicted pods wait for their node, so their shards are down to one copy.
			for _, shard := range members.OnNode(node.Name).Shards() {
				awaitEviction(t, false, c.Survey(t).Shard(shard).Primaries().Pods()...)
			}
			uncordon()
			expectSameMembers(t, before, c.Settle(t))
		})
	}
}

func TestBudgetTightensWhileAReplicaIsHung(t *testing.T) {
	harness.NeedLab(t, "stops a process")
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 1, Members: 2})
	members := c.Settle(t)
	primary, replica := members.Primaries()[0].Pod, members.Replicas()[0].Pod
	awaitEviction(t, true, replica)

	harness.Signal(t, replica, "redis-server", "STOP")
	awaitEviction(t, false, primary)
	c.AwaitTrouble(t, replica.Name)
	expectServing(t, c)

	harness.Kill(t, replica)
	awaitEviction(t, true, c.Settle(t).Replicas()[0].Pod)
}

// awaitEviction waits until the budget allows, or refuses, a dry run of each pod's eviction.
func awaitEviction(t *testing.T, allowed bool, pods ...corev1.Pod) {
	t.Helper()
	if len(pods) == 0 {
		t.Fatal("there is no pod to try an eviction on")
	}
	for _, pod := range pods {
		harness.Await(t, fmt.Sprintf("eviction of %s to be allowed=%t", pod.Name, allowed), func() error {
			err := harness.Evict(pod, dryRun)
			switch {
			case allowed:
				return err
			case apierrors.IsTooManyRequests(err):
				return nil
			}
			return errors.Join(errors.New("the budget does not refuse it"), err)
		})
	}
}

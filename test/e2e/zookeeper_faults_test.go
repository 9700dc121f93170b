//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/zktest"
)

func TestZooKeeperPodDeletion(t *testing.T) {
	e := zktest.Start(t, "members: 3")
	replace := func(t *testing.T, pods ...corev1.Pod) {
		t.Helper()
		harness.DeletePods(t, pods...)
		for _, pod := range pods {
			harness.AwaitSuccessor(t, pod)
		}
	}
	claims := e.Namespace.Claims(t)

	e.Step(t, "two", func(t *testing.T) { replace(t, e.Settle(t)[:2].Pods()...); e.Settle(t) })
	e.Step(t, "all three", func(t *testing.T) { replace(t, e.Pods(t)...); e.Settle(t) })
	e.Step(t, "one, and then all, with no operator", func(t *testing.T) {
		harness.StopOperator(t)
		for _, count := range []int{1, 3} {
			replace(t, e.Pods(t)[:count]...)
			harness.Await(t, "the servers to match the spec", func() error { _, err := e.Matches(); return err })
			e.Ledger.Check(t)
		}
	})
	e.Step(t, "two, as the size goes down to one", func(t *testing.T) {
		for i, claim := range e.Namespace.Claims(t) {
			expectEqual(t, "the UID of "+claim.Name, claim.UID, claims[i].UID)
		}
		gone := e.Settle(t)[1:].Pods()
		harness.DeletePods(t, gone...)
		e.Edit(t, "members: 1")
		e.Settle(t)
		awaitClaims(t, e.Cluster, 1)
	})
}

// wipe empties members' disks under their servers, and restarts their containers.
func wipe(t *testing.T, pods ...corev1.Pod) {
	t.Helper()
	for _, pod := range pods {
		harness.Signal(t, pod, "java", "STOP")
	}
	for _, pod := range pods {
		harness.WipeVolume(t, pod)
	}
	for _, pod := range pods {
		harness.Kill(t, pod)
	}
}

// lag freezes a follower until the others have committed writes without it.
func lag(t *testing.T, e *zktest.Ensemble, follower corev1.Pod) {
	t.Helper()
	harness.Signal(t, follower, "java", "STOP")
	e.AwaitTrouble(t, follower.Name)
	for range 10 {
		e.Ledger.AwaitWrites(t)
	}
}

func TestZooKeeperEmptyMemberDoesNotVote(t *testing.T) {
	harness.NeedLab(t, "wipes a volume")
	t.Parallel()
	e := zktest.Start(t, "members: 3")
	members := e.Settle(t)
	leader, laggard, empty := members.In("leader")[0].Pod, members.In("follower")[0].Pod, members.In("follower")[1].Pod

	lag(t, e, laggard)
	harness.Signal(t, leader, "java", "STOP")
	wipe(t, empty)
	harness.Kill(t, laggard, "java") // so that it never reads what was sent to it meanwhile
	e.AwaitTrouble(t, "does not vote until it has synced")
	harness.Await(t, "both to look for a leader", func() error {
		return errors.Join(zktest.Ask(e.Pod(t, empty.Name), nil).Silent, zktest.Ask(laggard, nil).Silent)
	})
	harness.Hold(t, 2*quietPeriod, "the two elect nobody", func() error {
		if serving := e.Survey(t); len(serving.In("")) != len(serving) {
			return fmt.Errorf("one serves:\n%s", serving)
		}
		return errors.Join(e.Expect(harness.Available, false, "no quorum"), e.Expect(harness.Stalled, false))
	})
	harness.Signal(t, leader, "java", "CONT")
	e.Settle(t)
}

func TestZooKeeperMajorityLost(t *testing.T) {
	harness.NeedLab(t, "wipes volumes")
	t.Parallel()
	e := zktest.Start(t, "members: 5")
	acceptLoss := func(t *testing.T, name, cause string) {
		t.Helper()
		e.AwaitCondition(t, harness.Stalled, true, cause, "AcceptDataLoss")
		harness.Hold(t, quietPeriod, "nothing is reset", func() error { return e.Expect(harness.Available, false) })
		accept := e.Operate(t, name, fmt.Sprintf("type: AcceptDataLoss, confirm: %q", e.Status(t).DataLossToken))
		accept.AwaitEnd(t, harness.Ready)
		e.Settle(t)
		accept.ApplyAgain(t)
		accept.AwaitEnd(t, harness.Stalled)
	}

	e.Step(t, "three of five, and a survivor lags", func(t *testing.T) {
		members := e.Settle(t)
		followers := members.In("follower").Pods()
		// The laggard has the lower ordinal, so only its data can tell against it.
		laggard, lost := followers[0], slices.Concat(members.In("leader").Pods(), followers[1:3])
		lag(t, e, laggard)
		e.Ledger.Crash([]string{zktest.Group}, func() { wipe(t, lost...) })
		harness.Kill(t, laggard, "java")
		acceptLoss(t, "majority", "majority")
	})
	e.Step(t, "one of two is no majority", func(t *testing.T) {
		e.Edit(t, "members: 2")
		harness.DeleteWithVolumes(t, e.Settle(t).In("leader").Pods()...)
		e.Settle(t)
	})
	e.Step(t, "all", func(t *testing.T) {
		harness.DeleteWithVolumes(t, e.Pods(t)...)
		e.Ledger.WriteOff(zktest.Group)
		acceptLoss(t, "all", "every copy")
	})
}

func TestZooKeeperPeerTrafficCut(t *testing.T) {
	e := zktest.Start(t, "members: 3")
	before := e.Settle(t)
	restore := harness.BlockPorts(t, "2888,3888")
	e.AwaitCondition(t, harness.Available, false, "no quorum")
	e.AwaitTrouble(t, "no quorum, although 3 of 3 voters run")
	if status := e.Status(t); status.Quorum || status.Leader != "" || status.ReadyMembers != 0 {
		t.Fatalf("status is %+v", status)
	}
	restore()
	for i, m := range e.Settle(t) {
		expectEqual(t, "the UID of "+m.Pod.Name, m.Pod.UID, before[i].Pod.UID)
	}
}

func TestZooKeeperSwappedIPsNeverMergeEnsembles(t *testing.T) {
	harness.NeedLab(t, "chooses pod IPs")
	namespace := harness.NewNamespace(t)
	red, blue := zktest.Watched(t, namespace, "red"), zktest.Watched(t, namespace, "blue")
	red.Create(t, "members: 3")
	blue.Create(t, "members: 3")
	red.StartLedger(t)
	blue.StartLedger(t)

	first := red.Settle(t).In("leader")[0].Pod
	at := slices.IndexFunc(blue.Pods(t), func(pod corev1.Pod) bool { return pod.Spec.NodeName == first.Spec.NodeName })
	if at < 0 {
		t.Fatal("the two ensembles do not share that node, and an IP belongs to its node")
	}
	swapIPs(t, first, blue.Pods(t)[at])
	red.Settle(t)
	blue.Settle(t)
}

//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/go-zookeeper/zk"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/zktest"
)

func TestCoreZooKeeperByHelmOnOneNode(t *testing.T) {
	for _, node := range harness.Nodes(t)[1:] {
		harness.Cordon(t, node.Name)
	}
	e := zktest.Watched(t, harness.NewNamespace(t), "db")
	e.HelmWait(t, "install", zktest.Fields(t, "members: 1, storage: {size: 8Gi}, config: {maxClientCnxns: 60}"))
	if _, err := e.Matches(); err != nil {
		t.Fatal("the wait returned early:", err)
	}
	expectColumns(t, e.Cluster, map[string]string{"READY": "True", "VOTERS": "1", "MEMBERS": "1", "LEADER": "db-zk-0", "VERSION": zktest.Version})
	e.StartLedger(t)

	binding, err := e.Binding()
	harness.Must(t, err)
	expectEqual(t, "the binding's type", binding["type"], "zookeeper")
	session := e.Session(t, net.JoinHostPort(binding["host"], binding["port"]))
	if _, err := session.IncrementalReconfig([]string{"server.9=localhost:1:2:observer;3"}, nil, -1); !errors.Is(err, zk.ErrNoAuth) {
		t.Fatalf("a client that tries to change the membership gets %v", err)
	}
	e.Settle(t)
}

func TestCoreZooKeeperSizes(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t, "members: 3")
	for _, size := range []struct{ members, observers int }{{3, 1}, {5, 0}, {2, 1}, {1, 0}, {3, 0}} {
		e.Step(t, fmt.Sprintf("%d and %d observers", size.members, size.observers), func(t *testing.T) {
			e.Edit(t, fmt.Sprintf("members: %d, observers: %d", size.members, size.observers))
			e.Settle(t)
			awaitClaims(t, e.Cluster, size.members+size.observers)
			expectEqual(t, "the length of the connection string", len(e.Servers(t)), size.members+size.observers)
		})
	}
}

func TestZooKeeperEditsThatOvertakeEachOther(t *testing.T) {
	e := zktest.Start(t, "members: 1")
	// overtake makes the next edit as soon as the last one has begun to change the membership.
	overtake := func(t *testing.T, edits ...string) {
		t.Helper()
		for _, edit := range edits {
			before := e.Status(t).Replicas
			e.Edit(t, edit)
			harness.AwaitClosely(t, "the voters to change after "+edit, func() error {
				if now := e.Status(t).Replicas; now == before && e.Expect(harness.Ready, true) != nil {
					return fmt.Errorf("there are still %d", now)
				}
				return nil
			})
		}
		e.Settle(t)
	}
	e.Step(t, "in mid-change", func(t *testing.T) {
		overtake(t, "members: 5", "members: 1, observers: 2", "members: 4, observers: 0", "members: 1", "members: 3")
	})
	e.Step(t, "before any pod has started", func(t *testing.T) {
		for _, members := range []string{"7", "1", "6", "2"} {
			e.Namespace.Kubectl(t, "scale", "zookeeper", e.Name, "--replicas", members)
		}
		e.Settle(t)
	})
	e.Step(t, "to nine and back, with the operator killed", func(t *testing.T) {
		overtake(t, "members: 9")
		e.Edit(t, "members: 3")
		harness.KillOperator(t)
		e.Settle(t)
		awaitClaims(t, e.Cluster, 3)
	})
}

func TestZooKeeperDeletion(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t, "members: 3")
	e.Settle(t)
	harness.Must(t, e.TryDelete())
	awaitNone(t, e.Namespace, "pods,statefulsets,services")
	e.Create(t, "members: 1, deletionPolicy: Delete")
	e.Settle(t)

	e.Ledger.Stop()
	harness.Must(t, e.TryDelete())
	awaitNone(t, e.Namespace, "drover,pods,statefulsets,services,configmaps,secrets,persistentvolumeclaims,poddisruptionbudgets")
}

func TestZooKeeperSharedFields(t *testing.T) {
	harness.NeedLab(t, "uses the lab's storage classes")
	t.Parallel()
	e := zktest.Start(t, "members: 3, expose: {type: NodePort}")

	e.Step(t, "expose", func(t *testing.T) {
		port := e.Namespace.Kubectl(t, "get", "service", e.Name+"-zookeeper", "-o", "jsonpath={.spec.ports[0].nodePort}")
		e.Session(t, net.JoinHostPort(e.Pods(t)[0].Status.HostIP, port))
	})
	e.Step(t, "volumes grow", func(t *testing.T) {
		e.Edit(t, "storage: {size: 2Gi}")
		e.Settle(t)
		for _, claim := range e.Namespace.Claims(t) {
			expectEqual(t, "the capacity of "+claim.Name, claim.Status.Capacity.Storage().String(), "2Gi")
		}
	})
	e.Step(t, "the budget guards the quorum", func(t *testing.T) {
		members := e.Settle(t)
		awaitEviction(t, true, members.Pods()...)
		hung := members.In("follower")[0].Pod
		harness.Signal(t, hung, "java", "STOP")
		awaitEviction(t, false, members.In("leader")[0].Pod, members.In("follower")[1].Pod)
		harness.Signal(t, hung, "java", "CONT")
		e.Settle(t)
	})
	e.Step(t, "Switchover is refused", func(t *testing.T) {
		e.Operate(t, "switch", "type: Switchover").AwaitCondition(t, harness.Stalled, true, "no command that passes on leadership")
	})
	e.Step(t, "ReplaceMember of the leader", func(t *testing.T) {
		before := e.Namespace.Claims(t)
		leader := e.Settle(t).In("leader")[0].Pod.Name
		e.ReplaceMember(t, leader).AwaitEnd(t, harness.Ready)
		e.Settle(t)
		for i, claim := range e.Namespace.Claims(t) {
			expectEqual(t, "whether "+claim.Name+" is new", claim.UID != before[i].UID, claim.Name == harness.ClaimName(leader))
		}
	})
	e.Step(t, "bad input", func(t *testing.T) {
		for _, bad := range [][2]string{
			{"members: 10", "less than or equal to 9"}, {"version: 3.7.2", "from 3.8"}, {"config: {skipACL: yes}", "owned by Drover"},
			{"config: {tickTim: 1}", "tickTim"}, {"config: {snapCount: many}", "whole number"},
		} {
			e.ExpectRefusal(t, bad[0], bad[1])
			e.Edit(t, "config: null, version: "+zktest.Version)
		}
		e.Settle(t)
	})
}

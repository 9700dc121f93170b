//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/glustertest"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/s3test"
	"drover.dev/drover/test/harness/zktest"
)

// released is the commit of the last release.
const released = "4810eea"

// The agents are held back, so the edits must bring the new ones that they need.
func TestClustersFromTheReleaseCanBeClosed(t *testing.T) {
	harness.NeedLab(t, "loads the image of another release")
	harness.InstallRelease(t, released)
	pool := startBusyPool(t)
	e := zktest.Watched(t, harness.NewNamespace(t), "db")
	e.Create(t, "members: 3")
	e.AwaitReady(t)
	harness.Reinstall(t, "agentRollouts=0")

	e.Step(t, "ZooKeeper gets a login", func(t *testing.T) {
		e.AwaitAdvice(t, "give clients the login in Secret db-zookeeper")
		e.StartLedger(t)
		e.Edit(t, "auth: {disabled: false}")
		for _, member := range e.Settle(t) {
			expectAdmitted(t, "a client with no login", false, zktest.Address(member.Pod), nil)
		}
		e.Ledger.Stop()
	})
	pool.Step(t, "the pool gets TLS", func(t *testing.T) { expectTLSTurnsOn(t, pool) })
}

func TestUpgradeFromTheRelease(t *testing.T) {
	harness.NeedLab(t, "loads the image of another release")
	harness.InstallRelease(t, released)
	pool := startBusyPool(t)
	s3 := s3test.Start(t, t.TempDir())
	kinds := map[string]subjectKind{
		"sharded": redisClusterOf(redistest.Redis72), "unsharded": redisOf(redistest.Valkey91, "members: 2, sentinel: {}"),
		"zookeeper": zooKeeper, "search": searchOf(1),
	}
	subjects, saved, stores := map[string]*subject{}, map[string]harness.Writes{}, map[string]string{}
	for name, kind := range kinds {
		namespace := harness.NewNamespace(t)
		s3.Admit(t, namespace)
		if stores[name] = s3.Field(name); name == "search" { // The lab's image has no plugin for S3.
			glustertest.NewClaim(t, namespace, pool.Class(), "backups", "100Mi").AwaitBound(t)
			stores[name] = "claimName: backups"
		}
		s := kind.start(t, namespace, "backup: {"+stores[name]+"}")
		subjects[name], saved[name] = s, s.ledger.Acknowledged(t)
		s.BeginBackup(t, "old").AwaitEnd(t, harness.Ready)
	}
	volatile := redisOf(redistest.Redis72, "members: 1").start(t, harness.NewNamespace(t), "storage: {ephemeral: true}")
	volatilePod := volatile.Pods(t)[0]
	surface := func(c *harness.Cluster) string {
		return c.Namespace.Kubectl(t, "get", "services,statefulsets", "-o", `jsonpath={range .items[*]}{.metadata.name} {.spec.clusterIP} {.spec.template.spec.containers[0].resources};{end}`)
	}
	before := map[string]string{}
	for name, s := range subjects {
		before[name] = surface(s.Cluster)
	}

	harness.Reinstall(t)
	agent := harness.OperatorLeader(t).Spec.Containers[0].Image
	awaitNewAgents := func(c *harness.Cluster) {
		harness.AwaitWithin(t, 5*harness.Deadline, "new agents in "+c.Namespace.Name, func() error {
			for _, pod := range c.Pods(t) {
				if image := pod.Spec.InitContainers[0].Image; image != agent {
					return fmt.Errorf("%s has %s: %s", pod.Name, image, c.Status(t).Summary())
				}
			}
			return nil
		})
	}
	awaitNewAgents(pool.Cluster)
	pool.settle(t)
	pool.AwaitAdvice(t, "mounter-.* keeps its old agent")
	for name, s := range subjects {
		awaitNewAgents(s.Cluster)
		s.settle(t)
		ofShardMembers := regexp.MustCompile(`db-shard-\d-\d [^;]*;`) // These Services are new.
		expectEqual(t, "the addresses and resources", ofShardMembers.ReplaceAllString(surface(s.Cluster), ""), before[name])
		expectEqual(t, "what Argo CD could prune", prunable(t, s.Cluster), "")
		s.AwaitAdvice(t, "set networkPolicy.enabled")
	}
	ensemble := subjects["zookeeper"]
	ensemble.AwaitAdvice(t, "then set auth.disabled to false")
	expectAdmitted(t, "a client with no login", true, zktest.Address(ensemble.Pods(t)[0]), nil)
	volatile.AwaitAdvice(t, "a restart would lose data")
	volatile.settle(t)
	expectEqual(t, "the pod with no volume", volatile.Pods(t)[0].UID, volatilePod.UID)

	for name, s := range subjects {
		s.Step(t, "the old backup of "+name+" restores", func(t *testing.T) {
			s.ledger.Stop()
			harness.Must(t, s.TryDelete())
			awaitNone(t, s.Namespace, "pods")
			s.Namespace.Kubectl(t, "delete", "pvc", "-l", "drover.dev/cluster=db")
			awaitNone(t, s.Namespace, "configmaps")
			s.create(t, "restore: {backupName: old, "+stores[name]+"}")
			s.awaitReady(t)
			saved[name].ExpectIn(t, s.store(t))
			harness.Must(t, s.TryDelete())
		})
	}
}

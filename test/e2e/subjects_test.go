//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/searchtest"
	"drover.dev/drover/test/harness/zktest"
)

// subject is a database of any kind, for the scenarios that all of them must pass.
type subject struct {
	*harness.Cluster

	// grow is an edit that adds members and spreads the data.
	grow string

	create      func(t *testing.T, more string)
	awaitReady  func(t *testing.T)
	startLedger func(t *testing.T) *harness.Ledger
	store       func(t *testing.T) harness.Store
	// leader names the member that leads, or one of them.
	leader func(t *testing.T) string
	// lagging are the ledger's groups whose last writes a crash of the leader may take.
	lagging []string

	ledger *harness.Ledger
}

// subjectKind names a subject that need not exist yet.
type subjectKind func(t *testing.T, namespace *harness.Namespace) *subject

func (kind subjectKind) start(t *testing.T, namespace *harness.Namespace, more string) *subject {
	t.Helper()
	s := kind(t, namespace)
	s.create(t, more)
	s.ledger = s.startLedger(t)
	return s
}

func (s *subject) settle(t *testing.T) {
	t.Helper()
	s.awaitReady(t)
	s.ledger.Check(t)
}

// member returns the leader's pod, or a follower's.
func (s *subject) member(t *testing.T, leads bool) corev1.Pod {
	t.Helper()
	pods, leader := s.Pods(t), s.leader(t)
	return pods[slices.IndexFunc(pods, func(pod corev1.Pod) bool { return (pod.Name == leader) == leads })]
}

func redisClusterOf(engine redistest.Engine) subjectKind {
	return func(t *testing.T, namespace *harness.Namespace) *subject {
		c := redistest.Watched(t, namespace, "db")
		return &subject{
			Cluster: c.Cluster, grow: "shards: 2", store: c.Store, lagging: []string{"shard-0"},
			create: func(t *testing.T, more string) {
				c.Create(t, redistest.Spec{Engine: engine, Shards: 1, Members: 2, More: more})
			},
			awaitReady:  func(t *testing.T) { c.AwaitReady(t) },
			startLedger: func(t *testing.T) *harness.Ledger { c.StartLedger(t); return c.Ledger },
			leader:      func(t *testing.T) string { return c.Primary(t, 0).Pod.Name },
		}
	}
}

func redisOf(engine redistest.Engine, fields string) subjectKind {
	return func(t *testing.T, namespace *harness.Namespace) *subject {
		r := redistest.WatchedRedis(t, namespace, "db")
		return &subject{
			Cluster: r.Cluster, grow: "members: 3", store: r.Store, lagging: []string{redistest.ByService},
			create:      func(t *testing.T, more string) { r.Create(t, engine, fields+", "+more) },
			awaitReady:  func(t *testing.T) { r.AwaitReady(t) },
			startLedger: func(t *testing.T) *harness.Ledger { r.AwaitReady(t); return r.StartLedger(t, redistest.ByService) },
			leader:      func(t *testing.T) string { return r.Primary(t).Pod.Name },
		}
	}
}

var zooKeeper subjectKind = func(t *testing.T, namespace *harness.Namespace) *subject {
	e := zktest.Watched(t, namespace, "db")
	return &subject{
		Cluster: e.Cluster, grow: "members: 5",
		create:      func(t *testing.T, more string) { e.Create(t, "members: 3, "+more) },
		awaitReady:  func(t *testing.T) { e.AwaitReady(t) },
		startLedger: func(t *testing.T) *harness.Ledger { e.StartLedger(t); return e.Ledger },
		store:       func(*testing.T) harness.Store { return e.Store() },
		leader:      func(t *testing.T) string { return e.Status(t).Leader },
	}
}

func searchOf(members int) subjectKind {
	return func(t *testing.T, namespace *harness.Namespace) *subject {
		c := searchtest.Watched(t, namespace, "db")
		nodes := func(members int) string { return fmt.Sprintf("nodeSets: [{name: all, members: %d}]", members) }
		return &subject{
			Cluster: c.Cluster, grow: nodes(members + 1), store: c.Store,
			create: func(t *testing.T, more string) {
				harness.Must(t, c.TryCreate(searchtest.Bare.Fields(t, nodes(members)+", "+more)))
			},
			awaitReady:  func(t *testing.T) { c.AwaitReady(t) },
			startLedger: func(t *testing.T) *harness.Ledger { c.StartLedger(t); return c.Ledger },
			leader:      func(t *testing.T) string { return c.Status(t).Master },
		}
	}
}

// forEachKind runs a scenario on every kind of database.
func forEachKind(t *testing.T, scenario func(*testing.T, subjectKind)) {
	t.Run("RedisCluster", func(t *testing.T) { scenario(t, redisClusterOf(redistest.Redis72)) })
	t.Run("Redis", func(t *testing.T) { scenario(t, redisOf(redistest.Valkey91, "members: 2, sentinel: {}")) })
	t.Run("ZooKeeper", func(t *testing.T) { scenario(t, zooKeeper) })
	t.Run("SearchCluster", func(t *testing.T) { scenario(t, searchOf(1)) })
}

//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/zktest"
)

// applicationNode is never drained.
const applicationNode = 0

// typesOfKeys reads keys of any type.
func typesOfKeys(client redis.UniversalClient) func(context.Context, []string) ([]string, error) {
	return func(ctx context.Context, keys []string) (types []string, err error) {
		replies, err := client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			for _, key := range keys {
				pipe.Type(ctx, key)
			}
			return nil
		})
		for _, reply := range replies {
			types = append(types, strings.TrimSuffix(reply.(*redis.StatusCmd).Val(), "none"))
		}
		return types, err
	}
}

// plannedWork is what applications must get through unharmed.
type plannedWork struct {
	namespace    *harness.Namespace
	clusters     []*harness.Cluster
	applications *harness.Applications
	settle       func(t *testing.T)
}

func (w *plannedWork) step(t *testing.T, name string, work func(t *testing.T)) {
	w.namespace.Step(t, name, func(t *testing.T) {
		work(t)
		w.settle(t)
		w.applications.Check(t)
	})
}

func (w *plannedWork) roll(t *testing.T) {
	var restarts []harness.Operation
	for _, c := range w.clusters {
		restarts = append(restarts, c.Operate(t, c.Name+"-"+strings.ToLower(rand.Text()), "type: Restart"))
	}
	for _, restart := range restarts {
		restart.AwaitEnd(t, harness.Ready)
	}
}

func (w *plannedWork) drain(t *testing.T) {
	for _, node := range []int{applicationNode + 1, applicationNode + 2} {
		harness.Drain(t, nodeName(t, node))()
		w.settle(t)
	}
}

func (w *plannedWork) changePassword(t *testing.T) {
	password := rand.Text()
	w.namespace.SetPassword(t, "mine", password)
	for _, c := range w.clusters {
		awaitOutput(t, "the binding's password", password, func() string { return c.LiveBinding()()["password"] })
	}
}

func TestRedisApplicationsNeverNotice(t *testing.T) {
	t.Run("at rest", func(t *testing.T) { takeRedisApplicationsThrough(t, func(*testing.T) {}) })
	t.Run("with the CPUs saturated", func(t *testing.T) { takeRedisApplicationsThrough(t, harness.SaturateCPUs) })
}

func takeRedisApplicationsThrough(t *testing.T, burden func(*testing.T)) {
	const auth = "auth: {secretName: mine, overlap: 1h}"
	namespace := harness.NewNamespace(t)
	namespace.SetPassword(t, "mine", "first")
	c := redistest.Named(namespace, "cluster")
	plain, watched := redistest.UnwatchedRedis(t, namespace, "plain"), redistest.UnwatchedRedis(t, namespace, "watched")
	c.Create(t, redistest.Spec{Shards: 3, Members: 2, More: auth})
	plain.Create(t, redistest.Redis72, "members: 2, "+auth)
	watched.Create(t, redistest.Redis72, "members: 2, sentinel: {}, "+auth)
	redistest.Redis88.Image(t)
	w := &plannedWork{namespace: namespace, clusters: []*harness.Cluster{c.Cluster, plain.Cluster, watched.Cluster}, settle: func(t *testing.T) {
		c.AwaitReady(t)
		plain.AwaitReady(t)
		watched.AwaitReady(t)
	}}
	w.settle(t)
	w.applications = harness.StartApplications(t, nodeName(t, applicationNode), map[string]harness.Bound{
		"cluster":  {Cluster: c.Cluster, Read: typesOfKeys(c.Client(t))},
		"redis":    {Cluster: plain.Cluster, Read: typesOfKeys(plain.Client(t, redistest.ByService))},
		"sentinel": {Cluster: watched.Cluster, Read: typesOfKeys(watched.Client(t, redistest.ByService))},
	}, []string{"go", "python", "node", "java"}, strings.Fields(`
		cluster/go-redis cluster/redis-py cluster/redis-py-pubsub cluster/ioredis cluster/lettuce cluster/jedis
		redis/go-redis redis/redis-py redis/bullmq redis/bullmq-worker redis/lettuce redis/jedis sentinel/go-redis sentinel/redis-py`)...)
	burden(t)

	w.step(t, "a roll", w.roll)
	w.step(t, "an upgrade", func(t *testing.T) {
		for _, cluster := range w.clusters {
			cluster.Edit(t, "version: "+redistest.Redis88.Version)
		}
	})
	w.step(t, "a shard is added", func(t *testing.T) { c.Edit(t, "shards: 4") })
	w.step(t, "and removed", func(t *testing.T) { c.Edit(t, "shards: 3") })
	w.step(t, "drains", w.drain)
	w.step(t, "a new password", w.changePassword)
	namespace.Step(t, "every primary crashes", func(t *testing.T) {
		for _, pod := range append(c.Survey(t).Primaries().Pods(), plain.Primary(t).Pod, watched.Primary(t).Pod) {
			harness.Kill(t, pod)
			harness.DeletePods(t, pod)
		}
		w.settle(t)
		w.applications.CheckAfterCrash(t)
	})
}

func TestZooKeeperApplicationsNeverNotice(t *testing.T) {
	namespace := harness.NewNamespace(t)
	namespace.SetPassword(t, "mine", "first")
	e := zktest.Watched(t, namespace, "db")
	zktest.Image(t)
	zktest.ImageOf(t, zktest.Earlier)
	harness.Must(t, e.TryCreate("version: "+zktest.Earlier+", members: 3, auth: {secretName: mine, overlap: 1h}"))
	w := &plannedWork{namespace: namespace, clusters: []*harness.Cluster{e.Cluster}, settle: func(t *testing.T) { e.AwaitReady(t) }}
	w.settle(t)
	read := func(ctx context.Context, keys []string) ([]string, error) {
		paths := make([]string, len(keys))
		for i, key := range keys {
			paths[i] = "/" + key
		}
		return e.Store().Read(ctx, paths)
	}
	w.applications = harness.StartApplications(t, nodeName(t, applicationNode), map[string]harness.Bound{"zookeeper": {Cluster: e.Cluster, Read: read}},
		[]string{"python", "java"}, "zookeeper/kazoo", "zookeeper/curator")

	w.step(t, "a roll", w.roll)
	w.step(t, "an upgrade", func(t *testing.T) { e.Edit(t, "version: "+zktest.Version) })
	w.step(t, "members are added", func(t *testing.T) { e.Edit(t, "members: 5") })
	w.step(t, "and removed", func(t *testing.T) { e.Edit(t, "members: 3") })
	w.step(t, "drains", w.drain)
	w.step(t, "a new password", w.changePassword)
	w.step(t, "the leader crashes", func(t *testing.T) { harness.Kill(t, e.Pod(t, e.Status(t).Leader)) })
	w.step(t, "a roll with the CPUs saturated", func(t *testing.T) {
		harness.SaturateCPUs(t)
		w.roll(t)
	})
}

//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/searchtest"
	"drover.dev/drover/test/harness/zktest"
)

const redisLog = "appendonlydir/*.incr.aof"

// A server that has failed to write to a log which came from a rewrite or a full sync leaves a hole in it.
func TestFullDiskLeavesNoHole(t *testing.T) {
	harness.NeedLab(t, "fills volumes")
	for engine, members := range map[redistest.Engine]int{redistest.Redis88: 2, redistest.Valkey91: 2, redistest.Redis72: 1} {
		t.Run(engine.String(), func(t *testing.T) {
			t.Parallel()
			r := redistest.WatchedRedis(t, harness.NewNamespace(t), "db")
			r.Create(t, engine, fmt.Sprintf("members: %d, storage: {className: bounded, size: 16Mi}", members))
			r.AwaitReady(t)
			r.Operate(t, "restart", "type: Restart").AwaitEnd(t, harness.Ready)
			r.AwaitReady(t)
			client, written := r.Client(t, redistest.ByService), harness.Writes{}
			harness.Must(t, redistest.Administer(t, r.Cluster, r.Primary(t).Pod).BgRewriteAOF(t.Context()).Err())
			harness.Await(t, "the rewrite", func() error { return harness.Says(client.Info(t.Context()).Val(), "aof_rewrite_in_progress:0") })
			for n := range 1000 {
				key, value := fmt.Sprint("key-", n), strings.Repeat(fmt.Sprintf("%05d", n), 10_000)
				if client.Set(t.Context(), key, value, 0).Err() != nil {
					break
				}
				written[key] = value
			}
			r.AwaitTrouble(t, "raise storage.size")
			r.Edit(t, "storage: {size: 96Mi}")
			r.AwaitReady(t)
			restartAll(t, r.Cluster)
			r.AwaitReady(t)
			written.ExpectIn(t, r.Store(t))
		})
	}
}

func TestCoreDamagedLog(t *testing.T) {
	harness.NeedLab(t, "damages volumes")
	t.Parallel()
	c, bulk := redistest.Watched(t, harness.NewNamespace(t), "db"), redistest.Bulk{Keys: 1000, ValueBytes: 100}
	c.Create(t, redistest.Spec{Shards: 1, Members: 2})
	// fill leaves all keys in the logs of both members, for long enough that the agents have seen them.
	fill := func(t *testing.T) {
		c.AwaitReady(t)
		c.AwaitNoRewrite(t)
		bulk.Write(t, c.Client(t))
		harness.Hold(t, 3*time.Second, "it is Ready", func() error { return c.Expect(harness.Ready, true) })
	}
	for _, name := range []string{"cut short", "garbled"} {
		c.Step(t, "the primary's is "+name, func(t *testing.T) {
			fill(t)
			primary := c.Primary(t, 0).Pod
			harness.WhileDown(t, func() { harness.DamageNamed(name).Do(t, primary, redisLog) }, c.Pods(t)...)
			c.AwaitReady(t)
			bulk.Check(t, c.Client(t))
			harness.Must(t, harness.Says(fmt.Sprint(c.Status(t).Members), "files in /data/drover/aside"))
		})
	}
	c.Step(t, "every copy is garbled", func(t *testing.T) {
		harness.Must(t, c.Connect(t, c.Primary(t, 0).Pod).FlushAll(t.Context()).Err())
		fill(t)
		pods := c.Pods(t)
		harness.WhileDown(t, func() {
			for _, pod := range pods {
				harness.DamageNamed("garbled").Do(t, pod, redisLog)
			}
		}, pods...)
		c.AwaitCondition(t, harness.Stalled, true, "every copy of shard-0 is damaged", "salvages all of it but", "AcceptDataLoss")
		c.AcceptLoss(t)
		c.AwaitReady(t)
		if keys := c.Connect(t, c.Primary(t, 0).Pod).DBSize(t.Context()).Val(); keys < 995 {
			t.Fatalf("300 bytes were garbled, and %d of 1,000 keys are left", keys)
		}
		for _, pod := range pods {
			if len(harness.FilesOn(t, pod, "drover/aside/*/"+redisLog)) == 0 {
				t.Fatalf("%s has not kept its damaged log", pod.Name)
			}
		}
	})
}

func TestLogStaysUntilASnapshotExists(t *testing.T) {
	harness.NeedLab(t, "kills a server")
	t.Parallel()
	c, bulk := redistest.Watched(t, harness.NewNamespace(t), "db"), redistest.Bulk{Keys: 2000, ValueBytes: 100}
	c.Create(t, redistest.Spec{Shards: 1, Members: 1, More: "config: {rdb-key-save-delay: 5000}"}) // A snapshot takes 10 s.
	c.AwaitReady(t)
	bulk.Write(t, c.Client(t))
	pod := c.Pods(t)[0]
	c.Edit(t, `config: {appendonly: "no"}`)
	harness.Await(t, "the server to stop appending", func() error { return harness.Says(c.Survey(t)[0].Info["aof_enabled"], "0") })
	harness.Hold(t, time.Second, "no snapshot is whole yet", func() error { return harness.Says(fmt.Sprint(harness.FilesOn(t, pod, "dump.rdb")), `^\[\]$`) })
	harness.Kill(t, pod)
	c.AwaitCondition(t, harness.Ready, false)
	c.AwaitReady(t)
	bulk.Check(t, c.Client(t))
	expectEqual(t, "the files in use", fmt.Sprint(harness.FilesOn(t, pod, "dump.rdb", "appendonlydir")), "[dump.rdb]")
}

func TestAStraySnapshotIsNotIgnoredInSilence(t *testing.T) {
	harness.NeedLab(t, "writes to a volume")
	t.Parallel()
	r := redistest.WatchedRedis(t, harness.NewNamespace(t), "db")
	r.Create(t, redistest.Redis72, "members: 1")
	r.AwaitReady(t)
	pod := r.Pods(t)[0]
	client := redistest.Administer(t, r.Cluster, pod)
	for _, command := range [][]any{{"SET", "key", "value"}, {"SAVE"}, {"DEL", "key"}} {
		harness.Must(t, client.Do(t.Context(), command...).Err())
	}
	harness.DeletePods(t, pod)
	harness.Await(t, "status to tell", func() error {
		return harness.Says(fmt.Sprint(r.Status(t).Members), "dump.rdb holds keys and was not loaded")
	})
}

func TestAKeyThatCannotMoveStopsTheReshard(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 1, Members: 2, More: "resources: {limits: {memory: 160Mi}}"})
	client, list := c.Client(t), redistest.KeyInSlot(redistest.Slots-1, "list")
	for range 550 {
		harness.Must(t, client.RPush(t.Context(), list, noise(100_000)).Err())
	}
	before := c.Settle(t)
	c.Edit(t, "shards: 2")
	c.AwaitTrouble(t, regexp.QuoteMeta(list), "takes a memory limit of")
	expectServing(t, c)
	expectNoRestart(t, before, c.Survey(t).Shard("shard-0"))
	c.Edit(t, "resources: {limits: {memory: 512Mi}}")
	c.Settle(t)
	expectEqual(t, "the length of the list", c.Client(t).LLen(t.Context(), list).Val(), 550)
}

func noise(bytes int) string {
	text := make([]byte, bytes)
	_, _ = rand.Read(text) // It never fails.
	return string(text)
}

func TestZooKeeperClosesALargeSession(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t, "members: 3")
	session := e.Session(t, e.Servers(t)...)
	for n := range 1200 {
		_, err := session.Create(fmt.Sprintf("/%02000d", n), nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
		harness.Must(t, err)
	}
	leader := e.Status(t).Leader
	session.Close()
	harness.Hold(t, quietPeriod, "it stays Ready", func() error { return e.Expect(harness.Ready, true) })
	expectEqual(t, "the leader", e.Status(t).Leader, leader)
	restartAll(t, e.Cluster)
	e.Settle(t)
}

func TestZooKeeperWithEveryCopyDamaged(t *testing.T) {
	harness.NeedLab(t, "damages volumes")
	t.Parallel()
	e := zktest.Start(t, "members: 3")
	for _, files := range []string{"log", "snapshot"} {
		e.Step(t, files, func(t *testing.T) {
			session, parent := e.Session(t, e.Servers(t)...), "/"+files
			e.Ledger.Stop()
			for n := range 300 {
				_, err := session.Create(fmt.Sprint(parent, n), make([]byte, 100), 0, zk.WorldACL(zk.PermAll))
				harness.Must(t, err)
			}
			pods := e.Pods(t)
			harness.WhileDown(t, func() {
				for _, pod := range pods {
					harness.DamageNamed("garbled").Do(t, pod, "version-2/"+files+".*")
				}
			}, pods...)
			e.AwaitCondition(t, harness.Stalled, true, "damaged files", "AcceptDataLoss")
			e.AcceptLoss(t)
			e.AwaitReady(t)
			names, _, err := e.Session(t, e.Servers(t)...).Children("/")
			harness.Must(t, err)
			if left := strings.Count(strings.Join(names, " "), files); left < 295 {
				t.Fatalf("%d of 300 znodes are left", left)
			}
			for _, pod := range pods {
				if len(harness.FilesOn(t, pod, "drover/aside/*/version-2/"+files+".*")) == 0 {
					t.Fatalf("%s has not kept its damaged files", pod.Name)
				}
			}
		})
	}
}

func TestSearchWithItsOnlyCopyDamaged(t *testing.T) {
	harness.NeedLab(t, "damages volumes")
	c := searchtest.Bare.Start(t, "nodeSets: [{name: all, members: 1}]")
	flushed := c.Ledger.Acknowledged(t)
	c.Call(t, "POST /_flush", "")
	harness.Hold(t, quietPeriod, "it takes writes", c.Ledger.Failure)
	c.Ledger.Stop()
	pod := c.Pods(t)[0]
	harness.WhileDown(t, func() { harness.DamageNamed("cut short").Do(t, pod, "data/nodes/0/indices/*/*/translog/*.tlog") }, pod)
	harness.AwaitWithin(t, searchtest.Deadline, "all three shards to count as lost", func() error {
		return c.Expect(harness.Stalled, true, "no volume has a current copy.* and 2 more", "AcceptDataLoss")
	})
	c.AcceptLoss(t)
	c.AwaitReady(t)
	flushed.ExpectIn(t, c.Store(t))
	if len(harness.FilesOn(t, pod, "drover/aside/*/*/translog/*.tlog")) == 0 {
		t.Fatal("the damaged files were not kept")
	}
}

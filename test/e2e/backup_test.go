//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/redis/go-redis/v9"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/glustertest"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/s3test"
	"drover.dev/drover/test/harness/searchtest"
	"drover.dev/drover/test/harness/zktest"
)

// withBucket returns a server, and a namespace that has its keys.
func withBucket(t *testing.T) (*s3test.Server, *harness.Namespace) {
	t.Helper()
	s3, namespace := s3test.Start(t, t.TempDir()), harness.NewNamespace(t)
	s3.Admit(t, namespace)
	return s3, namespace
}

// everyType has a command that makes a key, and one that reads it.
var everyType = [][2]string{
	{"SET string text", "GET string"}, {"RPUSH list a b c", "LRANGE list 0 -1"}, {"HSET hash field value", "HGETALL hash"},
	{"SADD set 1 2 3", "SMEMBERS set"}, {"ZADD zset 1.5 a 2 b", "ZRANGE zset 0 -1 WITHSCORES"}, {"PFADD counter a b", "PFCOUNT counter"},
	{"XADD stream 1-1 field value", "XRANGE stream - +"}, {"XGROUP CREATE stream readers 0", "XINFO GROUPS stream"},
	// In seconds, since MIGRATE sends the time that is left, and so adds the milliseconds that it takes.
	{"SET expiring text EXAT 4000000000", "EXPIRETIME expiring"}, {"EXPIREAT hash 4000000007", "EXPIRETIME hash"}, {"PERSIST list", "EXPIRETIME list"},
}

// runColumn runs one of the two commands for every type, and returns the answers.
func runColumn(t *testing.T, client redis.UniversalClient, column int) string {
	t.Helper()
	var answers strings.Builder
	for _, commands := range everyType {
		var args []any
		for word := range strings.FieldsSeq(commands[column]) {
			args = append(args, word)
		}
		answer, err := client.Do(t.Context(), args...).Result()
		harness.Must(t, err)
		fmt.Fprintln(&answers, commands[column], answer)
	}
	return answers.String()
}

func TestCoreBackupRedisCluster(t *testing.T) {
	t.Parallel()
	backUpAndReshape(t, redistest.Redis72, 2)
}

func TestBackupIntoMoreShards(t *testing.T) {
	for _, engine := range []redistest.Engine{redistest.Redis72, redistest.Redis88, redistest.Valkey91} {
		t.Run(engine.String(), func(t *testing.T) { backUpAndReshape(t, engine, 5) })
	}
}

func backUpAndReshape(t *testing.T, engine redistest.Engine, shards int) {
	s3, namespace := withBucket(t)
	c, bulk := redistest.Watched(t, namespace, "db"), redistest.Bulk{Keys: 30_000, ValueBytes: 100}
	c.Create(t, redistest.Spec{Engine: engine, Shards: 3, Members: 2, More: "backup: {" + s3.Field("db") + "}"})
	c.StartLedger(t)
	bulk.Write(t, c.Client(t))
	runColumn(t, c.Client(t), 0)
	types, written := runColumn(t, c.Client(t), 1), c.Ledger.Acknowledged(t)

	answer := namespace.Plugin(t, "", "backup", "create", c.Argument(), "--name", "first")
	harness.Must(t, harness.Says(answer.Out, "the backup is whole"))
	for _, member := range c.Survey(t) {
		syncs := c.Connect(t, member.Pod).InfoMap(t.Context(), "commandstats").Item("Commandstats", "cmdstat_sync")
		if isPrimary := member.Pod.Name == c.Primary(t, shardOf(member.Pod.Name)).Pod.Name; isPrimary != (syncs == "") {
			t.Fatalf("each replica is to give one snapshot, and no primary; %s has %q", member.Pod.Name, syncs)
		}
	}
	harness.Await(t, "status to show the backup", func() error {
		return harness.Says(namespace.Plugin(t, "", "status", c.Argument()).Out, "last good backup: first")
	})
	harness.Must(t, harness.Says(namespace.Plugin(t, "", "backup", "verify", "first").Out, "is whole"))
	c.Settle(t)
	harness.Must(t, c.Ledger.Failure())

	restored := redistest.Watched(t, namespace, "copy")
	restored.Create(t, redistest.Spec{Engine: engine, Shards: shards, Members: 2, More: "restore: {backupName: first}"})
	restored.AwaitCondition(t, harness.Available, true)
	written.ExpectIn(t, restored.Store(t))
	restored.AwaitReady(t)
	written.ExpectIn(t, restored.Store(t))
	bulk.Check(t, restored.Client(t))
	expectEqual(t, "types and expiries", runColumn(t, restored.Client(t), 1), types)
	expectEqual(t, "status.restore", restored.Status(t).Restore, "restored from backup first")
}

func shardOf(pod string) (shard int) {
	_, _ = fmt.Sscanf(pod, "db-shard-%d", &shard)
	return shard
}

func TestBackupRedis(t *testing.T) {
	t.Parallel()
	s3, namespace := withBucket(t)
	r := redistest.WatchedRedis(t, namespace, "db")
	r.Create(t, redistest.Valkey91, "members: 2, sentinel: {}, config: {repl-diskless-sync: 'no'}, backup: {compression: zstd, "+s3.Field("db")+"}")
	r.StartLedgers(t)
	runColumn(t, r.Client(t, redistest.ByService), 0)
	types, written := runColumn(t, r.Client(t, redistest.ByService), 1), r.Ledgers[0].Acknowledged(t)
	r.BeginBackup(t, "first").AwaitEnd(t, harness.Ready)

	harness.Must(t, harness.Says(fmt.Sprint(s3.Keys(t, "db/data/")), `\.rdb\.zst`))

	r.Step(t, "the plugin restores into a new one", func(t *testing.T) {
		restored := redistest.WatchedRedis(t, namespace, "copy")
		namespace.Plugin(t, "", "restore", "copy", "--from", "first")
		restored.AwaitReady(t)
		written.ExpectIn(t, restored.Store(t))
		expectEqual(t, "types and expiries", runColumn(t, restored.Client(t, redistest.BySentinel), 1), types)
	})
	r.Step(t, "a restore changes nothing where there is data", func(t *testing.T) {
		harness.Must(t, r.Client(t, redistest.ByService).Set(t.Context(), "string", "later", 0).Err())
		answer, pods := namespace.TryPlugin(t, "", "restore", "db", "--from", "first"), r.Pods(t)
		expectEqual(t, "the plugin's exit code", answer.Code, 1)
		harness.Must(t, harness.Says(answer.Log, "nothing was changed"))
		r.Edit(t, "restore: {backupName: first, claimName: elsewhere}")
		harness.Await(t, "status to say so", func() error { return harness.Says(r.Status(t).Restore, "ignored") })
		harness.Hold(t, 5*time.Second, "it stays Ready", func() error { return r.Expect(harness.Ready, true) })
		r.Settle(t)
		expectEqual(t, "a later write", r.Client(t, redistest.ByService).Get(t.Context(), "string").Val(), "later")
		for i, pod := range r.Pods(t) {
			expectEqual(t, "the UID of "+pod.Name, pod.UID, pods[i].UID)
		}
	})
}

func TestBackupZooKeeper(t *testing.T) {
	t.Parallel()
	s3, namespace := withBucket(t)
	e := zktest.Watched(t, namespace, "db")
	// Snapshots and new logs come every few seconds, so the backup is taken among them.
	e.Create(t, "members: 3, config: {snapCount: 100}, backup: {"+s3.Field("db")+"}")
	e.StartLedger(t)
	private := zk.DigestACL(zk.PermAll, "owner", "word")
	_, err := e.Session(t, e.Servers(t)...).Create("/private", []byte("text"), 0, private)
	harness.Must(t, err)
	harness.Hold(t, 8*time.Second, "it takes writes", e.Ledger.Failure)
	written := e.Ledger.Acknowledged(t)
	e.BeginBackup(t, "first").AwaitEnd(t, harness.Ready)
	harness.Must(t, harness.Says(strings.Join(s3.Keys(t, "db/data"), " "), `snapshot\.[0-9a-f]{9}`, `log\.`))
	e.Settle(t)
	e.Ledger.Stop()
	harness.Must(t, e.TryDelete())

	for name, size := range map[string]string{"one": "members: 1", "five": "members: 5"} {
		e.Step(t, size, func(t *testing.T) {
			restored := zktest.Watched(t, namespace, name)
			restored.Create(t, size+", restore: {backupName: first}")
			restored.AwaitReady(t)
			written.ExpectIn(t, restored.Store())
			_, _, err := restored.Session(t, restored.Servers(t)...).Get("/private")
			expectEqual(t, "reading a node that has an ACL", err, zk.ErrNoAuth)
			restored.StartLedger(t)
			harness.DeletePods(t, restored.Pods(t)[0])
			restored.Settle(t)
			harness.Must(t, restored.TryDelete())
		})
	}
}

func TestBackupSearch(t *testing.T) { searchtest.OnEach(t, backUpSearch) }

func backUpSearch(t *testing.T, e searchtest.Engine) {
	pool := glustertest.Start(t, "members: 3")
	s3, namespace := withBucket(t)
	glustertest.NewClaim(t, namespace, pool.Class(), "backups", "500Mi").AwaitBound(t)
	c := searchtest.Watched(t, namespace, "db")
	harness.Must(t, c.TryCreate(e.Fields(t, "nodeSets: [{name: all, members: 2}], backup: {claimName: backups}")))
	c.StartLedger(t)
	c.Call(t, "PUT /_index_template/logs", `{"index_patterns": ["logs-*"], "data_stream": {}}`)
	c.Call(t, "POST /logs-app/_doc", `{"@timestamp": "2026-01-01T00:00:00Z"}`)
	c.Call(t, "PUT /closed/_doc/only", `{"kept": true}`)
	c.Call(t, "POST /closed/_close", "")
	c.BeginBackup(t, "old").AwaitEnd(t, harness.Ready)
	namespace.Plugin(t, "old\n", "backup", "delete", "old", "--of", c.Argument())
	written := c.Ledger.Acknowledged(t)
	c.BeginBackup(t, "first").AwaitEnd(t, harness.Ready)
	expectEqual(t, "the backups that are kept", strings.Join(c.Backups(t), " "), "first")
	expectEqual(t, "the repositories left", c.Call(t, "GET /_snapshot", ""), "{}")
	harness.Must(t, harness.Says(namespace.Plugin(t, "", "backup", "verify", "first").Out, "is whole"))
	c.Settle(t)

	c.Step(t, "S3 takes the plugin", func(t *testing.T) {
		restart := harness.StopOperator(t)
		c.Edit(t, "backup: {claimName: null, "+s3.Field("db")+"}")
		request := c.BeginBackup(t, "second")
		restart()
		harness.AwaitWithin(t, searchtest.Deadline, "the cause", func() error { return request.Expect(harness.Stalled, true, "lacks the plugin repository-s3") })
	})
	c.Ledger.Stop()
	harness.Must(t, c.TryDelete())

	c.Step(t, "a restore outlives the node that runs it", func(t *testing.T) {
		restored := searchtest.Watched(t, namespace, "copy")
		// The engine's own limit keeps the restore going until the node is killed.
		slow := "config: {indices.recovery.max_bytes_per_sec: 2kb}"
		harness.Must(t, restored.TryCreate(e.Fields(t, "nodeSets: [{name: all, members: 1}], restore: {backupName: first}, "+slow)))
		harness.AwaitWithin(t, searchtest.Deadline, "the restore to be under way", func() error {
			if err := restored.Expect(harness.Ready, false, "loads backup first"); err != nil {
				return err
			}
			recoveries, err := restored.Client(t).Do(t.Context(), time.Second, restored.Pods(t)[0].Status.PodIP, "GET /_cat/recovery?active_only", "")
			return cmp.Or(err, harness.Says(string(recoveries), "snapshot"))
		})
		client := restored.Client(t)
		if _, err := client.Do(t.Context(), 2*time.Second, client.Service(), "GET /", ""); err == nil {
			t.Fatal("a client reaches a cluster that is half restored")
		}
		harness.Must(t, restored.Expect(harness.Available, false, "restoring"))
		harness.Kill(t, restored.Pods(t)[0])
		harness.AwaitWithin(t, searchtest.Deadline, "Available", func() error { return restored.Expect(harness.Available, true) })
		written.ExpectIn(t, restored.Store(t))
		harness.Must(t, harness.Says(restored.Call(t, "GET /logs-app/_count", ""), `"count":1,`))
		restored.Call(t, "POST /closed/_open", "")
		restored.Call(t, "GET /closed/_doc/only", "")
		harness.Must(t, harness.Says(restored.Call(t, "GET /_index_template/logs", ""), `logs-\*`))
	})
}

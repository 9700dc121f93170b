//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/redis/go-redis/v9"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/glustertest"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/s3test"
	"drover.dev/drover/test/harness/zktest"
)

func continuous(s3 *s3test.Server, more string) string {
	return "backup: {continuous: true, " + more + s3.Field("db") + "}"
}

func stamp(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }

// rewind restores in place, with the operator killed once the old volumes are going.
func rewind(t *testing.T, c *harness.Cluster, point string) {
	t.Helper()
	token := c.Namespace.Kubectl(t, "get", c.Argument(), "-o", "jsonpath={.status.restoreToken}")
	fields := fmt.Sprintf("type: Restore, %s, confirm: %s", point, token)
	operation := c.Operate(t, "back", fields)
	operation.AwaitCondition(t, harness.Ready, false, "restor.* under way|restoring from")
	harness.KillOperator(t)
	operation.AwaitEnd(t, harness.Ready)
	c.Operate(t, "again", fields).AwaitCondition(t, harness.Stalled, true, "not the restoreToken")
}

func TestFlushAllIsUndone(t *testing.T) {
	for _, engine := range []redistest.Engine{redistest.Redis72, redistest.Valkey91} {
		t.Run(engine.String(), func(t *testing.T) {
			s3, namespace := withBucket(t)
			c := redistest.Watched(t, namespace, "db")
			c.Create(t, redistest.Spec{Engine: engine, Shards: 2, Members: 2, More: continuous(s3, "")})
			c.StartLedger(t)
			runColumn(t, c.Client(t), 0)
			// A move that begins and ends within one second rightly leaves no gap.
			bulk := redistest.Bulk{Keys: 400_000, ValueBytes: 10}
			bulk.Write(t, c.Client(t))
			c.BeginBackup(t, "last-night").AwaitEnd(t, harness.Ready)
			c.AwaitOpenWindow(t)

			c.Edit(t, "shards: 3")
			c.Settle(t)
			harness.Await(t, "the reshard to show as a gap", func() error {
				if windows := c.AwaitOpenWindow(t); len(windows) < 2 {
					return fmt.Errorf("the windows are %v", windows)
				}
				return nil
			})
			gap := c.Windows(t)[0].To.Add(time.Second)
			harness.DeletePods(t, c.Primary(t, 1).Pod)
			c.Settle(t)
			types, password := runColumn(t, c.Client(t), 1), c.Password(t)

			moment := c.Ledger.StopJustAfterASecondBegins(t)
			for _, primary := range c.Survey(t).Primaries() {
				harness.Must(t, redistest.Administer(t, c.Cluster, primary.Pod).FlushAll(t.Context()).Err())
			}
			t.Logf("FLUSHALL came %s after %s; the windows are %v", time.Since(moment), stamp(moment), c.Windows(t))

			refusal := namespace.TryPlugin(t, "", "restore", "db", "--in-place", "--time", stamp(gap), "--yes")
			harness.Must(t, harness.Says(refusal.Out+refusal.Log, `have\s+a\s+gap\s+between`))
			rewind(t, c.Cluster, fmt.Sprintf("time: %q", stamp(moment)))
			c.AwaitReady(t)
			c.Ledger.ExpectCutAt(t, c.Store(t), moment)
			bulk.Check(t, c.Client(t))
			expectEqual(t, "the keys of every type", runColumn(t, c.Client(t), 1), types)
			expectEqual(t, "the password", c.Password(t), password)
			expectEqual(t, "the number of backups", len(c.Backups(t)), 2)
			c.AwaitOpenWindow(t)
		})
	}
}

func deleteTree(t *testing.T, session *zk.Conn, root string) {
	t.Helper()
	children, _, err := session.Children(root)
	harness.Must(t, err)
	for _, child := range children {
		if at := path.Join(root, child); at != "/zookeeper" {
			deleteTree(t, session, at)
			harness.Must(t, session.Delete(at, -1))
		}
	}
}

func TestARecursiveDeleteIsUndone(t *testing.T) {
	s3, namespace := withBucket(t)
	e := zktest.Watched(t, namespace, "db")
	e.Create(t, "members: 3, config: {snapCount: 200}, "+continuous(s3, "compression: zstd, "))
	e.StartLedger(t)
	e.AwaitOpenWindow(t)
	harness.DeletePods(t, e.Pod(t, e.Status(t).Leader))
	e.Settle(t)

	moment := e.Ledger.StopJustAfterASecondBegins(t)
	deleteTree(t, e.Session(t, e.Servers(t)...), "/")
	t.Logf("the windows are %v", e.Windows(t))
	rewind(t, e.Cluster, fmt.Sprintf("time: %q", stamp(moment)))
	e.AwaitReady(t)
	e.Ledger.ExpectCutAt(t, e.Store(), moment)
}

// The members are frozen first, so that none can send a last word as it stops.
func TestOnlyTheLogsAreLeft(t *testing.T) {
	for name, kind := range map[string]subjectKind{
		"RedisCluster": redisClusterOf(redistest.Redis88), "Redis": redisOf(redistest.Redis72, "members: 1"), "ZooKeeper": zooKeeper,
	} {
		t.Run(name, func(t *testing.T) {
			s3, namespace := withBucket(t)
			s := kind.start(t, namespace, "deletionPolicy: Delete, "+continuous(s3, ""))
			s.AwaitOpenWindow(t)
			time.Sleep(5 * time.Second) // So that the log has more than its beginning.
			s.ledger.AwaitWrites(t)
			end := time.Now()
			for _, pod := range s.Pods(t) {
				harness.Signal(t, pod, "", "STOP")
			}
			s.ledger.Stop()
			harness.Must(t, s.TryDelete())
			for _, pod := range s.Pods(t) {
				namespace.Kubectl(t, "delete", "pod", pod.Name, "--force", "--ignore-not-found")
			}

			elsewhere := harness.NewNamespace(t)
			s3.Admit(t, elsewhere)
			next := kind(t, elsewhere)
			next.create(t, "restore: {time: latest, "+s3.Field("db")+"}")
			next.awaitReady(t)
			note := elsewhere.Kubectl(t, "get", next.Argument(), "-o", "jsonpath={.status.restore}")
			moment, err := time.Parse(time.RFC3339, strings.TrimPrefix(note, "restored to "))
			harness.Must(t, err)
			s.ledger.ExpectCutAt(t, next.store(t), moment)
			t.Logf("the last %s are missing", end.Sub(moment))
		})
	}
}

func TestAStoreThatIsDownHarmsNothing(t *testing.T) {
	t.Parallel()
	s3, namespace := withBucket(t)
	r := redistest.WatchedRedis(t, namespace, "db")
	r.Create(t, redistest.Redis72, "members: 1, storage: {className: bounded, size: 32Mi}, config: {auto-aof-rewrite-min-size: 4mb}, "+continuous(s3, ""))
	r.AwaitReady(t)
	ledger, client := r.StartLedger(t, redistest.ByService), r.Client(t, redistest.ByService)
	r.AwaitOpenWindow(t)

	s3.Kill()
	r.AwaitAdvice(t, "not reaching the continuous backup")
	closed := r.Windows(t)
	// Some ten times the volume passes through the log meanwhile.
	harness.Hold(t, 10*time.Minute, "writes go on", func() error {
		// An operator that has started meanwhile cannot list the store, and shows none.
		if now := r.Windows(t); len(now) > 0 && (now[0].To.IsZero() || !slices.Equal(now, closed)) {
			return fmt.Errorf("the windows are %v", now)
		}
		time.Sleep(time.Second)
		return errors.Join(overwrite(t.Context(), client), ledger.Failure())
	})
	s3.Run(t)
	if windows := r.AwaitOpenWindow(t); len(windows) != 2 {
		t.Fatalf("the gap does not show in %v", windows)
	}
	ledger.Check(t)
}

func overwrite(ctx context.Context, client *redis.Client) error {
	return client.Set(ctx, "ballast", strings.Repeat("x", 640<<10), 0).Err()
}

func TestABackupIsRestoredInPlace(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind subjectKind) {
		s3, namespace := withBucket(t)
		store := s3.Field("db")
		if strings.HasSuffix(t.Name(), "SearchCluster") { // The lab's images have no plugin for S3.
			namespace, store = withBackupClaim(t, glustertest.Start(t, "members: 3")), "claimName: backups"
		}
		s := kind.start(t, namespace, "backup: {"+store+"}")
		before := s.ledger.Acknowledged(t)
		s.BeginBackup(t, "earlier").AwaitEnd(t, harness.Ready)
		s.ledger.StopJustAfterASecondBegins(t)

		refusal := namespace.TryPlugin(t, "", "restore", "db", "--in-place", "--from", "absent", "--yes")
		harness.Must(t, harness.Says(refusal.Out+refusal.Log, "no backup absent"))
		s.awaitReady(t)
		rewind(t, s.Cluster, "backupName: earlier")
		s.awaitReady(t)
		before.ExpectIn(t, s.store(t))
		s.ledger.ExpectSomeMissingIn(t, s.store(t))
	})
}

func TestAClusterIsClonedIntoAnotherNamespace(t *testing.T) {
	t.Parallel()
	s3, namespace := withBucket(t)
	namespace.SetPassword(t, "own", "the-original's")
	kind := redisOf(redistest.Redis72, "members: 2")
	s := kind.start(t, namespace, "auth: {secretName: own}, "+continuous(s3, ""))
	s.AwaitOpenWindow(t)
	written, elsewhere := s.ledger.Acknowledged(t), harness.NewNamespace(t)
	copied := kind(t, elsewhere)

	harness.Must(t, harness.Says(namespace.TryPlugin(t, "", "clone", "db", "--to", elsewhere.Name+"/db", "--from", "mistyped").Log, "mistyped"))
	namespace.Plugin(t, "", "clone", "db", "--to", elsewhere.Name+"/db")
	written.ExpectIn(t, copied.store(t))
	copied.awaitReady(t)
	expectEqual(t, "whether the store's keys are left there", strings.Contains(elsewhere.Kubectl(t, "get", "secrets"), "store"), false)
	harness.Must(t, harness.Says(namespace.TryPlugin(t, "", "clone", "db", "--to", elsewhere.Name+"/db").Log, "exists"))
	s.settle(t)

	moment, third := s.ledger.StopJustAfterASecondBegins(t), harness.NewNamespace(t)
	earlier := kind(t, third)
	namespace.Plugin(t, "", "clone", "db", "--to", third.Name+"/db", "--time", stamp(moment))
	s.ledger.ExpectCutAt(t, earlier.store(t), moment)

	earlier.Edit(t, "backup: {"+s3.Field("db")+"}")
	s3.Admit(t, third)
	earlier.awaitReady(t)
	refusal := third.TryPlugin(t, "", "restore", "db", "--in-place", "--time", stamp(moment), "--yes")
	harness.Must(t, harness.Says(refusal.Out+refusal.Log, `has\s+no\s+logs`)) // Those in the store are the original's.
}

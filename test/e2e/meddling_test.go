//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

// spin keeps the server in one script for the seconds that it is given, after a write that SCRIPT KILL could not undo.
const spin = `redis.call('SET', KEYS[1], 'begun')
local ends = redis.call('TIME')[1] + ARGV[1]
while tonumber(redis.call('TIME')[1]) < ends do end
return redis.call('SET', KEYS[1], 'ended')`

func TestALongScriptCostsNoFailover(t *testing.T) {
	for _, shards := range []int{1, 3} {
		t.Run(fmt.Sprint(shards, "x2"), func(t *testing.T) {
			c := redistest.Start(t, redistest.Spec{Shards: shards, Members: 2})
			before, primary := c.Settle(t), c.Primary(t, 0)
			client, key := redistest.Administer(t, c.Cluster, primary.Pod).WithTimeout(time.Minute), redistest.KeyInSlot(primary.Self.Slots[0], "script")
			ended := make(chan error, 1)
			go func() { ended <- client.Eval(t.Context(), spin, []string{key}, 20).Err() }()
			c.AwaitCondition(t, "Ready", false, primary.Pod.Name, "busy with a script")
			harness.Must(t, <-ended)
			harness.Must(t, client.Set(t.Context(), key, "next", 0).Err())

			expectEqual(t, "the servers' runs", fmt.Sprint(c.Settle(t).Runs()), fmt.Sprint(before.Runs()))
			harness.Hold(t, 12*time.Second, "it stays the primary", func() error { return client.Set(t.Context(), key, "later", 0).Err() })
		})
	}
}

func TestALogThatSomeoneTurnedOnIsNeverLoaded(t *testing.T) {
	t.Parallel()
	r := redistest.UnwatchedRedis(t, harness.NewNamespace(t), "db")
	r.Create(t, redistest.Redis72, `members: 1, config: {appendonly: "no"}`)
	r.AwaitReady(t)
	admin := redistest.Administer(t, r.Cluster, r.Primary(t).Pod)
	harness.Must(t, admin.ConfigSet(t.Context(), "appendonly", "yes").Err())
	harness.Await(t, "it to be put back", func() error { return harness.Says(admin.Info(t.Context()).Val(), "aof_enabled:0") })
	harness.Must(t, admin.Set(t.Context(), "written", "afterwards", 0).Err())
	restartAll(t, r.Cluster)
	r.AwaitReady(t)
	harness.Writes{"written": "afterwards"}.ExpectIn(t, r.Store(t))
}

func TestChangesBehindDroversBackArePutBack(t *testing.T) {
	for _, engine := range []redistest.Engine{redistest.Redis72, redistest.Redis88, redistest.Valkey91} {
		t.Run(engine.String(), func(t *testing.T) {
			t.Parallel()
			r := redistest.UnwatchedRedis(t, harness.NewNamespace(t), "db")
			r.Create(t, engine, "members: 2, config: {maxmemory: 16mb, maxclients: 40}")
			r.AwaitReady(t)
			admin := redistest.Administer(t, r.Cluster, r.Primary(t).Pod)
			r.Step(t, "what Drover changes itself stays", func(t *testing.T) {
				r.Edit(t, "config: {hz: 20, slave-lazy-flush: true, hash-max-ziplist-entries: 77}")
				r.AwaitReady(t)
				harness.Must(t, admin.ConfigSet(t.Context(), "slowlog-max-len", "7").Err())
				harness.Hold(t, 5*time.Second, "the settings stay", func() error {
					return harness.Says(fmt.Sprint(admin.ConfigGet(t.Context(), "*").Val()), "hz:20", "replica-lazy-flush:yes", "hash-max-listpack-entries:77", "slowlog-max-len:7")
				})
				expectEqual(t, "the Events", putBackEvents(t, r), "")
			})
			r.Step(t, "settings and users", func(t *testing.T) {
				for command, named := range map[string]string{
					"CONFIG SET min-replicas-to-write 2": "min-replicas-to-write", "CONFIG SET requirepass x": "the user default",
					"CONFIG SET bind 127.0.0.1": "bind", "ACL SETUSER default -@write": "the user default", "CONFIG SET appendonly no": "appendonly",
				} {
					harness.Must(t, admin.Do(t.Context(), wordsOf(command)...).Err())
					harness.Await(t, "an Event about "+command, func() error { return harness.Says(putBackEvents(t, r), named) })
					harness.Await(t, "a new client to write after "+command, func() error { return r.Client(t, redistest.ByService).Set(t.Context(), "k", "v", 0).Err() })
				}
				expectEqual(t, "appendonly", admin.ConfigGet(t.Context(), "appendonly").Val()["appendonly"], "yes")
				r.AwaitReady(t)
			})
			r.Step(t, "a pause", func(t *testing.T) {
				harness.Must(t, admin.Do(t.Context(), "CLIENT", "PAUSE", 60000, "WRITE").Err())
				r.AwaitCondition(t, "Available", false, "CLIENT PAUSE")
				harness.Must(t, admin.ClientUnpause(t.Context()).Err())
				r.AwaitReady(t)
			})
			r.Step(t, "too many clients", func(t *testing.T) {
				var crowd []net.Conn
				address := redistest.Address(r.Primary(t).Pod)
				for range 45 {
					conn, err := harness.Dial(t.Context(), address, nil, time.Second)
					harness.Must(t, err)
					crowd = append(crowd, conn)
				}
				r.AwaitCondition(t, "Available", false, "maxclients")
				for _, conn := range crowd {
					harness.Must(t, conn.Close())
				}
				r.AwaitReady(t)
			})
			r.Step(t, "no memory", func(t *testing.T) {
				var refusal error
				for i := 0; refusal == nil && i < 1000; i++ {
					refusal = admin.Set(t.Context(), fmt.Sprint("big", i), strings.Repeat("x", 50_000), 0).Err()
				}
				harness.Must(t, harness.Says(fmt.Sprint(refusal), "OOM"))
				r.AwaitCondition(t, "Available", false, "having used all")
				harness.Hold(t, 5*time.Second, "it stays unavailable", func() error { return r.Expect("Available", false, "having used all") })
				harness.Must(t, admin.FlushAll(t.Context()).Err())
				r.AwaitReady(t)
			})
		})
	}
}

func putBackEvents(t *testing.T, r *redistest.Redis) string {
	t.Helper()
	return r.Namespace.Kubectl(t, "get", "events", "--field-selector", "reason=PutBack", "-o", "jsonpath={.items[*].message}")
}

func wordsOf(command string) (words []any) {
	for word := range strings.FieldsSeq(command) {
		words = append(words, word)
	}
	return words
}

func TestRolloutRestartRestartsThatStatefulSet(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 2, Members: 2})
	before := c.Settle(t)
	c.Namespace.Kubectl(t, "rollout", "restart", "statefulset", before.Shard("shard-1")[0].Pod.OwnerReferences[0].Name)
	for _, pod := range before.Shard("shard-1").Pods() {
		harness.AwaitSuccessor(t, pod)
	}
	after := c.Settle(t)
	expectEqual(t, "the other shard's runs", fmt.Sprint(after.Shard("shard-0").Runs()), fmt.Sprint(before.Shard("shard-0").Runs()))
	harness.Hold(t, quietPeriod, "no pod restarts again", func() error {
		return harness.Says(fmt.Sprint(c.Survey(t).Runs()), regexp.QuoteMeta(fmt.Sprint(after.Runs())))
	})
}

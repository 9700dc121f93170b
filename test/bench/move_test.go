//go:build bench

package bench

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

// TestCutOver measures how long a client that tries both sides cannot write.
func TestCutOver(t *testing.T) {
	for name, spec := range map[string]redistest.ForeignSpec{"a Redis": {Servers: 2}, "a RedisCluster of 3 shards": {Servers: 6, Shards: 3}} {
		t.Run(name, func(t *testing.T) {
			awaitQuiet(t)
			namespace := harness.NewNamespace(t)
			source := redistest.StartForeign(t, namespace, spec)
			var c *harness.Cluster
			var store func(*testing.T) harness.Store
			if spec.Shards > 0 {
				sharded := redistest.Named(namespace, "db")
				sharded.Create(t, redistest.Spec{Shards: spec.Shards, Members: 2, More: source.Follow()})
				c, store = sharded.Cluster, sharded.Store
			} else {
				plain := redistest.UnwatchedRedis(t, namespace, "db")
				plain.Create(t, redistest.Redis72, "members: 2, "+source.Follow())
				c, store = plain.Cluster, plain.Store
			}
			c.AwaitFollowing(t)
			ledger := source.StartLedger(t, store(t))
			c.Operate(t, "move", "type: CutOver").AwaitEnd(t, harness.Ready)
			note("The pause in the cut-over to "+name, fmt.Sprintf("%.2f s", ledger.Check(t).LongestGap().Seconds()), "1 s")
		})
	}
}

// TestCopyingASource sets a follower against a plain replica, each by its server's log, from the start of the sync to its end.
func TestCopyingASource(t *testing.T) {
	awaitQuiet(t)
	namespace := harness.NewNamespace(t)
	source := redistest.StartForeign(t, namespace, redistest.ForeignSpec{Servers: 2})
	primary, replica := source.Pods(t)[0], source.Pods(t)[1]
	harness.Must(t, source.Connect(t, replica).Do(t.Context(), "REPLICAOF", "NO", "ONE").Err())
	redistest.Bulk{Keys: 2_000_000, ValueBytes: 100}.Write(t, source.Client(t))
	awaitIdle := func(pod corev1.Pod) {
		harness.Await(t, "the end of the rewrite", func() error {
			return harness.Says(source.Connect(t, pod).Info(t.Context()).Val(), "aof_rewrite_in_progress:0", "aof_rewrite_scheduled:0")
		})
	}
	awaitIdle(primary)
	harness.Must(t, source.Connect(t, replica).Do(t.Context(), "REPLICAOF", primary.Status.PodIP, 6379).Err())
	source.AwaitReplicas(t)
	plain := lastSync(t, replica)
	awaitIdle(replica)

	r := redistest.UnwatchedRedis(t, namespace, "db")
	r.Create(t, redistest.Redis72, "resources: {limits: {memory: 1Gi}}, storage: {size: 3Gi}, "+source.Follow())
	r.AwaitFollowing(t)
	followed := lastSync(t, r.Pods(t)[0])
	note("The speed of copying 2,000,000 keys, over a plain replica's", fmt.Sprintf("%.2f× (%.1f s, and %.1f s)", plain.Seconds()/followed.Seconds(), followed.Seconds(), plain.Seconds()), "0.9×")
}

var syncLine = regexp.MustCompile(`(?m)^\d+:S (.{24}) \* (Full resync from master|MASTER <-> REPLICA sync: Finished with success)`)

func lastSync(t *testing.T, pod corev1.Pod) time.Duration {
	t.Helper()
	log, err := harness.Logs(pod, nil)
	harness.Must(t, err)
	lines := syncLine.FindAllStringSubmatch(log, -1)
	if len(lines) < 2 || !strings.HasSuffix(lines[len(lines)-1][2], "success") {
		t.Fatalf("the log of %s shows no whole sync:\n%s", pod.Name, log)
	}
	began, err := time.Parse("02 Jan 2006 15:04:05.000", lines[len(lines)-2][1])
	harness.Must(t, err)
	ended, err := time.Parse("02 Jan 2006 15:04:05.000", lines[len(lines)-1][1])
	harness.Must(t, err)
	return ended.Sub(began)
}

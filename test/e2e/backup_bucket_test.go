//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/s3test"
	"drover.dev/drover/test/harness/zktest"
)

// `make e2e-fresh-lab` runs the two halves in a lab each. They share only the folder in DROVER_BUCKET.
func TestOnlyTheBucketIsLeft(t *testing.T) {
	folder := cmp.Or(os.Getenv("DROVER_BUCKET"), t.TempDir())
	notes := filepath.Join(folder, "written.json")
	var written struct{ Redis, ZooKeeper harness.Writes }

	t.Run("backup", func(t *testing.T) {
		s3, namespace := s3test.Start(t, folder), harness.NewNamespace(t)
		s3.Admit(t, namespace)
		c, e := redistest.Watched(t, namespace, "cache"), zktest.Watched(t, namespace, "locks")
		c.Create(t, redistest.Spec{Shards: 3, Members: 1, More: "backup: {" + s3.Field("shared") + "}"})
		e.Create(t, "members: 1, backup: {"+s3.Field("shared")+"}")
		c.StartLedger(t)
		e.StartLedger(t)
		written.Redis, written.ZooKeeper = c.Ledger.Acknowledged(t), e.Ledger.Acknowledged(t)
		c.BeginBackup(t, "of-cache").AwaitEnd(t, harness.Ready)
		e.BeginBackup(t, "of-locks").AwaitEnd(t, harness.Ready)
		text, err := json.Marshal(written)
		harness.Must(t, cmp.Or(err, os.WriteFile(notes, text, 0o600)))
	})

	t.Run("restore", func(t *testing.T) {
		text, err := os.ReadFile(notes)
		harness.Must(t, cmp.Or(err, json.Unmarshal(text, &written)))
		s3, namespace := s3test.Start(t, folder), harness.NewNamespace(t)
		s3.Admit(t, namespace)
		bucket := []string{"--endpoint", s3.Gate.URL, "--bucket", s3test.Bucket, "--prefix", "shared", "--secret", s3test.SecretName}
		listed := namespace.Plugin(t, "", append([]string{"backup", "list"}, bucket...)...).Out
		harness.Must(t, harness.Says(listed, "of-cache rediscluster/cache 7.2.11", "of-locks zookeeper/locks "+zktest.Version))
		namespace.Plugin(t, "", append([]string{"backup", "verify", "of-locks"}, bucket...)...)
		t.Log("\n" + listed)

		c, e := redistest.Watched(t, namespace, "cache"), zktest.Watched(t, namespace, "locks")
		c.Create(t, redistest.Spec{Engine: redistest.Valkey91, Shards: 3, Members: 2, More: "restore: {backupName: of-locks, " + s3.Field("shared") + "}"})
		e.Create(t, "members: 3, restore: {backupName: of-locks, "+s3.Field("shared")+"}")
		c.AwaitCondition(t, harness.Stalled, true, "is of a ZooKeeper")
		c.Edit(t, "restore: {backupName: of-cache}")
		c.AwaitReady(t)
		e.AwaitReady(t)
		written.Redis.ExpectIn(t, c.Store(t))
		written.ZooKeeper.ExpectIn(t, e.Store())
	})
}

func TestBackupsOverTLS(t *testing.T) {
	t.Parallel()
	for _, product := range []s3test.Product{s3test.SeaweedFS, s3test.MinIO} {
		t.Run(string(product), func(t *testing.T) {
			s3, namespace := s3test.StartSecure(t, product), harness.NewNamespace(t)
			s3.Admit(t, namespace)
			s := redisOf(redistest.Redis72, "members: 1").start(t, namespace, continuous(s3, "compression: zstd, "))
			written := s.ledger.Acknowledged(t)
			s.BeginBackup(t, "first").AwaitEnd(t, harness.Ready)
			s.AwaitOpenWindow(t)
			moment := s.ledger.StopJustAfterASecondBegins(t)

			whole, cut := redistest.WatchedRedis(t, namespace, "whole"), redistest.WatchedRedis(t, namespace, "cut")
			namespace.Plugin(t, "", "restore", "whole", "--from", "first")
			namespace.Plugin(t, "", "restore", "cut", "--like", "db", "--time", stamp(moment))
			written.ExpectIn(t, whole.Store(t))
			s.ledger.ExpectCutAt(t, cut.Store(t), moment)
		})
	}
}

//go:build bench

package bench

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/s3test"
)

func TestBackup(t *testing.T) {
	for _, megabytes := range []int{100, 1000} {
		t.Run(fmt.Sprint(megabytes, " MB"), func(t *testing.T) { measureBackup(t, megabytes) })
		awaitQuiet(t)
	}
}

func measureBackup(t *testing.T, megabytes int) {
	const valueBytes, aim = 10_000, "1.4× or less"
	s3, namespace := s3test.Start(t, t.TempDir()), harness.NewNamespace(t)
	s3.Admit(t, namespace)
	r, size := redistest.WatchedRedis(t, namespace, "db"), fmt.Sprint(megabytes, " MB")
	r.Create(t, redistest.Redis72, "members: 1, resources: {limits: {memory: 2Gi}}, storage: {size: 4Gi}, config: {appendonly: 'no', save: ''}, backup: {"+s3.Field("db")+"}")
	r.AwaitReady(t)
	client, value := r.Client(t, redistest.ByService), make([]byte, valueBytes)
	for key := range megabytes * 1_000_000 / valueBytes {
		_, _ = rand.Read(value) // Random bytes do not compress, so as many reach the store.
		harness.Must(t, client.Set(t.Context(), strconv.Itoa(key), value, 0).Err())
	}

	backUp := func(name string) time.Duration {
		return timed(func() {
			request := r.BeginBackup(t, name)
			harness.AwaitClosely(t, "the backup", func() error { return request.Expect(harness.Ready, true) })
		})
	}
	backUp("warm-up")
	backup := backUp("first")
	key, path, outside := s3.Keys(t, "db/data/first/")[0], filepath.Join(t.TempDir(), "copy"), s3.ThroughGate(t)
	download := baseline{"plain download", timed(func() {
		object, err := outside.GetObject(t.Context(), s3test.Bucket, key, minio.GetObjectOptions{})
		file, createErr := os.Create(path)
		harness.Must(t, cmp.Or(err, createErr))
		_, err = io.Copy(file, object)
		harness.Must(t, errors.Join(err, file.Sync(), file.Close(), object.Close()))
	})}
	upload := baseline{"plain upload", timed(func() {
		_, err := outside.FPutObject(t.Context(), s3test.Bucket, "plain", path, minio.PutObjectOptions{})
		harness.Must(t, err)
	})}
	upload.compare("Backup of "+size+", from DataBackup to Ready", aim, backup)
	note("The server's own time to SAVE "+size, fmt.Sprintf("%.1f s", timed(func() {
		namespace.Plugin(t, "", "connect", r.Argument(), "--", "SAVE")
	}).Seconds()), "")
	note("Agent's peak memory, backing up "+size, agentMemory(t, r.Cluster, "VmHWM"), "under 64 MiB")
	harness.Must(t, r.TryDelete())

	restored := redistest.WatchedRedis(t, namespace, "copy")
	fetching := func() error { return restored.Expect(harness.Ready, false, "fetches") }
	var fetch time.Duration
	whole := timed(func() {
		restored.Create(t, redistest.Redis72, "members: 1, resources: {limits: {memory: 2Gi}}, storage: {size: 4Gi}, restore: {backupName: first}")
		harness.AwaitClosely(t, "the transfer", fetching)
		fetch = timed(func() {
			harness.AwaitClosely(t, "its end", func() error { return map[bool]error{true: errors.New("it goes on")}[fetching() == nil] })
		})
		harness.AwaitClosely(t, "Available", func() error { return restored.Expect(harness.Available, true) })
	})
	var keys int64
	harness.Await(t, "the Service", func() (err error) {
		keys, err = restored.Client(t, redistest.ByService).DBSize(t.Context()).Result()
		return err
	})
	if int(keys) != megabytes*1_000_000/valueBytes {
		t.Fatalf("%d keys were restored", keys)
	}
	download.compare("Restore of "+size+", the transfer", aim, fetch)
	download.compare("Restore of "+size+", from apply to Available", "", whole)
	note("Agent's peak memory, restoring "+size, agentMemory(t, restored.Cluster, "VmHWM"), "under 64 MiB")
}

//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/s3test"
)

// midway is well into a transfer of faultBulk, and far from its end.
const midway = 3 << 20

var faultBulk = redistest.Bulk{Keys: 200_000, ValueBytes: 100}

func TestBackupOutlivesFaults(t *testing.T) {
	s3, namespace := withBucket(t)
	c := redistest.Watched(t, namespace, "db")
	c.Create(t, redistest.Spec{Shards: 2, Members: 2, More: "backup: {" + s3.Field("db") + "}"})
	c.StartLedger(t)
	faultBulk.Write(t, c.Client(t))
	faults := []struct {
		name   string
		strike func(t *testing.T, in *redistest.Cluster, member string)
	}{
		{"member", func(t *testing.T, in *redistest.Cluster, member string) { harness.Kill(t, in.Pod(t, member)) }},
		{"operator", func(t *testing.T, _ *redistest.Cluster, _ string) { harness.KillOperator(t) }},
		{"store", func(t *testing.T, _ *redistest.Cluster, _ string) { s3.Kill() }},
	}
	// named picks a member from a message that says who is at work.
	named := func(t *testing.T, o harness.Object, pattern string) (member string) {
		harness.Await(t, "status to say who is at work", func() error {
			state, err := o.Read()
			if found := regexp.MustCompile(pattern).FindStringSubmatch(state.Status.Summary()); found != nil {
				member = found[1]
				return nil
			}
			return errors.Join(err, errors.New(state.Status.Summary()))
		})
		return member
	}

	for _, fault := range faults {
		var written harness.Writes
		c.Step(t, "the "+fault.name+" is killed in mid-backup", func(t *testing.T) {
			var request harness.Operation
			written = c.Ledger.Acknowledged(t)
			s3.Gate.Interrupt(t, midway, func() { request = c.BeginBackup(t, fault.name) }, func() {
				if keys := s3.Keys(t, "db/manifests/"+fault.name); len(keys) > 0 {
					t.Fatalf("a partial backup has a manifest: %v", keys)
				}
				fault.strike(t, c, named(t, request.Object, `saving from ([-a-z0-9]+)`))
			})
			if fault.name == "store" {
				request.AwaitCondition(t, harness.Reconciling, true, "attempt 1 failed.*the store at")
				s3.Run(t)
			}
			request.AwaitEnd(t, harness.Ready)
			namespace.Plugin(t, "", "backup", "verify", fault.name)
			expectEqual(t, "the files of the backup", len(s3.Keys(t, "db/data/"+fault.name+"/")), 2)
			c.Settle(t)
		})
		c.Step(t, "the "+fault.name+" is killed in mid-restore", func(t *testing.T) {
			restored := redistest.Watched(t, namespace, fault.name)
			spec := redistest.Spec{Shards: 2, Members: 1, More: "restore: {backupName: " + fault.name + "}"}
			s3.Gate.Interrupt(t, midway, func() { restored.Create(t, spec) }, func() {
				fault.strike(t, restored, named(t, restored.Object, `([-a-z0-9]+) fetches`))
				harness.Hold(t, 2*time.Second, "it is not Available", func() error { return restored.Expect(harness.Available, false, "restoring") })
			})
			if fault.name == "store" {
				restored.AwaitTrouble(t, "the store at")
				s3.Run(t)
			}
			restored.AwaitCondition(t, harness.Available, true)
			written.ExpectIn(t, restored.Store(t))
			faultBulk.Check(t, restored.Client(t))
			restored.AwaitReady(t)
			harness.Must(t, restored.TryDelete())
		})
	}

	c.Step(t, "a claim that is not there is taken back, and a volume is too small", func(t *testing.T) {
		restored := redistest.Watched(t, namespace, "small")
		restored.Create(t, redistest.Spec{Shards: 2, Members: 1, More: "storage: {className: bounded, size: 4Mi}, restore: {backupName: member, claimName: mistyped}"})
		restored.AwaitTrouble(t, "mistyped")
		restored.Edit(t, "restore: {claimName: null}")
		restored.AwaitCondition(t, harness.Stalled, true, "raise storage.size")
		restored.Edit(t, "storage: {size: 100Mi}")
		restored.AwaitReady(t)
		faultBulk.Check(t, restored.Client(t))
		harness.Must(t, restored.TryDelete())
	})
	c.Step(t, "a volume is lost in mid-restore", func(t *testing.T) {
		restored := redistest.Watched(t, namespace, "volume")
		spec := redistest.Spec{Shards: 2, Members: 1, More: "storage: {ephemeral: true}, restore: {backupName: member}"}
		s3.Gate.Interrupt(t, midway, func() { restored.Create(t, spec) }, func() {
			harness.DeletePods(t, restored.Pods(t)[0])
		})
		restored.AwaitCondition(t, harness.Available, true)
		faultBulk.Check(t, restored.Client(t))
		harness.Must(t, restored.TryDelete())
	})
	c.Step(t, "slots do not move during a backup", func(t *testing.T) {
		var during harness.Operation
		s3.Gate.Interrupt(t, midway, func() { during = c.BeginBackup(t, "before-move") }, func() {
			c.Edit(t, "shards: 3")
			harness.Hold(t, 12*time.Second, "no slot moves", func() error { return harness.Says(fmt.Sprint(c.Status(t).SlotMove.Moved), "^0$") })
			c.AwaitCondition(t, harness.Ready, false, "a backup comes first")
		})
		during.AwaitEnd(t, harness.Ready)
		harness.Await(t, "slots to move", func() error { return harness.Says(namespace.Kubectl(t, "get", "events"), "moving \\d+ slots") })
		c.BeginBackup(t, "after-move").AwaitEnd(t, harness.Ready)
		expectEqual(t, "the shards of the first", len(s3.Keys(t, "db/data/before-move/")), 2)
		expectEqual(t, "the shards of the second", len(s3.Keys(t, "db/data/after-move/")), 3)
		c.Settle(t)
		restored := redistest.Watched(t, namespace, "moved")
		restored.Create(t, redistest.Spec{Shards: 3, Members: 1, More: "restore: {backupName: after-move}"})
		restored.AwaitReady(t)
		faultBulk.Check(t, restored.Client(t))
	})
}

func TestBackupNamesTheCause(t *testing.T) {
	t.Parallel()
	s3, namespace := withBucket(t)
	r := redistest.WatchedRedis(t, namespace, "db")
	r.Create(t, redistest.Redis88, "members: 1, backup: {"+s3.Field("db")+"}")
	r.StartLedgers(t)
	written := r.Ledgers[0].Acknowledged(t)
	r.BeginBackup(t, "first").AwaitEnd(t, harness.Ready)
	file, restored := s3.Keys(t, "db/data/first/")[0], redistest.WatchedRedis(t, namespace, "copy")
	stalls := func(t *testing.T, cause string) {
		restored.AwaitCondition(t, harness.Stalled, true, cause)
		harness.Must(t, restored.Expect(harness.Available, false))
	}
	fails := func(t *testing.T, name, cause string) {
		r.BeginBackup(t, name).AwaitCondition(t, harness.Stalled, true, cause)
		harness.Await(t, "the cluster's status to show it", func() error { return harness.Says(r.Status(t).Backup.Failure, cause) })
		expectEqual(t, "the last good backup", r.Status(t).Backup.LastName, "first")
	}

	r.Step(t, "a newer engine", func(t *testing.T) {
		restored.Create(t, redistest.Redis72, "members: 1, restore: {backupName: first, "+s3.Field("db")+"}")
		stalls(t, "is from Redis 8.8.0, which is newer than Redis 7.2.11")
	})
	r.Step(t, "wrong credentials", func(t *testing.T) {
		namespace.SetSecret(t, s3test.SecretName, map[string]string{"AWS_ACCESS_KEY_ID": s3test.AccessKey, "AWS_SECRET_ACCESS_KEY": "mistyped"})
		fails(t, "unsigned", "refuses the credentials")
		stalls(t, "refuses the credentials")
		s3.Admit(t, namespace)
	})
	r.Step(t, "a missing bucket", func(t *testing.T) {
		r.Edit(t, "backup: {s3: {bucket: absent}}")
		restored.Edit(t, "restore: {s3: {bucket: absent}}")
		r.AwaitReady(t)
		fails(t, "homeless", "the bucket absent does not exist")
		stalls(t, "the bucket absent does not exist")
		r.Edit(t, "backup: {"+s3.Field("db")+"}")
	})
	r.Step(t, "a store that hangs", func(t *testing.T) {
		r.AwaitReady(t)
		var slow harness.Operation
		s3.Gate.Interrupt(t, 0, func() { slow = r.BeginBackup(t, "slow") }, func() {
			slow.AwaitCondition(t, harness.Ready, false, "is trying again: .* has not answered a request within 10s")
		})
		slow.AwaitEnd(t, harness.Ready)
		namespace.Plugin(t, "slow\n", "backup", "delete", "slow")
	})
	r.Step(t, "a missing backup", func(t *testing.T) {
		restored.Edit(t, "version: 8.8.0, restore: {backupName: other, "+s3.Field("db")+"}")
		stalls(t, "there is no backup other in s3://backups/db")
	})
	flip := func(text []byte) []byte { text[len(text)/2] ^= 1; return text }
	halve := func(text []byte) []byte { return text[:len(text)/2] }
	for _, damage := range []struct {
		key, cause string
		change     func([]byte) []byte
	}{
		{"db/manifests/first.json", "manifest of backup first is damaged or truncated", halve},
		{file, "dump.rdb is truncated", halve},
		{file, "dump.rdb does not match its checksum", flip},
	} {
		r.Step(t, damage.cause, func(t *testing.T) {
			undo := s3.Change(t, damage.key, damage.change)
			answer := namespace.TryPlugin(t, "", "backup", "verify", "first")
			expectEqual(t, "the exit code of verify", answer.Code, 1)
			harness.Must(t, harness.Says(answer.Log, damage.cause))
			restored.Edit(t, "restore: {backupName: first}")
			stalls(t, damage.cause)
			restored.Edit(t, "restore: {backupName: other}")
			stalls(t, "there is no backup other")
			undo()
		})
	}
	r.Step(t, "once all is mended, the restore goes on", func(t *testing.T) {
		restored.Edit(t, "restore: {backupName: first}")
		restored.AwaitReady(t)
		written.ExpectIn(t, restored.Store(t))
	})
	r.Step(t, "a backup outlives its object, and keeps its name", func(t *testing.T) {
		harness.Must(t, harness.Object{Kind: harness.BackupKind, Namespace: namespace, Name: "first"}.TryDelete())
		r.BeginBackup(t, "first").AwaitCondition(t, harness.Stalled, true, "already has a backup named first")
		expectEqual(t, "its file", strings.Join(s3.Keys(t, "db/data/first/"), " "), file)
		expectEqual(t, "the exit code with no consent", namespace.TryPlugin(t, "no\n", "backup", "delete", "first", "--of", r.Argument()).Code, 1)
		namespace.Plugin(t, "first\n", "backup", "delete", "first", "--of", r.Argument())
		expectEqual(t, "what is left", strings.Join(s3.Keys(t, "db/"), " "), "")
	})
}

func TestBackupSchedule(t *testing.T) {
	s3, namespace := withBucket(t)
	r := redistest.WatchedRedis(t, namespace, "db")
	r.Create(t, redistest.Redis72, "members: 1, backup: {"+s3.Field("db")+"}")
	r.AwaitReady(t)
	manual := r.BeginBackup(t, "manual")
	manual.AwaitEnd(t, harness.Ready)
	objects := func(t *testing.T) []string {
		return strings.Fields(namespace.Kubectl(t, "get", "dbackup", "-l", "drover.dev/scheduled", "-o", "jsonpath={.items[*].metadata.name}"))
	}

	r.Step(t, "a bad schedule is refused", func(t *testing.T) {
		r.ExpectRefusal(t, `backup: {schedule: "0 25 * * *"}`, "backup.schedule")
	})
	r.Step(t, "missed times make one backup", func(t *testing.T) {
		r.Edit(t, `backup: {schedule: "0 * * * *"}`)
		r.AwaitReady(t)
		start, before := harness.StopOperator(t), len(objects(t))
		// The record is made to say that the operator has been away for a day.
		record := namespace.Kubectl(t, "get", "configmap", "db-redis-record", "-o", `jsonpath={.data.record\.json}`)
		aged := regexp.MustCompile(`"scheduledAt":\d+`).ReplaceAllString(record, fmt.Sprint(`"scheduledAt":`, time.Now().Add(-24*time.Hour).Unix()))
		namespace.Kubectl(t, "patch", "configmap", "db-redis-record", "-p", fmt.Sprintf(`{"data": {"record.json": %q}}`, aged))
		hour := time.Now().Hour()
		start()
		harness.Await(t, "a backup", func() error { return harness.Says(r.Status(t).Backup.LastName, `db-redis-\d{8}-\d\d0000`) })
		harness.Hold(t, 8*time.Second, "no other follows", func() error {
			if made := objects(t); len(made) > before+1 && time.Now().Hour() == hour {
				return fmt.Errorf("there are %v", made)
			}
			return nil
		})
	})
	r.Step(t, "only the newest are kept", func(t *testing.T) {
		r.Edit(t, `backup: {schedule: "@every 3s", keep: 2}`)

		harness.Await(t, "the first scheduled one to go", func() error {
			return harness.Says(fmt.Sprint(objects(t)), `^\[db-redis-\d{8}-\d\d(0[1-9]|[1-5]\d|00(0[1-9]|[1-5]))`)
		})
		r.Edit(t, "backup: {schedule: null}")
		harness.Await(t, "two scheduled backups, beside the one made by hand", func() error {
			if left, listed := objects(t), r.Backups(t); len(left) != 2 || !slices.Equal(append([]string{"manual"}, left...), listed) || len(s3.Keys(t, "db/")) != 6 {
				return fmt.Errorf("the objects are %v, and the store has %v", left, s3.Keys(t, "db/"))
			}
			return nil
		})
	})
	r.Step(t, "the young stay beyond keep, and the old go", func(t *testing.T) {
		before := objects(t)
		r.Edit(t, `backup: {schedule: "@every 3s", keep: 1, keepFor: 2h}`)
		harness.Await(t, "two more, beside the earlier ones", func() error {
			return harness.Says(fmt.Sprint(r.Backups(t)), `^\[manual `+strings.Join(before, " ")+` \S+ \S+`)
		})
		r.Edit(t, "backup: {keep: null, keepFor: 1s}")
		harness.Await(t, "only the newest", func() error { return harness.Says(fmt.Sprint(r.Backups(t)), `^\[manual \S+\]$`) })
		r.Edit(t, "backup: {schedule: null, keepFor: null}")
		harness.Await(t, "the last to end", func() error {
			if states := namespace.Kubectl(t, "get", "dbackup"); strings.Contains(states, "Running") || len(objects(t)) != len(r.Backups(t))-1 {
				return errors.New(states)
			}
			return nil
		})
	})
	r.Step(t, "failures remove no good backup", func(t *testing.T) {
		good := s3.Keys(t, "db/")
		namespace.SetSecret(t, s3test.SecretName, map[string]string{"AWS_ACCESS_KEY_ID": "stranger", "AWS_SECRET_ACCESS_KEY": "unknown"})
		r.Edit(t, `backup: {schedule: "@every 1s", keep: 1}`)
		harness.Await(t, "failures", func() error { return harness.Says(r.Status(t).Backup.Failure, "refuses the credentials") })
		harness.Hold(t, 15*time.Second, "the backups stay, and failed objects do not pile up", func() error {
			if keys, left := s3.Keys(t, "db/"), objects(t); !slices.Equal(keys, good) || len(left) > 7 {
				return fmt.Errorf("the store has %v, and the objects are %v", keys, left)
			}
			return nil
		})
	})
}

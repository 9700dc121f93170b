//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/glustertest"
	"drover.dev/drover/test/harness/s3test"
)

const (
	// makeTree has a file that is large enough to be caught in mid-transfer, and one that fits the claim only with its holes.
	makeTree = `set -e; mkdir -p tree/a/b tree/empty; cd tree; head -c 16M /dev/urandom >large; truncate -s 40M sparse; for i in $(seq 20); do echo $i >a/b/$i; done
		ln a/b/1 twin; ln -s /etc/passwd link; mkfifo pipe; chmod 4750 a/b/2; setfattr -n user.note -v kept a/b/3; touch -d 2001-02-03T04:05:06Z a/b/4 a; sync`
	surveyTree = `set -e; stat -c '%u:%g %a' .; cd tree; find . -printf '%p %y %U:%G %m %l\n' -type f -printf '%p %n %s %Ts\n' | sort; stat -c %Y a
		find . -type f | sort | xargs cat | cksum; getfattr -d a/b/3`
	midArchive = 6 << 20
)

// restoreClaim asks for a new claim with the files of another in a backup, and does not wait.
func restoreClaim(t *testing.T, namespace *harness.Namespace, pool *glustertest.Pool, name, backup, source string) glustertest.Claim {
	t.Helper()
	claim := glustertest.Claim{Namespace: namespace, Name: name}
	harness.Must(t, claim.TryCreateAnnotated(map[string]string{"drover.dev/source-claim": source}, pool.Class(), "40Mi", func(spec *corev1.PersistentVolumeClaimSpec) {
		spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: new("drover.dev"), Kind: "DataBackup", Name: backup}
	}))
	return claim
}

func expectUnbound(t *testing.T, claim glustertest.Claim) {
	t.Helper()
	if volume, _ := claim.Bound(); volume != "" {
		t.Fatalf("%s has the volume %s", claim.Name, volume)
	}
}

func awaitNoDrafts(t *testing.T, p *glustertest.Pool) {
	t.Helper()
	harness.Await(t, "the drafts to go", func() error { return harness.Says(p.OnMember(t, 0, "ls $brick/restoring"), `^\s*$`) })
}

func TestGlusterBackup(t *testing.T) {
	s3, app, stranger := s3test.Start(t, t.TempDir()), harness.NewNamespace(t), harness.NewNamespace(t)
	p := glustertest.Start(t, "members: 3, deletionPolicy: Delete, backup: {compression: zstd, "+s3.Field("files")+"}")
	s3.Admit(t, p.Namespace)
	harness.ExpectInvalid(t, p.TryEdit("backup: {s3: null, claimName: backups}"), "needs s3 with secretName")
	data, doomed := glustertest.NewClaim(t, app, p.Class(), "data", "40Mi"), glustertest.NewClaim(t, app, p.Class(), "doomed", "10Mi")
	user := data.Use(t, nodeName(t, 0))
	user.Run(t, makeTree)
	doomed.AwaitBound(t)
	tree, ledger := user.Run(t, surveyTree), glustertest.StartLedger(t, user, user)
	written := ledger.Acknowledged(t)
	expectRestored := func(t *testing.T, claim glustertest.Claim) {
		t.Helper()
		reader := claim.Use(t, nodeName(t, 1))
		expectEqual(t, "the files", reader.Run(t, surveyTree), tree)
		written.ExpectIn(t, ledger.ReadBy(reader))
		harness.Await(t, "the files to count towards the limit", func() error {
			return harness.Says(reader.Run(t, "df -m --output=size,used ."), `40 +(1[6-9]|2\d)\b`)
		})
	}

	p.Step(t, "a backup outlives the operator, and leaves out a claim that goes meanwhile", func(t *testing.T) {
		var request harness.Operation
		s3.Gate.Interrupt(t, midArchive, func() { request = p.BeginBackup(t, "first") }, func() { harness.KillOperator(t) })
		request.AwaitEnd(t, harness.Ready)
		harness.Must(t, harness.Says(p.Namespace.Plugin(t, "", "backup", "verify", "first").Out, "is whole"))
		expectEqual(t, "the files of the backup", len(s3.Keys(t, "files/data/first/")), 2)

		s3.Gate.Interrupt(t, midArchive, func() { request = p.BeginBackup(t, "second") }, func() {
			app.Kubectl(t, "delete", "pvc", doomed.Name)
			harness.Await(t, "its directory to go", func() error { return harness.Says(p.OnMember(t, 0, "ls $brick/claims | wc -l"), `^1\b`) })
		})
		request.AwaitEnd(t, harness.Ready)
		restoreClaim(t, app, p, "late", "second", doomed.Name).AwaitEvent(t, "has no claim doomed of this namespace; it has: data")
	})
	p.Step(t, "another namespace gets nothing", func(t *testing.T) {
		claim := restoreClaim(t, stranger, p, "data", "first", "data")
		claim.AwaitEvent(t, "has no claim data of this namespace; it has: none")
		expectUnbound(t, claim)
		harness.Must(t, harness.Says(p.Namespace.TryPlugin(t, "", "restore", "copy", "--from", "first").Log, "claim by claim"))
	})
	p.Step(t, "a damaged backup is named, and the restore goes on once it is mended", func(t *testing.T) {
		undo := s3.Change(t, s3.Keys(t, "files/data/second/")[0], func(text []byte) []byte { text[len(text)/2] ^= 1; return text })
		claim := restoreClaim(t, app, p, "mended", "second", "data")
		claim.AwaitEvent(t, "backup second is damaged: its file .*/data/part-00000.tar")
		expectUnbound(t, claim)
		undo()
		expectRestored(t, claim)
		awaitNoDrafts(t, p)
	})
	p.Step(t, "a restore ends with its claim", func(t *testing.T) {
		s3.Gate.Interrupt(t, midArchive, func() { restoreClaim(t, app, p, "dropped", "first", "data") }, func() {
			app.Kubectl(t, "delete", "pvc", "dropped")
			awaitNoDrafts(t, p)
		})
	})
	ledger.CheckUnbroken(t)
	ledger.Stop()
	app.Kubectl(t, "delete", "pods,pvc", "--all")
	p.Namespace.Kubectl(t, "delete", "databackups,glusterpools", "--all")

	larger := glustertest.Watched(t, harness.NamedNamespace(t, harness.PoolNamespaces[1]), "larger")
	s3.Admit(t, larger.Namespace)
	larger.Create(t, "members: 6, backup: {"+s3.Field("files")+"}")
	larger.AwaitReady(t)
	larger.Step(t, "a new pool restores from the bucket alone, and that outlives the operator", func(t *testing.T) {
		s3.Gate.Interrupt(t, midArchive, func() { restoreClaim(t, app, larger, "data", "first", "") }, func() {
			data.AwaitEvent(t, "restoring the files of data from backup first")
			harness.KillOperator(t)
			expectUnbound(t, data)
		})
		expectRestored(t, data)
		awaitNoDrafts(t, larger)
	})
	larger.Step(t, "retention takes only the pool's own scheduled backups", func(t *testing.T) {
		larger.Edit(t, `backup: {schedule: "@every 3s", keep: 1}`)
		var scheduled string
		harness.Await(t, "a scheduled backup to replace another", func() error {
			names := larger.Backups(t)
			if len(names) == 3 && scheduled == "" {
				scheduled = names[2]
			}
			if len(names) != 3 || names[2] == scheduled {
				return fmt.Errorf("there are %v", names)
			}
			return harness.Says(strings.Join(names, " "), "^first second larger-gluster-")
		})
		larger.Edit(t, "backup: {schedule: null}")
		larger.BeginBackup(t, "third").AwaitEnd(t, harness.Ready)
		expectRestored(t, restoreClaim(t, app, larger, "again", "third", "data"))
	})
}

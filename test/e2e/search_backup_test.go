//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/glustertest"
	"drover.dev/drover/test/harness/searchtest"
)

const loneNode = "nodeSets: [{name: all, members: 1}], "

// inStore runs a script in the claim "backups", as a member.
func inStore(t *testing.T, c *searchtest.Cluster, script string) string {
	t.Helper()
	return strings.TrimSpace(c.Namespace.Kubectl(t, "exec", c.Pods(t)[0].Name, "--", "bash", "-c", "set -e; cd /drover-claims/backups; "+script))
}

func withBackupClaim(t *testing.T, pool *glustertest.Pool) *harness.Namespace {
	t.Helper()
	namespace := harness.NewNamespace(t)
	glustertest.NewClaim(t, namespace, pool.Class(), "backups", "200Mi").AwaitBound(t)
	return namespace
}

func expectWhole(t *testing.T, c *searchtest.Cluster, names ...string) {
	t.Helper()
	for _, name := range names {
		harness.Must(t, harness.Says(c.Namespace.Plugin(t, "", "backup", "verify", name, "--of", c.Argument()).Out, "is whole"))
	}
}

// TestBackupSearch has the earlier version of each.
func TestSearchBackupsShareARepository(t *testing.T) {
	pool := glustertest.Start(t, "members: 3")
	for _, e := range []searchtest.Engine{searchtest.Elasticsearch, searchtest.Bare} {
		e.Version = e.Later
		t.Run(e.Distribution, func(t *testing.T) { shareARepository(t, e, withBackupClaim(t, pool)) })
	}
}

func shareARepository(t *testing.T, e searchtest.Engine, namespace *harness.Namespace) {
	c := searchtest.Watched(t, namespace, "db")
	harness.Must(t, c.TryCreate(e.Fields(t, loneNode+"backup: {claimName: backups}")))
	c.StartLedger(t)
	c.Call(t, "PUT /still/_doc/only", `{"text": "a-word-that-never-changes"}`)
	backUp := func(c *searchtest.Cluster, name string) {
		request := c.BeginBackup(t, name)
		request.AwaitEnd(t, harness.Ready)
		harness.Must(t, request.Expect(harness.Ready, true, "whole, and has [^;]*$"))
	}
	const snapshots, repositories = "ls repositories/*/snap-*.dat | wc -l", "ls -d repositories/*/ | wc -l"
	backUp(c, "first")
	blobs := inStore(t, c, "grep -l never repositories/*/indices/*/0/__*")
	written := c.Ledger.Acknowledged(t)
	request := c.BeginBackup(t, "second")
	harness.AwaitClosely(t, "it to begin", func() error {
		if request.Expect(harness.Ready, true) == nil { // Nothing holds a snapshot up, so the kill may come just after it.
			return nil
		}
		return request.Expect(harness.Ready, false, "saving from")
	})
	harness.KillOperator(t)
	request.AwaitEnd(t, harness.Ready)
	expectEqual(t, "the files of an index that has not changed", inStore(t, c, "grep -l never repositories/*/indices/*/0/__*"), blobs)

	namespace.Plugin(t, "first\n", "backup", "delete", "first")
	backUp(c, "third")
	expectEqual(t, "the snapshots", inStore(t, c, snapshots), "2")
	expectWhole(t, c, "second", "third")
	c.Settle(t)

	restored := searchtest.Watched(t, namespace, "copy")
	harness.Must(t, restored.TryCreate(e.Fields(t, loneNode+"restore: {backupName: second}, backup: {claimName: backups}")))
	restored.AwaitReady(t)
	written.ExpectIn(t, restored.Store(t))
	restored.Call(t, "GET /still/_doc/only", "")
	backUp(restored, "of-copy")
	expectEqual(t, "the repositories of two clusters", inStore(t, c, repositories), "2")
	namespace.Plugin(t, "of-copy\n", "backup", "delete", "of-copy")
	expectEqual(t, "the repositories that have a backup", inStore(t, c, repositories), "1")
	harness.Must(t, restored.TryDelete())

	inStore(t, c, "printf damage | dd conv=notrunc status=none of="+strings.Fields(blobs)[0])
	harness.Must(t, harness.Says(namespace.TryPlugin(t, "", "backup", "verify", "third").Log, "backup third is damaged"))
	backUp(c, "fourth")
	expectWhole(t, c, "fourth")
	c.Settle(t)
}

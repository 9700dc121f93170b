//go:build e2e

package e2e

import (
	"fmt"
	"slices"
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

func TestSearchBackupsOfTheRelease(t *testing.T) {
	harness.NeedLab(t, "loads the image of another release")
	harness.InstallRelease(t, released)
	e, pool := searchtest.Bare, glustertest.Start(t, "members: 3")
	c := searchtest.Watched(t, withBackupClaim(t, pool), "db")
	harness.Must(t, c.TryCreate(e.Fields(t, loneNode+"backup: {claimName: backups}")))
	c.StartLedger(t)
	written := c.Ledger.Acknowledged(t)
	c.BeginBackup(t, "by-hand").AwaitEnd(t, harness.Ready)
	c.Edit(t, `backup: {schedule: "@every 5s"}`)
	var scheduled string
	harness.Await(t, "a scheduled backup", func() error {
		_, scheduled, _ = strings.Cut(inStore(t, c, "ls manifests | grep json$ | head -2"), "\n")
		return harness.Says(scheduled, "^db-")
	})
	c.Edit(t, "backup: {schedule: null}")
	formatOf := func(name string) string {
		return inStore(t, c, `grep -m1 -o '"format": [0-9]' manifests/`+name+".json")
	}

	harness.Reinstall(t, "agentRollouts=0")
	c.Step(t, "old agents go on as they did", func(t *testing.T) {
		c.BeginBackup(t, "old-agent").AwaitEnd(t, harness.Ready)
		expectEqual(t, "its manifest", formatOf("old-agent"), `"format": 1`)
		pool.Namespace.SetSecret(t, "keys", map[string]string{"AWS_ACCESS_KEY_ID": "unused", "AWS_SECRET_ACCESS_KEY": "unused"})
		pool.Edit(t, `backup: {s3: {endpoint: "http://127.0.0.1:1", bucket: backups, secretName: keys}}`)
		pool.BeginBackup(t, "too-soon").AwaitCondition(t, harness.Ready, false, "mounters are too old")
	})
	c.Step(t, "a new agent verifies and prunes them", func(t *testing.T) {
		old := c.Pods(t)[0]
		harness.DeletePods(t, old)
		harness.AwaitSuccessor(t, old)
		c.Settle(t)
		name := strings.TrimSuffix(scheduled, ".json")
		expectWhole(t, c, "by-hand", name)
		c.Edit(t, `backup: {schedule: "@every 5s", keep: 1}`)
		harness.Await(t, "retention", func() error {
			if folders := strings.Fields(inStore(t, c, "ls data")); slices.Contains(folders, name) {
				return fmt.Errorf("there are %v", folders)
			}
			return nil
		})
		c.Edit(t, "backup: {schedule: null}")
		c.BeginBackup(t, "new-agent").AwaitEnd(t, harness.Ready)
		expectEqual(t, "its manifest", formatOf("new-agent"), `"format": 3`)
		expectWhole(t, c, "by-hand", "old-agent", "new-agent")
	})
	c.Step(t, "and restores one", func(t *testing.T) {
		c.Ledger.Stop()
		harness.Must(t, c.TryDelete())
		restored := searchtest.Watched(t, c.Namespace, "copy")
		harness.Must(t, restored.TryCreate(e.Fields(t, loneNode+"restore: {backupName: by-hand}")))
		restored.AwaitReady(t)
		written.ExpectIn(t, restored.Store(t))
	})
}

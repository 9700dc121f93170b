//go:build e2e

package e2e

import (
	"archive/tar"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

// expectShown requires a match for every pattern, in plain lines that fit 80 columns.
func expectShown(t *testing.T, text string, patterns ...string) {
	t.Helper()
	t.Log("\n" + text)
	harness.Must(t, harness.Says(text, patterns...))
	for line := range strings.Lines(text) {
		if utf8.RuneCountInString(strings.TrimRight(line, "\n")) > 80 || strings.Contains(line, "\x1b") {
			t.Fatalf("too wide, or coloured: %q", line)
		}
	}
}

func readBundle(t *testing.T, path string) string {
	t.Helper()
	file, err := os.Open(path)
	harness.Must(t, err)
	defer func() { _ = file.Close() }()
	packed, err := gzip.NewReader(file)
	harness.Must(t, err)
	var text strings.Builder
	for archive := tar.NewReader(packed); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return text.String()
		}
		harness.Must(t, err)
		content, err := io.ReadAll(archive)
		harness.Must(t, err)
		text.WriteString(header.Name + "\n" + string(content))
	}
}

func TestPlugin(t *testing.T) {
	const token = "a-token-in-the-template"
	c := redistest.Start(t, redistest.Spec{Shards: 2, Members: 2, More: "podTemplate: {spec: {containers: [{name: engine, env: [{name: MINE, value: " + token + "}]}]}}"})
	drover := func(t *testing.T, verb string, args ...string) string {
		t.Helper()
		return c.Namespace.Plugin(t, "", append([]string{verb, c.Argument()}, args...)...).Out
	}
	c.Step(t, "status", func(t *testing.T) {
		expectShown(t, c.Namespace.Plugin(t, "", "status").Out, `rediscluster/db yes 4/4 7\.2\.11`)
		expectShown(t, drover(t, "status"), `shard-1 .*db-shard-1-\d primary \S+ .*8192 slots disk \d+%`, `replica .* lag`)
		expectShown(t, drover(t, "explain"), "can read and write all the data")
		expectShown(t, c.Namespace.Plugin(t, "", "version").Out, `plugin \S+ drover-`)
	})
	c.Step(t, "connect", func(t *testing.T) {
		expectEqual(t, "the answer", drover(t, "connect", "--", "set", "a key", "$(a value)"), "OK\n")
		expectEqual(t, "the value", c.Client(t).Get(t.Context(), "a key").Val(), "$(a value)")
	})
	c.Step(t, "report", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "report.tar.gz")
		drover(t, "report", "--file", path)
		bundle := readBundle(t, path)
		harness.Must(t, harness.Says(bundle, "logs/db-shard-0-0.log", "Ready to accept connections", "kind: RedisCluster", "matches its spec"))
		for _, secret := range []string{token, c.Password(t), base64.StdEncoding.EncodeToString([]byte(c.Password(t))), "PRIVATE KEY"} {
			expectEqual(t, "the bundle holding "+secret, strings.Contains(bundle, secret), false)
		}
	})
	c.Step(t, "switchover and restart", func(t *testing.T) {
		before, old := c.Settle(t), c.Primary(t, 0).Pod.Name
		expectShown(t, drover(t, "switchover", "--member", old), "created")
		expectEqual(t, "the same primary", c.Primary(t, 0).Pod.Name == old, false)
		drover(t, "restart")
		expectAllRestarted(t, before, c.Settle(t))
	})
	c.Step(t, "replace asks first", func(t *testing.T) {
		before := c.Settle(t)
		old := before.Replicas()[0]
		declined := c.Namespace.TryPlugin(t, "y\n", "replace", c.Argument(), "--member", old.Pod.Name)
		expectShown(t, declined.Log, "deletes the volume of "+old.Pod.Name, "nothing is lost", "nothing was done")
		expectEqual(t, "the exit code", declined.Code, 1)
		expectNoRestart(t, before, c.Settle(t))
		c.Namespace.Plugin(t, old.Pod.Name+"\n", "replace", c.Argument(), "--member", old.Pod.Name)
		expectForgotten(t, c.Settle(t), old)
	})
	c.Step(t, "pause and resume", func(t *testing.T) {
		drover(t, "pause")
		c.Edit(t, "membersPerShard: 1")
		c.AwaitCondition(t, harness.Ready, false, "pause")
		expectShown(t, drover(t, "explain"), `kubectl drover resume -n \S+ rediscluster/db`)
		drover(t, "resume")
		c.Settle(t)
	})
	c.Step(t, "accept-data-loss", func(t *testing.T) {
		expectShown(t, c.Namespace.TryPlugin(t, "", "accept-data-loss", c.Argument()).Log, "has lost no data")
		harness.DeleteWithVolumes(t, c.Survey(t).Shard("shard-1").Pods()...)
		c.Ledger.WriteOff("shard-1")
		c.AwaitCondition(t, harness.Stalled, true, "shard.1", "AcceptDataLoss")
		expectShown(t, drover(t, "explain"), "Clients are affected", `kubectl drover accept-data-loss -n \S+ rediscluster/db`)
		expectShown(t, c.Namespace.Plugin(t, "db\n", "accept-data-loss", c.Argument()).Log, "shard.1", "for good")
		c.AwaitReady(t)
	})
	c.Step(t, "no operator", func(t *testing.T) {
		expectEqual(t, "the warning", c.Namespace.Plugin(t, "", "status").Log, "")
		defer harness.StopOperator(t)()
		harness.Await(t, "a warning", func() error {
			return harness.Says(c.Namespace.Plugin(t, "", "status").Log, "no operator holds the lease")
		})
	})
}

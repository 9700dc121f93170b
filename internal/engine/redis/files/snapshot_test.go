//go:build servers

package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/vfs"
)

func TestASnapshotOfARealServerIsCheckedAndSalvaged(t *testing.T) {
	const keys = 1000
	servers := filepath.SplitList(os.Getenv("DROVER_TEST_SERVERS"))
	if len(servers) == 0 {
		t.Fatal("DROVER_TEST_SERVERS names no server")
	}
	for _, server := range servers {
		root, into := t.TempDir(), t.TempDir()
		var log strings.Builder
		for n := range keys {
			fmt.Fprintf(&log, "*3\r\n$3\r\nSET\r\n$7\r\nkey%04d\r\n$5\r\nvalue\r\n", n)
		}
		write(t, root, Manifest, "file appendonly.aof.1.incr.aof seq 1 type i\n")
		write(t, root, testLog, log.String()+"*1\r\n$4\r\nSAVE\r\n")
		ctx, stop := context.WithCancel(t.Context())
		run, path := exec.CommandContext(ctx, server, "--dir", root, "--port", "0", "--unixsocket", "socket", "--appendonly", "yes"), filepath.Join(root, Snapshot)
		if err := run.Start(); err != nil {
			t.Fatal(err)
		}
		for began := time.Now(); vfs.Size(path) == 0 && time.Since(began) < time.Minute; {
			time.Sleep(10 * time.Millisecond)
		}
		stop()
		_ = run.Wait() // It was killed.
		whole, err := os.ReadFile(path)
		if err = errors.Join(err, CheckSnapshot(path), os.RemoveAll(filepath.Join(root, AppendDir))); err != nil || BegunAt(path) == 0 {
			t.Fatalf("%s: %v, begun at %d", server, err, BegunAt(path))
		}

		write(t, root, Snapshot, string(whole[:len(whole)/2]))
		if CheckSnapshot(path) == nil {
			t.Errorf("%s: half of it passes", server)
		}
		err = Seal{}.Salvage(root, into, CheckerOf(agent.Host{Machine: agent.Container{}}, server))
		report, loads := CheckerOf(agent.Host{Machine: agent.Container{}}, server)(filepath.Join(into, Snapshot))
		if err != nil || !loads || !regexp.MustCompile(`\] 49\d keys read`).Match(report) {
			t.Errorf("%s: %v: %s", server, err, report)
		}
	}
}

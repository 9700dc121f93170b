//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"drover.dev/drover/test/harness"
)

func TestGlusterNamespaceOutlivesItsDeletion(t *testing.T) {
	p := startBusyPool(t)
	_, err := harness.TryKubectl("delete", "namespace", p.Namespace.Name, "--wait=false")
	harness.Must(t, harness.Says(fmt.Sprint(err), "GlusterPool storage holds the files of PersistentVolumes"))
	p.settle(t)
}

func TestGlusterWrongRecord(t *testing.T) {
	p := startBusyPool(t)
	older := p.Record(t)
	p.Step(t, "newer", func(t *testing.T) {
		grown := strings.NewReplacer(`"size":3`, `"size":6`, `"serial":`, `"serial":1`).Replace(older)
		expectSteady(t, p.Cluster, func() { p.PutRecord(t, grown) })
		p.settle(t)
	})
	p.Edit(t, "members: 6")
	p.settle(t)
	for name, fault := range map[string]func(*testing.T){
		"older":             func(t *testing.T) { p.PutRecord(t, older) },
		"deleted":           p.DeleteRecord,
		"another cluster's": func(t *testing.T) { p.PutRecord(t, foreignRecord(older)) },
	} {
		p.Step(t, name, func(t *testing.T) {
			expectSteady(t, p.Cluster, func() { fault(t) })
			p.settle(t)
			expectEqual(t, "the tree", p.reader.Run(t, sumTree), p.tree)
		})
	}
}

func TestGlusterRemembersARebuildWithoutTheRecord(t *testing.T) {
	p := startBusyPool(t)
	p.files.Stop()
	p.SignalHealers(t, "STOP", 1, 2)
	harness.DeleteWithVolumes(t, p.Pod(t, p.Member(0)))
	p.AwaitTrouble(t, p.Member(0)+": it is being rebuilt")
	p.DeleteRecord(t)
	harness.DeleteWithVolumes(t, p.Pod(t, p.Member(1)))
	p.AwaitCondition(t, harness.Stalled, true, "AcceptDataLoss", p.Member(2)+" may lack")
	p.SignalHealers(t, "CONT", 2)
	p.AcceptLoss(t)
	p.expectRebuilt(t, 0, 1)
}

func TestGlusterNeverGoesOnFromAStaleCopy(t *testing.T) {
	p := startBusyPool(t)
	p.files.Stop()
	// Member 1 misses a write, and with the healers frozen it stays behind.
	// glusterd replaces a healer whenever the volume changes, so each new one is frozen too.
	const freeze = `touch /tmp/frozen; (for try in $(seq 3000); do [ -e /tmp/frozen ] || break; kill -STOP $(cat /var/run/gluster/shd/*/*.pid); sleep 0.1; done
		kill -CONT $(cat /var/run/gluster/shd/*/*.pid)) >/dev/null 2>&1 &`
	for ordinal := range 3 {
		p.OnMember(t, ordinal, freeze)
	}
	harness.Kill(t, p.Pod(t, p.Member(1)), "glusterfsd")
	p.writer.Run(t, "echo current >tree/1/1; sync -f .")
	p.AwaitTrouble(t, p.Member(1)+": it is behind")
	const awaitBrick = `for try in $(seq 90); do grep -qs glusterfsd /proc/[0-9]*/comm && exec sleep 5; sleep 1; done; false`
	p.OnMember(t, 1, awaitBrick)

	harness.DeleteWithVolumes(t, p.Pod(t, p.Member(0)))
	p.AwaitTrouble(t, p.Member(0)+": it is being rebuilt")
	p.OnMember(t, 0, awaitBrick)
	if p.OnMember(t, 1, `cat "$brick"/claims/*/tree/1/1`) == "current" {
		t.Fatal("member 1 has been healed, so nothing is shown")
	}

	third := p.Pod(t, p.Member(2))
	harness.WhileDown(t, func() {
		text, err := p.reader.Try("for try in 1 2 3; do timeout 40 cat tree/1/1 && exit; sleep 3; done; false")
		if t.Logf("the read gives %.20q, %v", text, err); err == nil && text != "current" {
			t.Fatalf("with the only current copy away, the file reads %q", text)
		}
	}, third)
	p.OnMember(t, 1, "rm /tmp/frozen")
	p.AwaitReady(t)
	expectEqual(t, "the file", p.reader.Run(t, "cat tree/1/1"), "current")
	expectEqual(t, "the quorum", p.OnMember(t, 0, `gluster volume get "$volume" cluster.quorum-type | awk '/quorum-type/ {print $2}'`), "auto")
}

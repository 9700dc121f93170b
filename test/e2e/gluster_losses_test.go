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
	p.SignalHealers(t, "STOP", 0, 2)
	harness.Kill(t, p.Pod(t, p.Member(1)), "glusterfsd")
	p.writer.Run(t, "echo current >tree/1/1; sync -f .")
	p.AwaitTrouble(t, p.Member(1)+": it is behind")
	harness.DeleteWithVolumes(t, p.Pod(t, p.Member(0)))
	p.AwaitTrouble(t, p.Member(0)+": it is being rebuilt")

	third := p.Pod(t, p.Member(2))
	harness.WhileDown(t, func() {
		if text, err := p.reader.Try("timeout 60 cat tree/1/1"); err == nil && text != "current" {
			t.Fatalf("with the only current copy away, the file reads %q", text)
		}
	}, third)
	p.AwaitReady(t)
	expectEqual(t, "the file", p.reader.Run(t, "cat tree/1/1"), "current")
	expectEqual(t, "the quorum", p.OnMember(t, 0, `gluster volume get "$volume" cluster.quorum-type | awk '/quorum-type/ {print $2}'`), "auto")
}

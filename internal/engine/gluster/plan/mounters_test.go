package plan

import (
	"testing"
	"time"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
)

func TestAMountThatAReconnectDoesNotMendIsLeftToAPerson(t *testing.T) {
	const ip = "10.0.0.1"
	set := []*member{
		{Member: &lifecycle.Member{Name: "found"}, index: 0, seen: &brick.Facts{Clients: []string{ip}}},
		{Member: &lifecycle.Member{Name: "missed"}, index: 1, seen: &brick.Facts{}},
	}
	for lasted, want := range map[time.Duration]struct{ steps, findings int }{
		5 * time.Second: {0, 0}, 20 * time.Second: {1, 0}, time.Minute: {0, 1},
	} {
		p := &Pool{
			snapshot: &lifecycle.Snapshot{DoubtedFor: map[string]time.Duration{"mounter is not connected to missed": lasted}},
			wish:     Wish{Mounters: map[string]string{ip: "mounter"}},
			volume:   &brick.Volume{Bricks: make([]brick.Brick, len(set))}, sets: [][]*member{set},
		}
		var plan lifecycle.Plan
		if p.watchMounters(&plan); len(plan.Steps) != want.steps || len(plan.Findings) != want.findings {
			t.Errorf("after %s the steps are %v, and the findings %v", lasted, plan.Steps, plan.Findings)
		}
	}
}

package redistest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"drover.dev/drover/test/harness"
)

const reshardDeadline = 6 * time.Minute

// Reshard runs `kubectl scale` and follows the slots until the cluster has settled. No slot may move twice,
// and no more may move than even shares require. midMove, unless nil, runs once while slots are moving.
func (c *Cluster) Reshard(t *testing.T, shards int, midMove func()) Survey {
	t.Helper()
	before := c.AwaitReady(t)
	moves := slotMoves{start: before.Owners(), now: before.Owners()}
	needed := slotsToMove(before, shards)
	c.Namespace.Kubectl(t, "scale", "rediscluster", c.Name, "--replicas", fmt.Sprint(shards))
	harness.AwaitWithin(t, reshardDeadline, fmt.Sprint(shards, " shards"), func() error {
		status := c.Status(t)
		harness.Must(t, moves.observe(c.Survey(t).Owners()))
		// An atomic move shows nothing in the servers' slots until a whole range has arrived.
		if midMove != nil && (moves.count > 0 || status.SlotMove.Total > 0) && moves.count < needed {
			t.Logf("interrupting after %d of %d slots", moves.count, needed)
			midMove()
			midMove = nil
		}
		_, err := c.ready()
		return err
	})
	if midMove != nil {
		t.Fatal("the move ended before it could be interrupted")
	}
	after := c.Settle(t)
	harness.Must(t, moves.observe(after.Owners()))
	// Which shards keep the remainder of the division is a free choice.
	if moves.count > needed+shards {
		t.Fatalf("%d slots moved, where %d would do", moves.count, needed)
	}
	return after
}

func slotsToMove(members Survey, shards int) int {
	stay := 0
	for shard := range shards {
		for _, primary := range members.Shard(ShardName(shard)).Primaries() {
			stay += min(len(primary.Self.Slots), (Slots+shards-1)/shards)
		}
	}
	return Slots - stay
}

// slotMoves follows each slot's shard over a series of surveys.
type slotMoves struct {
	start, now []string
	count      int
}

func (m *slotMoves) observe(owners []string) error {
	for slot, owner := range owners {
		if owner == "" || owner == m.now[slot] {
			continue
		}
		if m.now[slot] != m.start[slot] {
			return fmt.Errorf("slot %d moved twice: from %s to %s to %s", slot, m.start[slot], m.now[slot], owner)
		}
		m.now[slot] = owner
		m.count++
	}
	return nil
}

// ShowedProgress reports whether status has ever shown a slot move that was under way.
func (c *Cluster) ShowedProgress() bool {
	return slices.ContainsFunc(c.Witness.History(), func(s harness.Status) bool {
		return s.Is(harness.Reconciling) && s.SlotMove.Moved > 0 && s.SlotMove.Moved < s.SlotMove.Total
	})
}

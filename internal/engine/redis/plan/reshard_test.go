package plan

import (
	"testing"

	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/lifecycle"
)

func TestSlotsOfASilentShardDoNotPassForMoved(t *testing.T) {
	for name, want := range map[string]struct {
		giver, taker string
		silent       bool
		moved        int32
	}{
		"both answer":         {giver: "1000-16383", taker: "0-999", moved: 1000},
		"a slot is under way": {giver: "1001-16383", taker: "0-999", moved: 1001},
		"the giver is silent": {giver: "1000-16383", taker: "0-999", silent: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := shardsSeenAs(t, want.giver, want.taker, "slave p 0 0 1")
			c.snapshot.Desired.Groups, c.shards[1].index = make([]lifecycle.DesiredGroup, 2), 1
			c.memory.Resharding = resharding{Goal: 2, Total: slots.Count / 2}
			c.memory.Moves = []move{{From: "shard-0", To: "shard-1", Slots: slots.Of(1000, 1001)}}
			if want.silent {
				c.shards[0].primary, c.shards[0].slots = nil, nil
			}
			if got := c.Progress(); got.Moved != want.moved {
				t.Errorf("%d of %d slots have moved, want %d", got.Moved, got.Total, want.moved)
			}
		})
	}
}

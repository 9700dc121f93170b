package plan

import (
	"testing"
	"time"

	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
)

func TestWritesStallOnASilentNodeUntilItIsDropped(t *testing.T) {
	for name, test := range map[string]struct {
		seen       *node.Facts
		listed     bool
		unreadyFor time.Duration
		copies     []string
		stalls     bool
	}{
		"it has no power":      {nil, true, 5 * time.Second, []string{"a", "b"}, true},
		"its server is frozen": {&node.Facts{Silence: "timed out"}, true, 5 * time.Second, []string{"a", "b"}, true},
		"it is stopping":       {nil, true, time.Second, []string{"a", "b"}, false},
		"it has been dropped":  {nil, false, time.Minute, []string{"a"}, false},
		"it holds no copy":     {nil, true, 5 * time.Second, []string{"a"}, false},
	} {
		silent := &member{Member: &lifecycle.Member{Name: "b", UnreadyFor: test.unreadyFor}, seen: test.seen, listed: test.listed}
		c := &Cluster{members: []*member{silent}, view: &node.View{Shards: []node.Placement{{Started: test.copies}}}}
		if hold := c.stall(); (hold != nil) != test.stalls {
			t.Errorf("when %s, the outage is %v", name, hold)
		}
	}
}

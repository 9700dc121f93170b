package plan

import (
	"testing"

	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
)

func TestNoVolumeGoesThatAnOnlyCopyCouldStillReach(t *testing.T) {
	for name, test := range map[string]struct {
		shard    node.Placement
		excluded []string
		goes     bool
	}{
		"it is not excluded yet":   {node.Placement{Started: []string{"a"}}, nil, false},
		"the copy is on its way":   {node.Placement{Started: []string{"a"}, Arriving: []string{"doomed"}}, []string{"doomed"}, false},
		"it is excluded":           {node.Placement{Started: []string{"a"}}, []string{"doomed"}, true},
		"the shard has two copies": {node.Placement{Started: []string{"a", "b"}, Arriving: []string{"doomed"}}, nil, true},
	} {
		desired := lifecycle.Desired{Groups: []lifecycle.DesiredGroup{{Members: 3}}}
		c := &Cluster{
			snapshot: &lifecycle.Snapshot{Desired: desired, Record: lifecycle.Record{Bootstrapped: true}}, byName: map[string]*member{},
			view: &node.View{Shards: []node.Placement{test.shard}, Voters: []string{"a"}, Allocation: node.Allocation{Excluded: test.excluded}},
		}
		for _, id := range []string{"a", "b", "doomed"} {
			from := &lifecycle.Member{Name: id, Pod: &lifecycle.Pod{}, Claim: &lifecycle.Claim{Terminating: id == "doomed"}}
			c.byName[id] = &member{Member: from, seen: &node.Facts{}, id: id, listed: true, joined: true}
			c.members = append(c.members, c.byName[id])
		}
		c.master = c.byName["a"]
		if goes := c.Expendable(c.byName["doomed"].Member).Holds(); goes != test.goes {
			t.Errorf("when %s, the proof holds: %t", name, goes)
		}
	}
}

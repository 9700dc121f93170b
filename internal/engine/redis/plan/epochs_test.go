package plan

import (
	"testing"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/lifecycle"
)

// shardsSeenAs is a primary p with its replica r, and in a second shard the primary v, whose view of r is given.
func shardsSeenAs(t *testing.T, ownSlots, otherSlots, viewOfReplica string) *Cluster {
	t.Helper()
	c := &Cluster{memory: &memory{}, snapshot: &lifecycle.Snapshot{}}
	c.shards = []*shard{{name: "shard-0", shardMemory: &shardMemory{}}, {name: "shard-1", shardMemory: &shardMemory{}}}
	for i, text := range []string{
		"p 10.0.0.1:6379@16379 myself,master - 0 0 1 connected " + ownSlots,
		"r 10.0.0.2:6379@16379 myself,slave p 0 0 1 connected",
		"v 10.0.0.3:6379@16379 myself,master - 0 0 9 connected " + otherSlots + "\nr 10.0.0.2:6379@16379 " + viewOfReplica + " connected",
	} {
		view, err := node.ParseView(text)
		if err != nil {
			t.Fatal(err)
		}
		own, s := view.Self(), c.shards[i/2]
		m := &member{
			Member: &lifecycle.Member{Name: own.ID, Pod: &lifecycle.Pod{IP: own.IP}}, id: own.ID, self: own, shard: s,
			seen: &Observed{Writable: true, Server: node.Info{ClusterOK: true}, Peers: view},
		}
		if c.members, s.members = append(c.members, m), append(s.members, m); own.Follows == "" {
			s.primary, s.slots = m, own.Slots
		}
	}
	return c
}

func TestAPrimaryOutranksWhatIsRememberedOfItsReplica(t *testing.T) {
	const disbelieved = "master - 0 0 3"
	for name, want := range map[string]struct {
		own, other, view string
		moving, raises   bool
	}{
		"with no slots":            {other: "0-16383", view: disbelieved, raises: true},
		"with no slots, in a move": {other: "0-16383", view: disbelieved, moving: true, raises: true},
		"with slots":               {own: "0-99", other: "100-16383", view: disbelieved, raises: true},
		"with slots, in a move":    {own: "0-99", other: "100-16383", view: disbelieved, moving: true},
		"with slots in dispute":    {own: "0-99", other: "99-16383", view: disbelieved},
		"gossip will do":           {other: "0-16383", view: "master - 0 0 1"},
		"the viewer is cut off":    {other: "0-16383", view: "master,fail? - 1 0 3"},
		"the view is right":        {other: "0-16383", view: "slave p 0 0 1"},
	} {
		t.Run(name, func(t *testing.T) {
			c := shardsSeenAs(t, want.own, want.other, want.view)
			if want.moving {
				c.memory.Moves = []move{{From: "shard-1", To: "shard-0"}}
			}
			var tracker lifecycle.Tracker
			for waited := time.Duration(0); waited <= gossipWait; waited += time.Second {
				var plan lifecycle.Plan
				c.snapshot.Now = time.Unix(0, 0).Add(waited)
				tracker.Stamp(c.snapshot)
				c.vouch(&plan)
				tracker.Learn(c.snapshot, &plan)
				if len(plan.Steps) > 0 != (want.raises && waited == gossipWait) {
					t.Errorf("after %v it does %v", waited, plan.Steps)
				}
			}
		})
	}
}

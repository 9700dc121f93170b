package plan

import (
	"slices"
	"testing"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
)

// The first three views are the states that a real server goes through in the 200 ms after it is told to meet a node that it knows.
func TestAMeetingIsWaitedOutAndNotRepeated(t *testing.T) {
	const (
		self = "a 10.0.0.1:6379@16379 myself,master - 0 0 1 connected\n"
		peer = "b 10.0.0.2:6379@16379 master - 0 0 2 "
		back = "a 10.0.0.1:6379@16379 master - 0 0 1 connected\nb 10.0.0.2:6379@16379 myself,master - 0 0 2 connected\n"
	)
	for name, want := range map[string]struct {
		view         string
		holds, meets bool
	}{
		"in handshake":             {view: peer + "connected\nx 10.0.0.2:6379@16379 handshake - 0 0 0 disconnected", holds: true},
		"the link has just broken": {view: peer + "disconnected", holds: true},
		"linked again":             {view: peer + "connected"},
		"a ping is overdue":        {view: "b 10.0.0.2:6379@16379 master - 1 0 2 disconnected", holds: true, meets: true},
		"meeting a former member":  {view: peer + "connected\nx 10.0.0.9:6379@16379 handshake - 0 0 0 disconnected"},
	} {
		t.Run(name, func(t *testing.T) {
			c := clusterSeeing(t, self+want.view, back)
			var plan lifecycle.Plan
			if c.introduce(&plan); len(plan.Findings) > 0 != want.holds || len(plan.Steps) > 0 != want.meets {
				t.Errorf("it holds for %v, and does %v", plan.Findings, plan.Steps)
			}
		})
	}
}

// Redis 7.2, Redis 8.8 and Valkey 9.1 all drop the hostname of a known caller for about 100 ms.
func TestAnExposedMemberCallsOnlyThoseWhoCannotFindIt(t *testing.T) {
	const (
		selfA, selfB = "a 10.0.0.1:6379@16379,out-a myself,master - 0 0 1 connected\n", "b 10.0.0.2:6379@16379,out-b myself,master - 0 0 2 connected\n"
		peerA        = "a 10.0.0.1:6379@16379,out-a master - 0 0 1 connected\n"
	)
	for name, want := range map[string]struct {
		viewOfA, viewOfB string
		callers          []string
	}{
		"a has old news of b":  {selfA + "b 10.0.0.2:6379@16379 master - 0 0 2 connected", selfB + peerA, nil},
		"only b knows a":       {selfA, selfB + peerA, []string{"b"}},
		"neither knows either": {selfA, selfB, []string{"a", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := clusterSeeing(t, want.viewOfA, want.viewOfB)
			c.wish.Exposed = true
			var plan lifecycle.Plan
			c.introduce(&plan)
			var callers []string
			for _, planned := range plan.Steps {
				callers = append(callers, planned.(step.Meet).Peer.Name)
			}
			if !slices.Equal(callers, want.callers) || len(plan.Findings) == 0 {
				t.Errorf("%v call, and it holds for %v", callers, plan.Findings)
			}
		})
	}
}

func clusterSeeing(t *testing.T, views ...string) *Cluster {
	t.Helper()
	c := &Cluster{memory: &memory{}}
	for _, text := range views {
		view, handshakes, err := node.ParseNodes(text)
		if err != nil {
			t.Fatal(err)
		}
		own := view.Self()
		c.members = append(c.members, &member{
			Member: &lifecycle.Member{Name: own.ID, Pod: &lifecycle.Pod{IP: own.IP}}, id: own.ID, self: own,
			seen: &Observed{Server: node.Info{Now: 10_000}, Peers: view, Handshakes: handshakes},
		})
	}
	return c
}

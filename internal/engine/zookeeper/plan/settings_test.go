package plan

import (
	"slices"
	"testing"
	"time"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
)

// Volumes were rolled back to a time of three voters. Two of those serve again, and the third has heard of the five that came later.
func TestALeaderOfAnOutdatedMembershipRestartsWithThePresentOne(t *testing.T) {
	three := peer.Membership{Version: 1<<32 | 5, Voters: []peer.ID{1, 2, 3}}
	five := peer.Membership{Version: 2<<32 | 9, Voters: []peer.ID{1, 2, 3, 4, 5}}
	reasons := func(unreadyFor time.Duration, seed peer.Membership) (found []string) {
		snapshot := &lifecycle.Snapshot{Name: "c", Record: lifecycle.Record{Bootstrapped: true, Groups: []lifecycle.Group{{Name: Group, Members: 5}}}}
		snapshot.Desired.Groups = []lifecycle.DesiredGroup{{Name: Group, Members: 5}}
		seen := map[string]*peer.Facts{}
		for ordinal, facts := range []peer.Facts{
			{Committed: five}, {Committed: three, Mode: peer.Following}, {Committed: three, Mode: peer.Leading, SyncedVoters: 2}, {Committed: five}, {Committed: five},
		} {
			m := &lifecycle.Member{Name: lifecycle.MemberName("c", Group, ordinal), Group: Group, Ordinal: ordinal, Pod: &lifecycle.Pod{}, UnreadyFor: unreadyFor}
			facts.Settings, facts.HasData = &peer.Settings{Committed: seed}, ordinal < 3
			snapshot.Members, seen[m.Name] = append(snapshot.Members, m), &facts
		}
		ensemble, err := Read(snapshot, Wish{Voters: 5}, seen)
		if err != nil {
			t.Fatal(err)
		}
		plan := &lifecycle.Plan{}
		ensemble.configure(plan)
		for _, step := range plan.Steps {
			found = append(found, step.About().Reason+" "+step.About().Member)
		}
		return found
	}
	for _, c := range []struct {
		unreadyFor time.Duration
		seed       peer.Membership
		want       []string
	}{
		{time.Second, three, nil},
		{time.Minute, three, []string{"Configure c-zk-2"}},
		{time.Minute, five, []string{"DeletePod c-zk-2"}},
	} {
		if got := reasons(c.unreadyFor, c.seed); !slices.Equal(got, c.want) {
			t.Errorf("after %s with the seed %v: got %q, want %q", c.unreadyFor, c.seed, got, c.want)
		}
	}
}

package node

import (
	"testing"
	"time"
)

func TestLeaseEndsBeforeAnySuccessorStarts(t *testing.T) {
	for _, lease := range []time.Duration{Lease, UnpledgedLease, time.Minute} {
		if lease+LeaseMargin >= ElectionTimeout(lease) {
			t.Errorf("a lease of %s outlasts the wait for an election", lease)
		}
	}
}

func TestWritable(t *testing.T) {
	primary, leased := Standing{ID: "p", HasSlots: true}, Gate{Trusted: true, LeaseEnd: Lease}
	for name, c := range map[string]struct {
		gate       Gate
		now        time.Duration
		self       Standing
		lone, want bool
	}{
		"a new run":            {Gate{}, 0, primary, false, false},
		"a new run, alone":     {Gate{}, 0, primary, true, false},
		"within the lease":     {leased, Lease - 1, primary, false, true},
		"at its end":           {leased, Lease, primary, false, false},
		"alone, after its end": {leased, time.Hour, primary, true, true},
		"barred":               {leased, 0, Standing{ID: "p", HasSlots: true, Barred: true}, true, false},
		"backing another":      {leased, 0, Standing{ID: "p", HasSlots: true, Backs: "q"}, true, false},
		"a replica":            {Gate{}, 0, Standing{ID: "r", Follows: "p"}, false, false},
	} {
		if got := c.gate.Writable(c.now, c.self, c.lone); got != c.want {
			t.Errorf("%s: writable is %t", name, got)
		}
	}
}

func TestHear(t *testing.T) {
	crashed := Standing{ID: "p", HasSlots: true, Copy: Copy{History: "h", Offset: 100, Kept: KeptRecent}}
	follower := Standing{ID: "r", Follows: "p"}
	backer := Standing{ID: "s", Follows: "p", Backs: "q"}
	ahead := Standing{ID: "s", Follows: "p", Copy: Copy{History: "h", Offset: 101, Live: true}}
	lapsed := Standing{ID: "s", Follows: "p", Barred: true, Lapsed: true}
	for name, c := range map[string]struct {
		trusted bool
		self    Standing
		asked   int
		answers []Standing
		want    bool
	}{
		"one of two renews":             {true, crashed, 2, []Standing{follower}, true},
		"silence does not":              {true, crashed, 2, nil, false},
		"a promoted replica does not":   {true, crashed, 1, []Standing{{ID: "r"}}, false},
		"another's replica does not":    {true, crashed, 1, []Standing{{ID: "r", Follows: "q"}}, false},
		"a barred replica does not":     {true, crashed, 1, []Standing{{ID: "r", Follows: "p", Barred: true}}, false},
		"all lapsed bars renew":         {true, crashed, 2, []Standing{lapsed, lapsed}, true},
		"one of two lapsed does not":    {true, crashed, 2, []Standing{lapsed}, false},
		"nor beside a promoted replica": {true, crashed, 2, []Standing{lapsed, {ID: "r"}}, false},
		"nor with an unknown heir":      {true, crashed, 1, []Standing{{ID: "s", Follows: "p", Barred: true, Lapsed: true, Heirs: 2}}, false},
		"a rival's backer forbids it":   {true, crashed, 2, []Standing{follower, backer}, false},
		"unless the rival has yielded":  {true, crashed, 2, []Standing{backer, {ID: "q", Follows: "p"}}, true},
		"one of two does not open":      {false, crashed, 2, []Standing{follower}, false},
		"one that is ahead keeps shut":  {false, crashed, 2, []Standing{follower, ahead}, false},
		"nobody opens an empty one":     {false, Standing{ID: "p"}, 1, []Standing{follower}, false},
		"asking nobody opens nothing":   {false, crashed, 0, nil, false},
	} {
		gate, want := Gate{Trusted: c.trusted}, Gate{Trusted: c.trusted}
		if c.want {
			want = Gate{Trusted: true, LeaseEnd: time.Minute + Lease}
		}
		if renewed := gate.Hear(time.Minute+Lease, c.self, c.asked, c.answers); renewed != c.want || gate != want {
			t.Errorf("%s: renewed is %t, and the gate %+v", name, renewed, gate)
		}
	}
}

func TestRestartedPrimaryIsTrustedFirstAndLeasedNext(t *testing.T) {
	var gate Gate
	self, answers := Standing{ID: "p", HasSlots: true}, []Standing{{ID: "r", Follows: "p"}}
	if gate.Hear(0, self, 1, answers) || gate != (Gate{Trusted: true}) {
		t.Errorf("the first poll leaves %+v", gate)
	}
	if !gate.Hear(Lease, self, 1, answers) || gate.LeaseEnd != Lease {
		t.Errorf("the second poll leaves %+v", gate)
	}
}

func TestOnlyAReplicaInSyncEndsGoingAlone(t *testing.T) {
	for name, c := range map[string]struct {
		answer Standing
		want   Gate
	}{
		"in sync":   {Standing{Follows: "p", Copy: Copy{Live: true}}, Gate{Trusted: true, LeaseEnd: Lease}},
		"restarted": {Standing{Follows: "p"}, Gate{Trusted: true, Alone: true, LeaseEnd: time.Minute}},
		"leaving":   {Standing{Follows: "p", Copy: Copy{Live: true}, Unwilling: true}, Gate{Trusted: true, Alone: true, LeaseEnd: time.Minute}},
	} {
		gate := Gate{Trusted: true, Alone: true, LeaseEnd: time.Minute}
		if gate.Hear(Lease, Standing{ID: "p", HasSlots: true, Copy: Copy{Live: true}}, 1, []Standing{c.answer}); gate != c.want {
			t.Errorf("%s: the gate is %+v", name, gate)
		}
	}
}

func TestNotice(t *testing.T) {
	for name, c := range map[string]struct {
		self       Standing
		lone, want bool
	}{
		"a replica, once promoted":  {Standing{Follows: "p"}, false, false},
		"a lone primary with slots": {Standing{HasSlots: true}, true, true},
		"a lone, empty primary":     {Standing{}, true, false},
		"a primary with replicas":   {Standing{HasSlots: true}, false, false},
	} {
		var gate Gate
		gate.Notice(0, c.self, c.lone)
		if got := gate.Writable(time.Second, Standing{HasSlots: true}, c.lone); got != c.want {
			t.Errorf("%s: writable is %t", name, got)
		}
	}
}

func TestLateGrantNeitherExtendsNorShortensALease(t *testing.T) {
	var gate Gate
	gate.Grant(time.Minute)
	gate.Grant(time.Second)
	if gate.LeaseEnd != time.Minute {
		t.Errorf("the lease ends at %s", gate.LeaseEnd)
	}
}

func TestHeirIsTheFreshestThatIsAble(t *testing.T) {
	at := func(offset int64) Copy { return Copy{History: "h", Offset: offset, Live: true} }
	unable := []Standing{
		{ID: "leaving", Follows: "p", Unwilling: true, Copy: at(9)},
		{ID: "barred", Follows: "p", Barred: true, Copy: at(9)},
		{ID: "stranger", Follows: "q", Copy: at(9)},
		{ID: "restarted", Follows: "p", Copy: Copy{History: "h", Offset: 9}},
	}
	if heir := Heir(Standing{ID: "p"}, unable); heir != nil {
		t.Errorf("picked %s", heir.ID)
	}
	able := []Standing{{ID: "a", Follows: "p", Copy: at(1)}, {ID: "b", Follows: "p", Copy: at(3)}, {ID: "c", Follows: "p", Copy: at(2)}}
	if heir := Heir(Standing{ID: "p"}, append(unable, able...)); heir == nil || heir.ID != "b" {
		t.Errorf("picked %+v, want b", heir)
	}
}

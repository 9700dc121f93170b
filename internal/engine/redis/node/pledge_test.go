package node

import (
	"testing"
	"time"
)

// pledgeTo is one that an agent of Protocol 0 has asked for.
func pledgeTo(primary string, now time.Duration) Pledge {
	return Pledge{to: primary, until: now + UnpledgedLease + LeaseMargin}
}

func TestAPledgeCoversTheLongestLeaseThatItRenewed(t *testing.T) {
	var pledge Pledge
	follower := Standing{Follows: "p"}
	answer := pledge.Answer(0, Caller{ID: "p", Lease: time.Minute}, follower)
	pledge.Answer(time.Second, Caller{ID: "p", Lease: Lease}, follower)
	if pledge.Backs(time.Minute) != "p" || pledge.Backs(time.Minute+LeaseMargin) != "" || !pledge.Binds("p") {
		t.Errorf("the pledge is %+v", pledge)
	}
	if whole, mixed := Pledged(time.Minute, []Standing{answer}), Pledged(time.Minute, []Standing{answer, follower}); whole != time.Minute || mixed != UnpledgedLease {
		t.Errorf("the answer covers %s, and %s beside that of an old agent", whole, mixed)
	}
}

func TestOnlyTheEndOfThatVeryContainerReleasesAPledge(t *testing.T) {
	for end, want := range map[Ending]string{{"p", 2000}: "", {"p", 1000}: "p", {"q", 2000}: "p"} {
		var pledge Pledge
		pledge.Answer(0, Caller{ID: "p", Lease: Lease, Born: 1000}, Standing{Follows: "p"})
		if pledge.Release(end); pledge.Backs(0) != want {
			t.Errorf("after %+v it backs %q", end, pledge.Backs(0))
		}
	}
}

func TestAnswer(t *testing.T) {
	const now = time.Second
	old, follower, moved := pledgeTo("p", 0), Standing{Follows: "p"}, Standing{Follows: "q"}
	for name, c := range map[string]struct {
		caller Caller
		self   Standing
		want   Pledge
	}{
		"its primary renews it":           {Caller{ID: "p", Writable: true}, follower, pledgeTo("p", now)},
		"also when its lease has ended":   {Caller{ID: "p"}, follower, pledgeTo("p", now)},
		"but not when barred":             {Caller{ID: "p", Writable: true}, Standing{Follows: "p", Barred: true}, old},
		"a restarted primary ends it":     {Caller{ID: "p", Untrusted: true}, follower, Pledge{to: "p"}},
		"a stranger changes nothing":      {Caller{ID: "q", Writable: true}, follower, old},
		"nor does a count of the voters":  {Caller{}, Standing{}, old},
		"nor a closed successor":          {Caller{ID: "q"}, moved, old},
		"nor one that has restarted":      {Caller{ID: "q", Untrusted: true}, moved, old},
		"an open successor takes it over": {Caller{ID: "q", Writable: true}, moved, pledgeTo("q", now)},
	} {
		pledge := old
		if answer := pledge.Answer(now, c.caller, c.self); pledge != c.want || answer.Backs != c.want.Backs(now) {
			t.Errorf("%s: the pledge is %+v, and the answer backs %q", name, pledge, answer.Backs)
		}
	}
}

func TestPledgePassesToAClosedSuccessorOnceTheLeaseIsOver(t *testing.T) {
	for now, want := range map[time.Duration]string{UnpledgedLease + LeaseMargin - 1: "p", UnpledgedLease + LeaseMargin: "q"} {
		pledge := pledgeTo("p", 0)
		if got := pledge.Answer(now, Caller{ID: "q"}, Standing{Follows: "q"}).Backs; got != want {
			t.Errorf("at %s it backs %q", now, got)
		}
	}
}

func TestPledgeEndsWhenItsPrimaryStepsDown(t *testing.T) {
	pledge := pledgeTo("p", 0)
	if pledge.Hear([]Standing{{ID: "p"}, {ID: "s", Follows: "r"}}); pledge.Backs(0) != "p" {
		t.Error("it ended while the primary leads")
	}
	if pledge.Hear([]Standing{{ID: "p", Follows: "r"}}); pledge.Backs(0) != "" {
		t.Error("it lasts although the primary follows")
	}
}

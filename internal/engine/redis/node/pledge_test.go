package node

import (
	"testing"
	"time"
)

func TestAnswer(t *testing.T) {
	const now = time.Second
	old, follower, moved := PledgeTo("p", 0), Standing{Follows: "p"}, Standing{Follows: "q"}
	for name, c := range map[string]struct {
		caller Caller
		self   Standing
		want   Pledge
	}{
		"its primary renews it":           {Caller{ID: "p", Writable: true}, follower, PledgeTo("p", now)},
		"also when its lease has ended":   {Caller{ID: "p"}, follower, PledgeTo("p", now)},
		"but not when barred":             {Caller{ID: "p", Writable: true}, Standing{Follows: "p", Barred: true}, old},
		"a restarted primary ends it":     {Caller{ID: "p", Untrusted: true}, follower, Pledge{}},
		"a stranger changes nothing":      {Caller{ID: "q", Writable: true}, follower, old},
		"nor does a count of the voters":  {Caller{}, Standing{}, old},
		"nor a closed successor":          {Caller{ID: "q"}, moved, old},
		"nor one that has restarted":      {Caller{ID: "q", Untrusted: true}, moved, old},
		"an open successor takes it over": {Caller{ID: "q", Writable: true}, moved, PledgeTo("q", now)},
	} {
		pledge := old
		if answer := pledge.Answer(now, c.caller, c.self); pledge != c.want || answer.Backs != c.want.to {
			t.Errorf("%s: the pledge is %+v, and the answer backs %q", name, pledge, answer.Backs)
		}
	}
}

func TestPledgePassesToAClosedSuccessorOnceTheLeaseIsOver(t *testing.T) {
	for now, want := range map[time.Duration]string{LeaseOver - 1: "p", LeaseOver: "q"} {
		pledge := PledgeTo("p", 0)
		if got := pledge.Answer(now, Caller{ID: "q"}, Standing{Follows: "q"}).Backs; got != want {
			t.Errorf("at %s it backs %q", now, got)
		}
	}
}

func TestPledgeEndsWhenItsPrimaryStepsDown(t *testing.T) {
	pledge := PledgeTo("p", 0)
	if pledge.Hear([]Standing{{ID: "p"}, {ID: "s", Follows: "r"}}); pledge.Backs(0) != "p" {
		t.Error("it ended while the primary leads")
	}
	if pledge.Hear([]Standing{{ID: "p", Follows: "r"}}); pledge.Backs(0) != "" {
		t.Error("it lasts although the primary follows")
	}
}

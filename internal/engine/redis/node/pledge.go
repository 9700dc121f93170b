package node

import (
	"cmp"
	"slices"
	"time"
)

// Pledge is a replica's memory of the last lease that it may have renewed. While that lease can run, the replica
// neither takes writes nor confirms a successor, since a partition that comes in stages can let the servers elect
// one early. It outlives the server. Times are on the agent's own monotonic clock.
type Pledge struct {
	to    string
	until time.Duration
	// binding means that this primary takes a lease from nothing but pledges, and born is when its agent started.
	binding bool
	born    int64
}

// FirstPledge is that of an agent that has just started, since the one before it may just have renewed a lease.
func FirstPledge(primary string, settings *Settings) Pledge {
	return Pledge{to: primary, until: max(settings.Lease(), UnpledgedLease) + LeaseMargin}
}

// Binds reports whether the end of the pledge is the end of what this member has given the primary.
func (p *Pledge) Binds(primary string) bool { return p.binding && p.to == primary }

// Backs returns the node ID of the primary whose lease may still run, or "".
func (p *Pledge) Backs(now time.Duration) string {
	if now >= p.until {
		return ""
	}
	return p.to
}

// Answer takes in a poll, and returns the standing to answer it with.
func (p *Pledge) Answer(now time.Duration, caller Caller, self Standing) Standing {
	// A successor that takes writes has been handed its role, or has waited already.
	free := caller.Writable || p.Backs(now) == "" || p.to == caller.ID
	switch {
	case caller.ID == "" || caller.ID != self.Follows || !free:
	case caller.Untrusted:
		*p = Pledge{to: caller.ID, binding: caller.Lease > 0, born: caller.Born}
	case !self.Fenced():
		until := now + cmp.Or(caller.Lease, UnpledgedLease) + LeaseMargin
		if p.to == caller.ID && p.binding { // An earlier lease may have been longer.
			until = max(until, p.until)
		}
		*p = Pledge{to: caller.ID, until: until, binding: caller.Lease > 0, born: caller.Born}
	}
	self.Backs, self.Lease = p.Backs(now), caller.Lease
	return self
}

// Release ends a pledge to an agent whose container has ended, and reports whether it did.
func (p *Pledge) Release(end Ending) bool {
	ended := p.Binds(end.ID) && p.born < end.At
	if ended {
		p.until = 0
	}
	return ended
}

// Pledged is how long a lease the answers to a poll cover. An agent of Protocol 0 ignores what it was asked for.
func Pledged(asked time.Duration, answers []Standing) time.Duration {
	for _, answer := range answers {
		asked = min(asked, cmp.Or(answer.Lease, UnpledgedLease))
	}
	return asked
}

// Hear takes in the answers to this member's own poll, and ends a pledge to a primary that has stepped down.
func (p *Pledge) Hear(answers []Standing) {
	if steppedDown(p.to, answers) {
		*p = Pledge{}
	}
}

func steppedDown(id string, answers []Standing) bool {
	return slices.ContainsFunc(answers, func(peer Standing) bool { return peer.ID == id && peer.Follows != "" })
}

// BacksRivalOf reports whether the member may have renewed a lease, still running, of another primary than this one.
func (s Standing) BacksRivalOf(primary string) bool { return s.Backs != "" && s.Backs != primary }

package node

import (
	"slices"
	"time"
)

// Pledge is a replica's memory of the last lease that it may have renewed. While that lease can run, the replica
// neither takes writes nor confirms a successor, since a partition that comes in stages can let the servers elect
// one early. It outlives the server. Times are on the agent's own monotonic clock.
type Pledge struct {
	to    string
	until time.Duration
}

// PledgeTo returns the pledge of a replica that renews the lease of the given primary now.
func PledgeTo(primary string, now time.Duration) Pledge { return Pledge{primary, now + LeaseOver} }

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
		*p = Pledge{}
	case !self.Fenced():
		*p = PledgeTo(caller.ID, now)
	}
	self.Backs = p.Backs(now)
	return self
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

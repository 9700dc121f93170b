package plan

import (
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
)

const (
	// reconnectTime is how long clients take to try a brick again.
	reconnectTime = 4 * time.Second
	// clientPatience is how long a client that has not found a brick again holds up a restart.
	clientPatience = 2 * lifecycle.Patience
)

// Expendable proves, if it can, that all that the member's volume may hold is served by other members now.
// Two bricks have every write between them, but if each lacks some of one file, only the third can heal it.
func (p *Pool) Expendable(from *lifecycle.Member) proof.Proof {
	m := p.member(from.Name)
	hasFiles := m != nil && m.seen != nil && m.seen.HasFiles
	switch {
	case !p.snapshot.Record.Bootstrapped && p.memory.Size == 0:
		return proof.Empty(from.Name, proof.Look{Taken: true, FoundData: hasFiles})
	case m == nil || m.index < 0:
		neverListed := p.memory.Size > 0 && from.Ordinal >= p.memory.Size && p.volume.IndexOf(from.Name) < 0
		return proof.Empty(from.Name, proof.Look{Taken: neverListed || p.whole() && m != nil && m.seen != nil, FoundData: hasFiles && !neverListed})
	}
	var parts []proof.Part
	for _, mate := range p.mates(m) {
		var part proof.Part
		// Deleted volumes go first, and must not wait for one another.
		if p.mayLeaveTo(m, mate).Wait == "" && (p.doomed(m) || !p.doomed(mate)) {
			part = proof.Part{mate.Name}
		}
		parts = append(parts, part)
	}
	return proof.Served(m.Name, parts...)
}

func (p *Pool) doomed(m *member) bool { return m.Claim == nil || m.Claim.Terminating }

// MayRetire lets only a member go that never had a brick.
func (p *Pool) MayRetire(from *lifecycle.Member) lifecycle.Verdict {
	switch m := p.member(from.Name); {
	case m == nil || p.spare(m):
	case m.Ordinal < p.memory.Size: // An older record has let this spec pass.
		refusal := lifecycle.Findingf(v1.ReasonSpecRefused, "members: the pool has %d and cannot shrink; raise members again", p.memory.Size)
		return lifecycle.Verdict{Wait: refusal.Message, Blocker: refusal}
	default:
		return lifecycle.Waitf("it may be part of the volume, which cannot shrink")
	}
	return lifecycle.Verdict{}
}

// MayStop says whether a member can restart now.
func (p *Pool) MayStop(from *lifecycle.Member, _ []*lifecycle.Member) lifecycle.Verdict {
	m := p.member(from.Name)
	switch {
	case m == nil:
		return lifecycle.Verdict{} // It has been retired.
	case p.changing:
		return lifecycle.Waitf("the volume is being changed")
	case m.seen != nil && !p.online(m):
		return lifecycle.Verdict{} // It serves nothing, and the new spec may be the cure.
	case p.volume == nil:
		return lifecycle.Waitf("no member that answers has the volume")
	case p.volume.NeedsAll():
		return lifecycle.Waitf("it takes all three of each set until a rebuild has two current copies")
	case p.rebalancing() > 0:
		return lifecycle.Waitf("the rebalance comes first")
	}
	for _, mate := range p.mates(m) {
		if verdict := p.mayLeaveTo(m, mate); verdict.Wait != "" {
			return verdict
		}
	}
	return lifecycle.Verdict{}
}

// mayLeaveTo says whether mate can do without m.
func (p *Pool) mayLeaveTo(m, mate *member) lifecycle.Verdict {
	switch {
	case m.seen != nil && m.seen.Heals.Behind[mate.index] > 0:
		return lifecycle.Waitf("it is a source of %d pending heals for %s", m.seen.Heals.Behind[mate.index], mate.Name)
	case !p.serves(mate) || !mate.Staying():
		return lifecycle.Waitf("the quorum rests on it while %s is not ready", mate.Name)
	case p.behind(mate) > 0:
		return lifecycle.Waitf("%s has %d pending heals", mate.Name, p.behind(mate))
	case mate.seen.Uptime < reconnectTime:
		return lifecycle.Waitf("clients are reconnecting to %s", mate.Name)
	case m.seen == nil || mate.seen.Uptime > clientPatience:
		return lifecycle.Verdict{}
	}
	// A client that is left with one brick fails its writes.
	for _, client := range m.seen.Clients {
		if !slices.Contains(mate.seen.Clients, client) {
			return lifecycle.Waitf("the client at %s has not reconnected to %s", client, mate.Name)
		}
	}
	return lifecycle.Verdict{}
}

// HandOver has no meaning in a pool.
func (*Pool) HandOver(*lifecycle.Member, func(*lifecycle.Member) bool) lifecycle.Verdict {
	return lifecycle.Verdict{Never: "the members of a pool are equals"}
}

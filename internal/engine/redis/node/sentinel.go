package node

import (
	"slices"
	"time"
)

// The groups of a Redis.
const (
	DataGroup     = "redis"
	SentinelGroup = "sentinel"
)

// SentinelPort is where Sentinels listen. SentinelInnerPort takes TLS while their agents hold that.
const SentinelPort, SentinelInnerPort = 26379, 26380

// SentinelUser is the ACL user with which Sentinels log in to servers and to each other.
const SentinelUser = "drover-sentinel"

const (
	// StrayTime is how long a server may keep a role or a primary that Sentinel has given it, before the roster must agree.
	StrayTime = 6 * time.Second
	// ReassertTime is how long Sentinels may name another primary that begins no term.
	ReassertTime = 3 * time.Second
	// electionMargin lifts an elected primary above hand-overs that the Sentinels never heard of.
	// They renew its lease, so it is the one that has gone on taking writes.
	electionMargin = 100
)

// BeginElectedTerm makes a replica that Sentinel has promoted the primary, once a Sentinel names it under a newer epoch than the last term.
func (r *Roster) BeginElectedTerm() bool {
	for _, peer := range r.Peers {
		if !peer.Silent && peer.Names.ID == r.Self.ID && peer.Names.Epoch > r.Self.Primary.Epoch {
			r.Lead(peer.Names.Epoch + electionMargin)
			return true
		}
	}
	return false
}

// Disowned reports whether this is the primary, and a Sentinel names another that its term does not outrank.
func (r *Roster) Disowned() bool {
	return r.Leads() && slices.ContainsFunc(r.Peers, func(peer Card) bool {
		return !peer.Silent && peer.Names.ID != r.Self.ID && peer.Names.Epoch >= r.Self.Primary.Epoch
	})
}

// Sentinels returns the cards of the first so many.
func (r *Roster) Sentinels(count int) []Card {
	return slices.DeleteFunc(slices.Clone(r.Peers), func(card Card) bool { return card.Sentinel == 0 || card.Sentinel > count })
}

// At returns the ID of the member that Sentinels find at an address, or "". A member that has lost its volume leaves its old card there.
func (r *Roster) At(address Announce) (id string) {
	for _, card := range r.Peers {
		if card.Announce == address && card.Sentinel == 0 && (id == "" || !card.Silent) {
			id = card.ID
		}
	}
	return id
}

// Watch is what a Sentinel watches, by address.
type Watch struct {
	Primary             Announce
	Replicas, Sentinels []Announce
}

// Watch returns what this Sentinel should watch. Its Primary is zero until there is one with an address.
func (r *Roster) Watch(sentinels int) (watch Watch) {
	if primary := r.Find(r.Self.Primary.ID); primary != nil {
		watch.Primary = primary.Announce
	}
	for _, card := range r.Peers {
		switch address := card.Announce; {
		case address.Host == "" || address == watch.Primary || card.Sentinel > sentinels:
		case card.Sentinel > 0:
			watch.Sentinels = append(watch.Sentinels, address)
		case card.Joined && !slices.Contains(watch.Replicas, address):
			watch.Replicas = append(watch.Replicas, address)
		}
	}
	return watch
}

// Equal ignores the order.
func (w Watch) Equal(other Watch) bool {
	same := func(some, others []Announce) bool {
		return len(some) == len(others) && !slices.ContainsFunc(some, func(address Announce) bool { return !slices.Contains(others, address) })
	}
	return w.Primary == other.Primary && same(w.Replicas, other.Replicas) && same(w.Sentinels, other.Sentinels)
}

// Endorsement is the answers to one poll of a primary that has Sentinels.
type Endorsement struct{ Replicas, Sentinels []Standing }

// Deposes reports whether Sentinel has promoted a replica, after which every write that the primary takes is lost.
func (e Endorsement) Deposes() bool {
	return slices.ContainsFunc(e.Replicas, func(replica Standing) bool { return replica.Promoted })
}

// Renews reports whether the primary with this roster has the word of most Sentinels, or of every member that they could elect.
// Either shares a pledge with whatever confirms a successor.
func (e Endorsement) Renews(primary *Roster, sentinels int) bool {
	confirms := func(answer Standing) bool {
		return answer.Follows == primary.Self.ID && answer.Backs == primary.Self.ID && !answer.Barred
	}
	votes, unanimous := 0, len(e.Replicas) > 0
	for _, answer := range e.Sentinels {
		if confirms(answer) {
			votes++
		}
	}
	for _, card := range primary.Peers {
		unanimous = unanimous && (!card.Joined || slices.ContainsFunc(e.Replicas, func(answer Standing) bool { return answer.ID == card.ID && confirms(answer) }))
	}
	return !e.Deposes() && (votes > sentinels/2 || unanimous)
}

// Fit reports whether a member is a replica that may succeed its primary.
func (s Standing) Fit() bool { return s.Follows != "" && s.Copy.Live && !s.Unwilling && !s.Barred }

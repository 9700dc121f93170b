package redissim

import (
	"slices"
	"time"

	"drover.dev/drover/internal/engine/redis/slots"
)

// table is nodes.conf: what a server knows of the cluster. Every change to it is on the disk at once.
type table struct {
	self *peer
	// peers includes self.
	peers                  []*peer
	currentEpoch, lastVote uint64
	migrating, importing   markers
	// saved is the text that is on the disk.
	saved string
}

// peer is what a server believes about one node.
type peer struct {
	// ip is empty once another node has answered there.
	id, ip   string
	hostname string
	// A replica's primary may be unknown.
	replica bool
	follows string
	epoch   uint64
	slots   slots.Set
	contact
}

// contact is the part of a peer that a restart forgets.
type contact struct {
	linked, suspected, failed                      bool
	pingSent, nextPing, heardAt, failedAt, votedAt time.Duration
	// accusers are the primaries that have lately reported the node as failing.
	accusers map[string]time.Duration
}

func (p *peer) failing() bool { return p.suspected || p.failed }
func (p *peer) votes() bool   { return !p.replica && !p.slots.Empty() }

// markers holds the open slots, by the node at their other end.
type markers map[string]slots.Set

func (m markers) all() (open slots.Set) {
	for _, set := range m {
		open = open.Union(set)
	}
	return open
}

func (m markers) clear(set slots.Set) {
	for id := range m {
		if m[id] = m[id].Minus(set); m[id].Empty() {
			delete(m, id)
		}
	}
}

func (m markers) peerOf(slot int) string {
	for id, set := range m {
		if set.Has(slot) {
			return id
		}
	}
	return ""
}

func newTable(id string) *table {
	self := &peer{id: id}
	return &table{self: self, peers: []*peer{self}, migrating: markers{}, importing: markers{}}
}

func (t *table) find(id string) *peer {
	for _, p := range t.peers {
		if p.id == id {
			return p
		}
	}
	return nil
}

// leaderOf is the node whose slots and epoch p speaks for.
func (t *table) leaderOf(p *peer) *peer {
	if p.follows != "" {
		if primary := t.find(p.follows); primary != nil {
			return primary
		}
	}
	return p
}

func (t *table) give(set slots.Set, to *peer) {
	for _, p := range t.peers {
		if p != to && overlap(p.slots, set) {
			p.slots = p.slots.Minus(set)
		}
	}
	to.slots = to.slots.Union(set)
}

func (t *table) drop(gone *peer) {
	t.peers = slices.DeleteFunc(t.peers, func(p *peer) bool { return p == gone })
	delete(t.migrating, gone.id)
	delete(t.importing, gone.id)
	for _, p := range t.peers {
		if delete(p.accusers, gone.id); p.follows == gone.id {
			p.follows = ""
		}
	}
}

// bumpEpoch takes a new epoch without a vote, unless the server has the highest already.
func (t *table) bumpEpoch() {
	highest := t.currentEpoch
	for _, p := range t.peers {
		highest = max(highest, p.epoch)
	}
	if t.self.epoch == 0 || t.self.epoch != highest {
		t.currentEpoch++
		t.self.epoch = t.currentEpoch
	}
}

func (t *table) quorum() int {
	voters := 0
	for _, p := range t.peers {
		if p.votes() {
			voters++
		}
	}
	return voters/2 + 1
}

// overlap is Intersect without the allocation.
func overlap(a, b slots.Set) bool {
	for _, x := range a {
		for _, y := range b {
			if x.First <= y.Last && y.First <= x.Last {
				return true
			}
		}
	}
	return false
}

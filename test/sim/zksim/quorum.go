package zksim

import (
	"math/bits"

	"drover.dev/drover/internal/engine/zookeeper/peer"
)

// idSet has a bit for each server.
type idSet uint64

func only(id peer.ID) idSet { return 1 << id }

func setOf(ids []peer.ID) (set idSet) {
	for _, id := range ids {
		set |= only(id)
	}
	return set
}

func (s idSet) has(id peer.ID) bool { return s&only(id) != 0 }

func (s idSet) all(yield func(peer.ID) bool) {
	for ; s != 0 && yield(peer.ID(bits.TrailingZeros64(uint64(s)))); s &= s - 1 {
	}
}

func (s idSet) votersOf(m peer.Membership) int { return bits.OnesCount64(uint64(s & setOf(m.Voters))) }

// carries does its own sum, so that it shares no mistake with the product.
func (s idSet) carries(m peer.Membership) bool { return 2*s.votersOf(m) > len(m.Voters) }

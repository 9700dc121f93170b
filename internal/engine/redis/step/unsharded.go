package step

import (
	"fmt"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/lifecycle"
)

// Amendment is a step for a Redis. What a RedisCluster tells a server goes to its agent's roster.
func Amendment(action lifecycle.Step) (Peer, node.Amendment, error) {
	switch s := action.(type) {
	case Meet:
		var ips []string
		for _, other := range s.Others {
			ips = append(ips, other.IP)
		}
		return s.Peer, node.Amendment{Meet: ips}, nil
	case Forget:
		return s.Peer, node.Amendment{Forget: s.IDs}, nil
	case Replicate:
		return s.Peer, node.Amendment{Join: s.Primary.ID}, s.Proof.Allows(s.Peer.Name)
	case TakeOver:
		return s.Peer, node.Amendment{Follows: s.Follows, Lead: s.Epoch}, nil
	case Assign:
		return s.Peer, node.Amendment{Lead: s.Epoch}, nil
	}
	return Peer{}, node.Amendment{}, fmt.Errorf("%T is not a step of a Redis", action)
}

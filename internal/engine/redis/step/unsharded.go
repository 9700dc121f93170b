package step

import (
	"context"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/lifecycle"
)

// RunUnsharded runs a step for a Redis. What a RedisCluster tells a server goes to its agent's roster.
func RunUnsharded(ctx context.Context, action lifecycle.Step, fleet Fleet) error {
	amend := func(peer Peer, change node.Amendment) error {
		change.ID = peer.ID
		return fleet.Amend(ctx, peer, change)
	}
	switch s := action.(type) {
	case Meet:
		var ips []string
		for _, other := range s.Others {
			ips = append(ips, other.IP)
		}
		return amend(s.Peer, node.Amendment{Meet: ips})
	case Forget:
		return amend(s.Peer, node.Amendment{Forget: s.IDs})
	case Replicate:
		if err := s.Proof.Allows(s.Peer.Name); err != nil {
			return err
		}
		return amend(s.Peer, node.Amendment{Join: s.Primary.ID})
	case TakeOver:
		return amend(s.Peer, node.Amendment{Follows: s.Follows, Lead: s.Epoch})
	case Assign:
		return amend(s.Peer, node.Amendment{Lead: s.Epoch})
	}
	return lifecycle.RunStep(ctx, action, fleet)
}

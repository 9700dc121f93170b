package member

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/redis/node"
)

// A Service takes a second or more to move. Until then the former primary would answer its writers with READONLY, which few clients
// get over. So its server leaves the pod's port to the agent, which passes new connections on to the primary.

// proxiesFollow is how long after a Service has changed the nodes may still go by its old state.
const proxiesFollow = 3 * time.Second

const (
	bindAll      = "* -::*"
	bindLoopback = agent.Loopback + " -::1"
)

// relay changes under both Member.acting and Member.mu, but for reroutedAt, which needs only mu.
type relay struct {
	forwarder
	hangUp context.CancelFunc
	// led means that the Service may lead here. reroutedAt is when the operator said that it no longer does, or 0.
	led        bool
	reroutedAt time.Duration
}

func (u *unsharded) relays() (now, ending bool) {
	return u.relay.hangUp != nil, u.relay.reroutedAt != 0
}

func (u *unsharded) rerouted(context.Context, protocol.Nothing) error {
	u.update(func() { u.relay.reroutedAt = cmp.Or(u.relay.reroutedAt, u.clock()) })
	return nil
}

// relayDue is false while the primary is silent, since its IP may pass to a stranger. It needs acting.
func (u *unsharded) relayDue(roster *node.Roster) (due bool) {
	u.update(func() {
		if r := &u.relay; roster.Leads() {
			r.led, r.reroutedAt = true, 0
		} else if r.reroutedAt != 0 && u.clock()-r.reroutedAt > proxiesFollow {
			r.led = false
		}
		primary := roster.Find(roster.Self.Follows())
		due = u.relay.led && primary != nil && !primary.Silent
	})
	return due
}

// beginRelay needs acting.
func (u *unsharded) beginRelay(ctx context.Context, run *run) error {
	if u.relay.hangUp != nil {
		return nil
	}
	run.role.rebound = true
	if err := u.set(ctx, run, map[string]string{"bind": bindLoopback}); err != nil {
		return err
	}
	bound := u.splitter.Bind(agent.Loopback)
	relaying, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	u.update(func() { u.relay.hangUp = hangUp })
	if err := errors.Join(bound, u.relay.open(relaying, u.host, u.host.IP, node.Port, u.relayTarget)); err != nil {
		return errors.Join(err, u.endRelay(ctx, run))
	}
	return nil
}

// relayTarget keeps Sentinels with the server that they mean.
func (u *unsharded) relayTarget(from string) string {
	roster := u.roster()
	primary := roster.Find(roster.Self.Follows())
	if primary == nil || slices.ContainsFunc(roster.Peers, func(peer node.Card) bool { return peer.Sentinel > 0 && peer.IP == from }) {
		return agent.Loopback
	}
	return primary.IP
}

// endRelay gives the port back to the server, if one runs. Clients that were passed on then connect anew. It needs acting.
func (u *unsharded) endRelay(ctx context.Context, run *run) error {
	if hangUp := u.relay.hangUp; hangUp != nil {
		defer hangUp()
		u.relay.close()
		u.update(func() { u.relay.hangUp = nil })
		u.host.Process.Alert()
	}
	if err := u.splitter.Bind(""); err != nil || run == nil || !run.role.rebound {
		return err
	}
	return u.set(ctx, run, map[string]string{"bind": bindAll})
}

func (u *unsharded) linger(ctx context.Context) {
	for relays := true; relays; relays = relays && agent.Pause(ctx, eagerInterval) {
		u.update(func() { relays, _ = u.relays() })
	}
}

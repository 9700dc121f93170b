package member

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strings"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/follower"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/vfs"
)

// A member becomes the replica of a stand-in only before its first start on an empty volume. So no setting, however stale,
// can make one that has data of its own follow the source again.

// followerState is the member as its follower sees it.
func (m *Member) followerState() follower.State {
	m.mu.Lock()
	defer m.mu.Unlock()
	state, stored := follower.State{Sharded: m.host.Group != node.DataGroup, History: m.copy.History, Offset: m.copy.Offset}, m.stored.Get()
	if stored == nil {
		return state
	}
	state.Order, state.TakenOver = stored.Settings.Follow, stored.Fence != 0
	if identity := m.identity.Get(); stored.Settings.Stage().UsesTLS() && identity != nil {
		state.Certificate = &identity.Pair
	} else if stored.Settings.PrivateBus && state.Order.Copies() {
		shared, _ := pki.Shared(m.host.Key.Password("bus")) // The server could not have started otherwise.
		state.Certificate = &shared
	}
	return state
}

// readsFromCopy keeps a follower in its Services while the source is away. It needs mu.
func (m *Member) readsFromCopy() bool {
	return node.IsStandIn(m.view.Self().Follows) && m.copy.History != ""
}

// followStandIn writes the first nodes.conf, since a cluster's server refuses REPLICAOF.
func (b *bus) followStandIn(order *node.Follow) error {
	if vfs.Exists(b.host.DataPath(nodesFile)) {
		return nil
	}
	var text strings.Builder
	for shard, owned := range order.Shards {
		id := node.StandIn(shard)
		fmt.Fprintf(&text, "%s %s:%d@%d,,tls-port=%d,shard-id=%s master - 0 0 %d disconnected %s\n",
			id, agent.Loopback, node.FeedPort, node.StandInBusPort(shard), node.FeedPort, id, node.StandInEpoch(shard), owned)
	}
	self := make([]byte, 20)
	_, _ = rand.Read(self) // It never fails.
	fmt.Fprintf(&text, "%s %s:%d@%d myself,slave %s 0 0 0 connected\n", hex.EncodeToString(self), b.host.IP, node.Port, node.BusPort, node.StandIn(order.Shard))
	fmt.Fprintf(&text, "vars currentEpoch %d lastVoteEpoch 0\n", len(order.Shards))
	return vfs.ReplaceFile(b.host.DataPath(nodesFile), []byte(text.String()), true)
}

func (u *unsharded) followStandIn(*node.Follow) error {
	return u.keeper.Change(func(roster *node.Roster) {
		if term := (node.Term{ID: node.StandIn(0), Epoch: 1}); roster.Self.Primary.ID == "" {
			roster.Self.Primary, roster.Self.Joined = term, true
			feed := node.Announce{Host: agent.Loopback, Port: node.FeedPort}
			roster.Peers = append(roster.Peers, node.Card{ID: term.ID, IP: feed.Host, Announce: feed, Primary: term, Joined: true})
		}
	})
}

// Package source talks to a Redis or Valkey that Drover does not run: it finds the primaries, asks for their stream of writes, and fences them.
// Nothing but Fence and Lift changes the source.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/follow"
)

// Source is safe for concurrent use.
type Source struct {
	given follow.Source
	dial  channel.Dialer

	mu      sync.Mutex
	clients map[login]*redis.Client
}

type login struct {
	address   string
	anonymous bool
}

// Open connects to nothing yet.
func Open(given follow.Source, dial channel.Dialer) *Source {
	return &Source{given: given, dial: dial, clients: map[login]*redis.Client{}}
}

// Close ends all connections but streams.
func (s *Source) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, client := range s.clients {
		_ = client.Close()
	}
}

func (s *Source) connect(ctx context.Context, address string) (net.Conn, error) {
	return s.given.Connect(ctx, s.dial, address)
}

func (s *Source) newClient(to login) *redis.Client {
	user, password := s.given.User, s.given.Password
	if to.anonymous {
		user, password = "", ""
	}
	return dial.Through(func(ctx context.Context) (net.Conn, error) { return s.connect(ctx, to.address) }, to.address, user, password)
}

func (s *Source) client(to login) *redis.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clients[to] == nil {
		s.clients[to] = s.newClient(to)
	}
	return s.clients[to]
}

// Server is a client of the one at an address.
func (s *Source) Server(address string) *redis.Client { return s.client(login{address: address}) }

// Shard is one of the source's, as the server at its address describes it. A source that is no cluster has one, with every slot.
type Shard struct {
	Slots slots.Set
	// Address is the primary's. ID and Replicas are known only in a cluster.
	Address, ID string
	Replicas    []string
}

// Clustered reports whether it belongs to a cluster.
func (s Shard) Clustered() bool { return s.ID != "" }

// Shards lists them by their first slot.
func (s *Source) Shards(ctx context.Context) ([]Shard, error) {
	if s.given.MasterName != "" {
		address, err := s.askSentinel(ctx)
		return []Shard{{Slots: slots.All(), Address: address}}, err
	}
	text, err := s.Server(s.given.Address).Info(ctx).Result()
	address := s.given.Address
	switch info := node.ParseInfo(text); {
	case err != nil:
		return nil, explain(address, err)
	case info.Clustered:
		return s.clusterShards(ctx)
	case info.History == "":
		return nil, protocol.Lasting("%s is a Sentinel or a proxy; give a server's address, or follow.sentinelMasterName", address)
	case info.Replica && info.PrimaryPort == node.FeedPort:
		return nil, fmt.Errorf("%s is itself following a source", address)
	case info.Replica:
		address = net.JoinHostPort(info.PrimaryIP, strconv.Itoa(info.PrimaryPort))
	}
	return []Shard{{Slots: slots.All(), Address: address}}, nil
}

func (s *Source) askSentinel(ctx context.Context) (string, error) {
	ask := func(anonymous bool) ([]string, error) {
		return s.client(login{s.given.Address, anonymous}).Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", s.given.MasterName).StringSlice()
	}
	address, err := ask(true) // Many Sentinels have no password, or not the servers' users.
	if redis.HasErrorPrefix(err, "NOAUTH") || redis.HasErrorPrefix(err, "NOPERM") {
		address, err = ask(false)
	}
	switch {
	case errors.Is(err, redis.Nil) || err == nil && len(address) != 2:
		return "", protocol.Lasting("the Sentinel at %s knows no primary by the name %q", s.given.Address, s.given.MasterName)
	case err != nil:
		return "", explain(s.given.Address, err)
	}
	return net.JoinHostPort(address[0], address[1]), nil
}

func (s *Source) clusterShards(ctx context.Context) (shards []Shard, err error) {
	ranges, err := s.Server(s.given.Address).ClusterSlots(ctx).Result() //nolint:staticcheck // It has the addresses for clients, in every version.
	if err != nil {
		return nil, explain(s.given.Address, err)
	}
	slices.SortFunc(ranges, func(a, b redis.ClusterSlot) int { return cmp.Compare(a.Start, b.Start) })
	for _, owned := range ranges {
		if len(owned.Nodes) == 0 {
			continue
		}
		primary := owned.Nodes[0]
		if node.IsStandIn(primary.ID) {
			return nil, fmt.Errorf("%s is itself following a source", s.given.Address)
		}
		at := slices.IndexFunc(shards, func(shard Shard) bool { return shard.ID == primary.ID })
		if at < 0 {
			at, shards = len(shards), append(shards, Shard{ID: primary.ID, Address: s.complete(primary.Addr)})
			for _, replica := range owned.Nodes[1:] {
				shards[at].Replicas = append(shards[at].Replicas, s.complete(replica.Addr))
			}
		}
		shards[at].Slots = shards[at].Slots.Union(slots.Set{{First: owned.Start, Last: owned.End}})
	}
	return shards, nil
}

// complete fills in the host, which a server leaves out where it is the one that was called.
func (s *Source) complete(address string) string {
	host, port, _ := net.SplitHostPort(address)
	return net.JoinHostPort(cmp.Or(host, s.given.Host()), port)
}

// Primary is a shard's, by its own word.
type Primary struct {
	Shard
	node.Info
	// Moving means that slots are on their way to it or from it.
	Moving bool
}

// Primary makes sure that the server at the shard's address is the one that was meant, since a pod's IP can pass to a stranger.
func (s *Source) Primary(ctx context.Context, shard Shard) (*Primary, error) {
	text, err := s.Server(shard.Address).Info(ctx).Result()
	primary := &Primary{Shard: shard, Info: node.ParseInfo(text)}
	switch {
	case err != nil:
		return nil, explain(shard.Address, err)
	case primary.Replica || primary.Info.Clustered != shard.Clustered():
		return nil, fmt.Errorf("the source names %s as its primary, which that is not", shard.Address)
	case !shard.Clustered():
		for _, link := range primary.Links {
			if link.Port != 0 { // Followers announce none.
				primary.Replicas = append(primary.Replicas, net.JoinHostPort(link.IP, strconv.Itoa(link.Port)))
			}
		}
		return primary, nil
	}
	view, err := dial.View(ctx, s.Server(shard.Address))
	self := view.Self()
	switch {
	case err != nil:
		return nil, explain(shard.Address, err)
	case self.ID != shard.ID || self.Slots.Empty():
		return nil, fmt.Errorf("the source names %s as the primary of slots %s, which that is not", shard.Address, shard.Slots)
	}
	primary.Slots, primary.Moving = self.Slots, self.Open()
	return primary, nil
}

// explain makes an error Lasting if the source has said no, and not only "not now".
func explain(address string, err error) error {
	says := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) })
	}
	switch _, answered := errors.AsType[redis.Error](err); {
	case errors.Is(err, protocol.ErrLasting):
		return protocol.Lasting("%s: %w", address, err)
	case says("WRONGPASS", "NOAUTH", "invalid password"):
		return protocol.Lasting("%s refuses the login (%w); check follow.user, follow.secretName and follow.key", address, err)
	case says("NOPERM", "DENIED", "unknown command", "unknown subcommand"):
		return protocol.Lasting("%s refuses a command that Drover needs: %w", address, err)
	case answered:
		return fmt.Errorf("%s is not ready: %w", address, err)
	}
	return fmt.Errorf("%s does not answer: %w", address, channel.RootCause(err))
}

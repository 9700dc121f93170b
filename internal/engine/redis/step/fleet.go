// Package step holds the actions on a Redis cluster. They reach it only through Fleet,
// so the simulation runs the same code as the operator.
package step

import (
	"context"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/pki"
)

// Peer is a member as it was observed.
type Peer struct{ Name, Shard, IP, ID string }

// Fleet reaches the agents and servers of one cluster.
type Fleet interface {
	Configure(ctx context.Context, peer Peer, settings node.Settings) error
	Certify(ctx context.Context, peer Peer, wanted pki.Issued) error
	Grant(ctx context.Context, peer Peer, token node.Token) error
	HandOver(ctx context.Context, peer Peer, heirID string) error
	// Amend is for a Redis, and Server for a RedisCluster.
	Amend(ctx context.Context, peer Peer, change node.Amendment) error
	// Server connects to a server, and fails if another node than peer answers at its IP.
	Server(ctx context.Context, peer Peer) (Server, error)
}

// Marker is the state of a slot that is on its way.
type Marker string

// The markers of CLUSTER SETSLOT.
const (
	Importing Marker = "IMPORTING"
	Migrating Marker = "MIGRATING"
	Stable    Marker = "STABLE"
)

// Server is the commands that steps send to one server.
type Server interface {
	Close()
	Info(ctx context.Context) (node.Info, error)
	View(ctx context.Context) (node.View, error)

	Meet(ctx context.Context, ip string) error
	// Forget succeeds for a node that is not known.
	Forget(ctx context.Context, id string) error
	Replicate(ctx context.Context, id string) error
	TakeOver(ctx context.Context) error
	SetEpoch(ctx context.Context, epoch uint64) error
	BumpEpoch(ctx context.Context) error
	AddSlots(ctx context.Context, set slots.Set) error

	// Mark sets a marker that points at the node with the given ID. Stable takes none.
	Mark(ctx context.Context, set slots.Set, marker Marker, id string) error
	// SetOwner gives slots to a node. A server that was importing them raises its epoch and tells the others.
	SetOwner(ctx context.Context, set slots.Set, id string) error
	// CountKeys returns the number of keys in each slot that has any.
	CountKeys(ctx context.Context, set slots.Set) (map[int]int, error)
	// LargestKey looks at the slots that CountKeys has counted.
	LargestKey(ctx context.Context, counts map[int]int) (name string, bytes int64, err error)
	// SearchIndexes names those of the search module, if the server has that.
	SearchIndexes(ctx context.Context) ([]string, error)
	// Migrate sends all keys of the slots to target, in small batches.
	Migrate(ctx context.Context, set slots.Set, target Peer) error

	// MoveAtomically has the servers move whole slots from this one to target, and returns when they have
	// stopped. If a move is already under way, it only waits for that one. Ownership tells what was moved.
	MoveAtomically(ctx context.Context, set slots.Set, target Peer) error
	// CancelAtomicMoves rolls back what MoveAtomically began on this server.
	CancelAtomicMoves(ctx context.Context) error
}

func with(ctx context.Context, fleet Fleet, peer Peer, act func(Server) error) error {
	server, err := fleet.Server(ctx, peer)
	if err != nil {
		return err
	}
	defer server.Close()
	return act(server)
}

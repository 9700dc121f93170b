// Package step holds the actions that take several commands to a RedisCluster's servers.
// Each looks at the server again first, since it may have changed its role after the plan was made.
package step

import (
	"context"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/lifecycle"
)

// Peer is a member as it was observed.
type Peer struct{ Name, Shard, IP, ID string }

// Dialer connects to a server, and fails if another node than peer answers at its IP.
type Dialer func(ctx context.Context, peer Peer) (Server, error)

// Commands is a step of this package.
type Commands interface {
	lifecycle.Step
	Run(ctx context.Context, dial Dialer) error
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

func with(ctx context.Context, dial Dialer, peer Peer, act func(Server) error) error {
	server, err := dial(ctx, peer)
	if err != nil {
		return err
	}
	defer server.Close()
	return act(server)
}

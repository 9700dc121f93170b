// Package follower is the part of a Redis agent that copies a source. node/follow.go has the model.
//
// Every member follows the source by itself, so none depends on another, or on the operator. Two things run side by side:
//
//   - A loop looks at the source. It finds out whether the source may still be followed, how far behind the server is, and keeps the fence.
//   - The feed takes the server's requests for a stream, and passes each on to the source's present primary. In a cluster it also answers pings.
//
// The server replaces its data whenever a primary tells it to. So the feed asks only a source that still has that data.
package follower

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/engine/redis/source"
	"drover.dev/drover/internal/follow"
	"drover.dev/drover/internal/pki"
)

const (
	lookInterval = 250 * time.Millisecond
	// fenceInterval is short, since writers wait.
	fenceInterval = 25 * time.Millisecond
	lookTimeout   = 3 * time.Second
)

// State is what the follower needs to know of its member.
type State struct {
	// Order is the Follow of its settings, if it has any.
	Order   *node.Follow
	Sharded bool
	// History and Offset are those of the copy on the volume, which the server forgets when it restarts. History is empty before the first copy.
	History string
	Offset  int64
	// TakenOver means that another cluster has fenced this one in its turn.
	TakenOver bool
	// Certificate is set if the server replicates over TLS.
	Certificate *pki.Pair
}

// Follower serves one member.
type Follower struct {
	host agent.Host
	// connect returns a new client of the member's server, and server is one.
	connect func() *redis.Client
	server  *redis.Client
	state   func() State
	due     agent.Bell

	notes agent.SourceNotes
	feed  feed

	mu     sync.Mutex
	source *source.Source
	seen   node.Upstream
}

// New reads what the volume has. State must not call the Follower.
func New(host agent.Host, connect func() *redis.Client, state func() State) (*Follower, error) {
	f := &Follower{host: host, connect: connect, server: connect(), state: state, due: agent.NewBell()}
	err := f.notes.Open(host)
	f.reopen()
	return f, err
}

// SetSource stores how the source is reached. The zero value forgets it.
func (f *Follower) SetSource(_ context.Context, given follow.Source) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.notes.Set(given); err != nil {
		return err
	}
	f.reopen()
	f.feed.cut()
	f.due.Ring()
	return nil
}

// reopen needs mu.
func (f *Follower) reopen() {
	if f.source != nil {
		f.source.Close()
	}
	f.source, f.seen = nil, node.Upstream{}
	if given := f.notes.Given(); given != nil {
		f.source, f.seen.Given = source.Open(*given, f.host.Dial), given.Fingerprint(f.host.Key.Password)
	}
}

// Wake follows a change of the settings.
func (f *Follower) Wake() { f.due.Ring() }

// Seen is the result of the last look.
func (f *Follower) Seen() node.Upstream {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.seen
}

func (f *Follower) current() (*source.Source, node.Upstream) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.source, f.seen
}

// Run goes on until ctx ends.
func (f *Follower) Run(ctx context.Context) {
	defer f.feed.close()
	defer func() { _ = f.server.Close() }()
	for ctx.Err() == nil {
		state, rest := f.state(), lookInterval
		from, before := f.current()
		if from == nil || !state.Order.Copies() {
			f.feed.close()
		}
		if from == nil {
			f.due.Pause(ctx, time.Hour)
			continue
		}
		f.publish(from, before, f.look(ctx, from, state, before))
		if state.Order.Copies() && state.Order.Fence != 0 {
			rest = fenceInterval
		}
		f.due.Pause(ctx, rest)
	}
}

func (f *Follower) look(running context.Context, from *source.Source, state State, before node.Upstream) node.Upstream {
	ctx, cancel := context.WithTimeout(running, lookTimeout)
	defer cancel()
	seen := node.Upstream{Given: before.Given, Lifted: before.Lifted, FenceLostAt: before.FenceLostAt, FenceLasts: before.FenceLasts}
	var err error
	switch {
	case state.Order == nil && state.History == "":
		err = survey(ctx, from, state, &seen)
	case state.Order.Copies():
		if err = f.openFeed(running, state); err == nil {
			err = f.track(ctx, from, state, &seen)
		}
		seen.Stopped = f.notes.Stopped()
	case state.Order != nil && state.Order.Fence != 0 && !state.TakenOver:
		f.guard(ctx, from, state.Order, &seen)
	}
	seen.Blame(err)
	return seen
}

func (f *Follower) publish(from *source.Source, before, seen node.Upstream) {
	f.mu.Lock()
	if f.source == from {
		f.seen = seen
	}
	f.mu.Unlock()
	if seen.Fault != before.Fault && seen.Fault != "" {
		slog.Warn("cannot follow the source", "why", seen.Fault)
	}
	if seen.Drained != before.Drained || seen.InStep != before.InStep || len(seen.Shards) != len(before.Shards) {
		f.host.Process.Alert()
	}
}

// survey finds the shape that the cluster is to take.
func survey(ctx context.Context, from *source.Source, state State, seen *node.Upstream) error {
	shards, err := shardsOf(ctx, from, state)
	if err != nil {
		return err
	}
	var found []slots.Set
	unserved := slots.All()
	for _, shard := range shards {
		primary, err := from.Primary(ctx, shard)
		if err != nil {
			return err
		}
		if primary.Moving || !primary.Slots.Equal(shard.Slots) {
			return fmt.Errorf("the source is moving slots at %s; the copy begins when that has ended", shard.Address)
		}
		found, unserved, seen.Software = append(found, shard.Slots), unserved.Minus(shard.Slots), primary.Software
	}
	if !unserved.Empty() {
		return fmt.Errorf("the source has no primary for slots %s", unserved)
	}
	seen.Shards = found
	return nil
}

// shardsOf refuses a source of the other kind. A cluster's server would file a command's keys under the slot of the first.
func shardsOf(ctx context.Context, from *source.Source, state State) ([]source.Shard, error) {
	shards, err := from.Shards(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(shards) == 0:
		return nil, errors.New("the source is a cluster in which no server has slots")
	case shards[0].Clustered() && !state.Sharded:
		return nil, protocol.Lasting("the source is a sharded cluster, which takes the kind RedisCluster")
	case !shards[0].Clustered() && state.Sharded:
		return nil, protocol.Lasting("the source is not sharded, and takes the kind Redis")
	}
	return shards, nil
}

// locate finds the primary of this member's part of the source.
func locate(ctx context.Context, from *source.Source, state State) (*source.Primary, error) {
	shards, err := shardsOf(ctx, from, state)
	if err != nil {
		return nil, err
	}
	own := state.Order.Shards[state.Order.Shard]
	at := slices.IndexFunc(shards, func(shard source.Shard) bool { return !shard.Slots.Intersect(own).Empty() })
	if at < 0 {
		return nil, fmt.Errorf("the source has no primary for slots %s", own)
	}
	return from.Primary(ctx, shards[at])
}

func (f *Follower) ownInfo(ctx context.Context) (node.Info, error) {
	text, err := f.server.Info(ctx).Result()
	return node.ParseInfo(text), err
}

// track is one look by a member that copies.
func (f *Follower) track(ctx context.Context, from *source.Source, state State, seen *node.Upstream) error {
	primary, err := locate(ctx, from, state)
	if err != nil {
		return err
	}
	f.feed.cutUnlessFrom(primary.Run)
	fenced := f.keepFence(ctx, from, primary, state.Order, seen)
	own, err := f.ownInfo(ctx)
	if err != nil || own.Loading {
		return nil //nolint:nilerr // That is no fault of the source's, and the member reports it.
	}
	if err := f.judge(ctx, primary, &own, state); err != nil {
		f.feed.cut()
		seen.Outgrown = errors.Is(err, protocol.ErrLasting) && state.History != "" // With a copy, any other verdict stops it.
		return err
	}
	if fenced != nil {
		own = f.awaitOffset(ctx, own, fenced.Offset)
	}
	if seen.InStep = own.LinkUp && own.History == primary.History; !seen.InStep {
		return f.feed.lastFault()
	}
	seen.Lag = max(0, primary.Offset-own.Offset)
	if fenced != nil && own.History == fenced.History && own.Offset >= fenced.Offset && own.Unapplied == 0 {
		seen.Drained = state.Order.Fence
	}
	return nil
}

// awaitOffset gives the server a moment, since expiries and messages go on moving a fenced primary's offset.
func (f *Follower) awaitOffset(ctx context.Context, own node.Info, offset int64) node.Info {
	for began := time.Now(); own.LinkUp && own.Offset < offset && time.Since(began) < lookInterval && agent.Pause(ctx, 2*time.Millisecond); {
		own, _ = f.ownInfo(ctx) // No answer reads as no link.
	}
	return own
}

package follower

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/source"
)

// sampleSize is how many keys are looked for in a source that has begun a new history.
const sampleSize = 64

// stopFor keeps the copy as it is. A member that has none has nothing to keep, and tries again.
func (f *Follower) stopFor(state State, why string) error {
	if state.History == "" {
		return protocol.Lasting("%s", why)
	}
	return f.notes.Stop(why)
}

// judge returns why the server must take nothing more from this primary, or nil.
func (f *Follower) judge(ctx context.Context, primary *source.Primary, own *node.Info, state State) error {
	switch mirrored := state.Order.Shards[state.Order.Shard]; {
	case f.notes.Stopped() != "":
		return agent.ErrStopped
	case primary.Moving || !primary.Slots.Equal(mirrored):
		return f.stopFor(state, "the source has moved slots, which cannot be followed, and keys that moved may be missing here. When it has settled, create this cluster anew")
	case own.Unapplied > 0:
		return f.stopFor(state, "the server could not apply a command from the source, which its log quotes")
	case own.CannotCopy(primary.Software) != "":
		return protocol.Lasting("%s", own.CannotCopy(primary.Software))
	case own.MaxMemory > 0 && primary.Dataset > own.MaxMemory:
		return protocol.Lasting("%s holds %d MiB, and this member has room for %d MiB; raise resources.limits.memory to %dMi or more",
			primary.Address, primary.Dataset>>20, own.MaxMemory>>20, node.LimitFor(primary.Dataset)>>20+1)
	}
	for _, module := range primary.Modules {
		if !slices.Contains(own.Modules, module) {
			return protocol.Lasting("the source has the module %s, which this image lacks; use an image that has it, or unload it from the source", module)
		}
	}
	return f.judgeDatabases(ctx, primary)
}

func (f *Follower) judgeDatabases(ctx context.Context, primary *source.Primary) error {
	highest, setting := slices.Max(append(slices.Collect(maps.Keys(primary.Databases)), 0)), "databases"
	if highest == 0 {
		return nil
	}
	if primary.Info.Clustered {
		setting = "cluster-databases"
	}
	config, err := f.server.ConfigGet(ctx, setting).Result()
	if count, _ := strconv.Atoi(config[setting]); err == nil && count <= highest {
		return protocol.Lasting("the source has keys in database %d; set config.%s to %d or more", highest, setting, highest+1)
	}
	return nil
}

// judgeHistory comes before each request for a stream, which may replace the copy.
// A primary that restarts begins a new history whether it has kept its data or not, so only the keys can tell.
func (f *Follower) judgeHistory(ctx context.Context, from *source.Source, primary *source.Primary, own *node.Info, state State) error {
	switch {
	case primary.Loading:
		return fmt.Errorf("%s is loading its data", primary.Address)
	case own.Keys == 0:
		return nil
	case state.History == primary.History:
		return nil
	case state.History == primary.FormerHistory && state.Offset < primary.FormerEnd: // One that has loaded an old snapshot goes on from that.
		return nil
	}
	database := slices.MaxFunc(slices.Collect(maps.Keys(own.Databases)), func(a, b int) int { return int(own.Databases[a] - own.Databases[b]) })
	keys, err := f.sample(ctx, database)
	if err != nil {
		return fmt.Errorf("this member's server does not answer: %w", err)
	}
	held, err := from.Holds(ctx, primary, database, keys)
	if err != nil || 2*held >= len(keys) {
		return err
	}
	return f.stopFor(state, fmt.Sprintf("the source has come back without its data: it has %d keys where this member has %d, and %d of %d that were looked for",
		primary.Keys, own.Keys, held, len(keys)))
}

// sample picks keys at random. It leaves out those that have expired, which a replica keeps.
func (f *Follower) sample(ctx context.Context, database int) (keys []string, err error) {
	server := f.connect() // SELECT would spoil the shared one.
	defer func() { _ = server.Close() }()
	conn := server.Conn()
	defer func() { _ = conn.Close() }()
	conn.ReadOnly(ctx) // Only a cluster's server needs it, and others refuse it.
	if err := conn.Select(ctx, database).Err(); err != nil {
		return nil, err
	}
	for range sampleSize {
		key, err := conn.RandomKey(ctx).Result()
		if errors.Is(err, redis.Nil) {
			break
		}
		alive, aliveErr := conn.Exists(ctx, key).Result()
		if err = errors.Join(err, aliveErr); err != nil {
			return nil, err
		}
		if alive > 0 {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

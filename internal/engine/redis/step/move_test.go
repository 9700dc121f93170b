package step

import (
	"context"
	"slices"
	"testing"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
)

// twoShards stands for both ends of an atomic move.
type twoShards struct {
	valkey     bool
	keys       map[int]int
	moved      slots.Set
	migrations []int // the slots in each
}

type end struct {
	Server
	*twoShards
	id string
}

func (end) Close() {}

func (e end) Info(context.Context) (node.Info, error) {
	var info node.Info
	info.Valkey, info.Keys = e.valkey, 10*migrationKeys
	return info, nil
}

func (e end) View(context.Context) (node.View, error) {
	return node.View{{ID: "from", Myself: e.id == "from", Slots: slots.All().Minus(e.moved)}, {ID: "to", Myself: e.id == "to", Slots: e.moved}}, nil
}

func (e end) CountKeys(_ context.Context, set slots.Set) (map[int]int, error) {
	counts := map[int]int{}
	for slot := range set.Intersect(slots.Keys(e.keys)).Each() {
		counts[slot] = e.keys[slot]
	}
	return counts, nil
}

func (e end) MoveAtomically(_ context.Context, set slots.Set, _ Peer) error {
	e.moved, e.migrations = e.moved.Union(set), append(e.migrations, set.Len())
	return nil
}

func TestValkeyIsGivenFewKeysToMigrateAtOnce(t *testing.T) {
	for valkey, want := range map[bool][]int{true: {30, 10, 60}, false: {100}} {
		shards := &twoShards{valkey: valkey, keys: map[int]int{10: migrationKeys / 2, 20: migrationKeys / 2, 30: 5 * migrationKeys, 40: 1}}
		move := Move{From: Peer{ID: "from"}, To: Peer{ID: "to"}, Slots: slots.Set{{First: 0, Last: 99}}, Atomic: true}
		err := move.Run(t.Context(), func(_ context.Context, peer Peer) (Server, error) { return end{twoShards: shards, id: peer.ID}, nil })
		if err != nil || !slices.Equal(shards.migrations, want) {
			t.Errorf("with Valkey %t, the migrations have %v slots, and not %v: %v", valkey, shards.migrations, want, err)
		}
	}
}

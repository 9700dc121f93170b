package step

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/lifecycle"
)

const (
	// A window is the slots that are open at once. Commands with several keys must retry in an open slot,
	// and each window costs every node an fsync, so it is neither large nor small.
	windowSlots = 256
	windowKeys  = 8192
	// Valkey deletes all keys of an atomic migration in one go, and answers nobody meanwhile. Each also costs it a fork.
	migrationKeys = 32768
	// windowTimeout only ends a window whose server has hung.
	windowTimeout = 10 * time.Minute
)

// Fits reports whether a server has room for more bytes, with a margin for the error of the estimate.
func Fits(server *node.Info, more int64) bool {
	return server.MaxMemory == 0 || server.Memory+more <= server.MaxMemory/100*95
}

// Move passes slots from one primary to another. It resumes from whatever the two show.
type Move struct {
	From, To Peer
	Slots    slots.Set
	// Bytes estimates what is left to move.
	Bytes  int64
	Atomic bool
	// FromLimit and ToLimit are the memory limits of the two containers, or 0.
	FromLimit, ToLimit int64
	// Abandoned moves only finish the slots that they have begun.
	Abandoned bool
}

// About describes the step.
func (m Move) About() lifecycle.About {
	if m.Abandoned {
		message := fmt.Sprintf("ending the move of slots from %s to %s", m.From.Name, m.To.Name)
		return lifecycle.About{Reason: "MoveSlots", Message: message, Subject: m.From.Name + "/" + m.To.Name}
	}
	return AboutMove(m.Slots.Len(), m.From.Name, m.To.Name, m.Bytes)
}

// AboutMove describes a move between members or shards.
func AboutMove(count int, from, to string, bytes int64) lifecycle.About {
	message := fmt.Sprintf("moving %d slots from %s to %s", count, from, to)
	return lifecycle.About{
		Reason: "MoveSlots", Message: message, Subject: fmt.Sprintf("%s/%s/%d", from, to, count),
		Moves: lifecycle.Moves{Count: count, Of: "slots", Bytes: bytes},
	}
}

// Run does the step. When ctx ends, it stops after the window that is open.
func (m Move) Run(ctx context.Context, dial Dialer) error {
	return with(ctx, dial, m.From, func(source Server) error {
		return with(ctx, dial, m.To, func(target Server) error {
			run := mover{m, source, target}
			if m.Atomic {
				return run.atomically(ctx)
			}
			return run.byWindows(ctx)
		})
	})
}

type mover struct {
	Move
	source, target Server
}

// look returns the two primaries' own entries.
func (m *mover) look(ctx context.Context) (from, to node.Entry, err error) {
	sourceView, err := m.source.View(ctx)
	if err != nil {
		return from, to, err
	}
	targetView, err := m.target.View(ctx)
	if err != nil {
		return from, to, err
	}
	from, to = sourceView.Self(), targetView.Self()
	// A source that has given away its last slot may have made itself the target's replica.
	if to.Follows != "" || from.Follows != "" && from.Follows != to.ID {
		return from, to, errChanged
	}
	// The target's claim wins only by an epoch above the source's, so it must know that one.
	if known := targetView.Find(from.ID); from.Follows == "" && (known == nil || known.Epoch != from.Epoch) {
		return from, to, fmt.Errorf("%s has not yet heard the latest from %s", m.To.Name, m.From.Name)
	}
	return from, to, nil
}

func (m *mover) atomically(ctx context.Context) error {
	if m.Abandoned {
		if err := m.source.CancelAtomicMoves(ctx); err != nil {
			return err
		}
		return m.target.CancelAtomicMoves(ctx)
	}
	counts, err := m.countForMigrations(ctx)
	if err != nil {
		return err
	}
	for {
		from, to, err := m.look(ctx)
		if err != nil {
			return err
		}
		left := m.Slots.Intersect(from.Slots).Minus(to.Slots)
		if left.Empty() {
			return nil
		}
		maps.DeleteFunc(counts, func(slot, _ int) bool { return !left.Has(slot) })
		next, _ := firstSlots(left, counts, migrationKeys)
		if err := m.source.MoveAtomically(ctx, next, m.To); err != nil || next.Len() == left.Len() {
			return err
		}
	}
}

// countForMigrations returns the keys in each slot, or nothing if one migration can take them all.
func (m *mover) countForMigrations(ctx context.Context) (map[int]int, error) {
	source, err := m.source.Info(ctx)
	if err != nil || !source.Valkey || source.Keys <= migrationKeys { // Redis deletes in the background.
		return nil, err
	}
	return m.source.CountKeys(ctx, m.Slots)
}

// firstSlots returns those that hold no more than so many keys together, or reach to the first that has any.
func firstSlots(set slots.Set, counts map[int]int, most int) (first slots.Set, keys int) {
	for _, slot := range slices.Sorted(maps.Keys(counts)) {
		if keys > 0 && keys+counts[slot] > most {
			return set.Intersect(slots.Set{{First: 0, Last: slot - 1}}), keys
		}
		keys += counts[slot]
	}
	return set, keys
}

func (m *mover) byWindows(ctx context.Context) error {
	// A failover drops the markers, so keys on the target are the only sure sign of a slot that was begun.
	arrived, err := m.target.CountKeys(ctx, m.Slots)
	if err != nil {
		return err
	}
	for begun := slots.Keys(arrived); ctx.Err() == nil; {
		done, err := m.nextWindow(ctx, begun)
		if done || err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (m *mover) nextWindow(ctx context.Context, begun slots.Set) (done bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), windowTimeout)
	defer cancel()
	from, to, err := m.look(ctx)
	if err != nil {
		return false, err
	}
	marked := slots.Keys(from.Migrating).Union(slots.Keys(to.Importing))
	if late := m.Slots.Intersect(to.Slots).Intersect(from.Slots.Union(marked)); !late.Empty() {
		if err := m.commit(ctx, late); err != nil {
			return false, err
		}
		// A source keeps its marker while it has keys in the slot, and a power cut can bring back keys that have moved.
		return false, m.source.Mark(ctx, late, Stable, "")
	}

	left := m.Slots.Intersect(from.Slots)
	window := left.Intersect(begun.Union(marked))
	if window.Empty() {
		if m.Abandoned || left.Empty() {
			return true, nil
		}
		if window, err = m.chooseWindow(ctx, left); err != nil {
			return false, err
		}
	}
	if err := m.target.Mark(ctx, window, Importing, from.ID); err != nil {
		return false, err
	}
	if err := m.source.Mark(ctx, window, Migrating, to.ID); err != nil {
		return false, err
	}
	if err := m.source.Migrate(ctx, window, m.To); err != nil {
		return false, err
	}
	return false, m.commit(ctx, window)
}

// commit tells the target first, so that there is no moment at which neither owns the slots.
func (m *mover) commit(ctx context.Context, set slots.Set) error {
	if err := m.target.SetOwner(ctx, set, m.To.ID); err != nil {
		return err
	}
	return m.source.SetOwner(ctx, set, m.To.ID)
}

func (m *mover) chooseWindow(ctx context.Context, left slots.Set) (slots.Set, error) {
	window, _ := left.Cut(windowSlots)
	counts, err := m.source.CountKeys(ctx, window)
	if err != nil {
		return nil, err
	}
	window, keys := firstSlots(window, counts, windowKeys)

	// A full target would refuse the keys in mid-window, or evict others to make room.
	source, err := m.source.Info(ctx)
	if err != nil {
		return nil, err
	}
	target, err := m.target.Info(ctx)
	if err != nil {
		return nil, err
	}
	if keys > 0 && !Fits(&target, source.Dataset/max(source.Keys, 1)*int64(keys)) {
		return nil, fmt.Errorf("the data would not fit: %s uses %s of %s; raise its memory limit or delete keys",
			m.To.Name, lifecycle.Bytes(target.Memory), lifecycle.Bytes(target.MaxMemory))
	}
	maps.DeleteFunc(counts, func(slot, _ int) bool { return !window.Has(slot) })
	return window, cmp.Or(m.checkIndexes(ctx), m.checkLargestKey(ctx, counts, &source, &target))
}

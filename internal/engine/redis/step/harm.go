package step

import (
	"context"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/lifecycle"
)

// What follows stops a move by MIGRATE before it opens a slot, since open slots keep the primaries from restarting with a cure.

// MIGRATE holds a key in memory several times over: the source as a dump and as a command, and the target as a command,
// as the key itself, and in its buffers for the log and the replicas.
const sourceCopies, targetCopies = 2, 4

func (m *mover) checkLargestKey(ctx context.Context, counts map[int]int, source, target *node.Info) error {
	limitFor := func(bytes int64) (from, to int64) {
		return node.PeakLimit(source.Memory + sourceCopies*bytes), node.PeakLimit(target.Memory + targetCopies*bytes)
	}
	fits := func(bytes int64) bool {
		from, to := limitFor(bytes)
		return (m.FromLimit == 0 || from <= m.FromLimit) && (m.ToLimit == 0 || to <= m.ToLimit)
	}
	if fits(source.Dataset) {
		return nil
	}
	name, bytes, err := m.source.LargestKey(ctx, counts)
	if err != nil || bytes <= smallKey || fits(bytes) {
		return err
	}
	from, to := limitFor(bytes)
	return lifecycle.Obstaclef(v1.ReasonDataWouldNotFit, "the key %.100q has %s, and moving it from %s to %s takes a memory limit of %s; "+
		"raise the limit, or split or delete the key", name, lifecycle.Size(bytes), m.From.Name, m.To.Name, lifecycle.Bytes(max(from, to)))
}

// smallKey is within what any batch takes.
const smallKey = 1 << 20

// checkIndexes covers https://github.com/redis/redis/issues/14724.
func (m *mover) checkIndexes(ctx context.Context) error {
	names, err := m.source.SearchIndexes(ctx)
	if err != nil || len(names) == 0 {
		return err
	}
	return lifecycle.Obstaclef(v1.ReasonReshardRefused, "%s has the search index %.100q, which would give wrong results once this version has moved slots; "+
		"upgrade to Redis 8.4 or later, or drop the indexes and create them again afterwards", m.From.Name, slices.Min(names))
}

package redistest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// Each lane keeps to its own range of slots, so a stalled shard leaves lanes that still measure the others.
const lanes = 16

// store is a cluster as the ledger sees it.
type store struct {
	entrance entrance
	writer   *redis.ClusterClient
	survey   func() (Survey, error)
}

func (s store) Lanes() int { return lanes }

func (s store) Key(lane, n int) string { return LedgerKey(lane, n) }

// LedgerKey is the key of a lane's nth write.
func LedgerKey(lane, n int) string {
	const width, stride = Slots / lanes, 389 // an odd stride visits every slot of the range
	return KeyInSlot(lane*width+n*stride%width, "ledger:"+strconv.Itoa(n))
}

func (s store) Write(ctx context.Context, key, value string) error {
	// One deadline for all of the library's retries, which would otherwise go to the same dead address.
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	err := s.writer.Set(ctx, key, value, 0).Err()
	if err != nil {
		s.writer.ReloadState(ctx)
	}
	return err
}

func (s store) Read(ctx context.Context, keys []string) ([]string, error) {
	// A kept reader would wait out its long timeout on connections to pods that have since died.
	reader := s.entrance.client(bulkTimeout)
	defer func() { _ = reader.Close() }()
	return readAll(ctx, reader, keys)
}

func (s store) Groups(keys []string) ([]string, error) {
	members, err := s.survey()
	if err != nil {
		return nil, err
	}
	owners := members.Owners()
	if slot := slices.Index(owners, ""); slot >= 0 {
		return nil, fmt.Errorf("slot %d does not have one owner", slot)
	}
	groups := make([]string, len(keys))
	for i, key := range keys {
		groups[i] = owners[slotOf(key)]
	}
	return groups, nil
}

const batchSize = 5000

func readAll(ctx context.Context, client redis.Cmdable, keys []string) ([]string, error) {
	values := make([]string, 0, len(keys))
	for batch := range slices.Chunk(keys, batchSize) {
		pipeline := client.Pipeline()
		replies := make([]*redis.StringCmd, len(batch))
		for i, key := range batch {
			replies[i] = pipeline.Get(ctx, key)
		}
		_, failure := pipeline.Exec(ctx)
		for _, reply := range replies {
			// Only the server's own "no such key" may count as a missing value.
			if err := reply.Err(); !errors.Is(err, redis.Nil) && (err != nil || reply.Val() == "") {
				return nil, errors.Join(fmt.Errorf("no answer to %v", reply), failure)
			}
			values = append(values, reply.Val())
		}
	}
	return values, nil
}

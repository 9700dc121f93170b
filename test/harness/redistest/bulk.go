package redistest

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/test/harness"
)

// Bulk is a set of keys whose values follow from their names, so they can be checked without being kept.
type Bulk struct{ Keys, ValueBytes int }

func (b Bulk) key(n int) string { return "bulk:" + strconv.Itoa(n) }

func (b Bulk) value(key string) string {
	sum := sha256.Sum256([]byte(key))
	return strings.Repeat(hex.EncodeToString(sum[:]), b.ValueBytes/(2*len(sum))+1)[:b.ValueBytes]
}

func (b Bulk) inBatches(visit func(keys []string)) {
	for first := 0; first < b.Keys; first += batchSize {
		keys := make([]string, min(batchSize, b.Keys-first))
		for i := range keys {
			keys[i] = b.key(first + i)
		}
		visit(keys)
	}
}

// Write stores the keys.
func (b Bulk) Write(t *testing.T, client redis.Cmdable) {
	t.Helper()
	b.inBatches(func(keys []string) {
		pipeline := client.Pipeline()
		for _, key := range keys {
			pipeline.Set(t.Context(), key, b.value(key), 0)
		}
		_, err := pipeline.Exec(t.Context())
		harness.Must(t, err)
	})
}

// Check requires every key to have its value.
func (b Bulk) Check(t *testing.T, client redis.Cmdable) {
	t.Helper()
	b.inBatches(func(keys []string) {
		values, err := readAll(t.Context(), client, keys)
		harness.Must(t, err)
		for i, key := range keys {
			if values[i] != b.value(key) {
				t.Fatalf("%s, in slot %d, reads %.40q", key, slotOf(key), values[i])
			}
		}
	})
}

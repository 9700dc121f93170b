package redistest

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/test/harness"
)

// everyType holds a write, a read, and what that must give.
var everyType = [][3][]any{
	{{"SET", "string", "\x00\xff\r\n"}, {"GET", "string"}, {"\x00\xff\r\n"}},
	{{"SET", "expiring", "v", "EXAT", 4102444800}, {"EXPIRETIME", "expiring"}, {4102444800}},
	{{"RPUSH", "list", "a", "b"}, {"LRANGE", "list", 0, -1}, {[]string{"a", "b"}}},
	{{"SADD", "set", 1, 2}, {"SMEMBERS", "set"}, {[]int{1, 2}}},
	{{"ZADD", "sorted", 2, "a", 1, "b"}, {"ZRANGE", "sorted", 0, -1}, {[]string{"b", "a"}}},
	{{"HSET", "hash", "field", "v"}, {"HGET", "hash", "field"}, {"v"}},
	{{"PFADD", "counted", "a", "b", "c"}, {"PFCOUNT", "counted"}, {3}},
	{{"XADD", "stream", "7-1", "field", "v"}, {"XLEN", "stream"}, {1}},
	{{"EVAL", "redis.call('XGROUP', 'CREATE', KEYS[1], 'g', 0); return #redis.call('XREADGROUP', 'GROUP', 'g', 'c', 'STREAMS', KEYS[1], '>')", 1, "stream"},
		{"XPENDING", "stream", "g"}, {[]any{1, "7-1", "7-1", []any{[]any{"c", 1}}}}},
}

// WriteEveryType stores a key of each, one that expires, a consumer group and a function.
func WriteEveryType(t *testing.T, client redis.UniversalClient) {
	t.Helper()
	for _, row := range everyType {
		harness.Must(t, client.Do(t.Context(), row[0]...).Err())
	}
	load := func(ctx context.Context, server *redis.Client) error {
		return server.FunctionLoad(ctx, "#!lua name=moved\nredis.register_function('peek', function(keys) return redis.call('GET', keys[1]) end)").Err()
	}
	if cluster, sharded := client.(*redis.ClusterClient); sharded {
		harness.Must(t, cluster.ForEachMaster(t.Context(), load))
	} else {
		harness.Must(t, load(t.Context(), client.(*redis.Client)))
	}
}

// CheckEveryType requires all that WriteEveryType has stored.
func CheckEveryType(t *testing.T, client redis.UniversalClient) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, row := range everyType {
		if got, err := client.Do(ctx, row[1]...).Result(); err != nil || fmt.Sprint(got) != fmt.Sprint(row[2][0]) {
			t.Errorf("%v gives %q, %v", row[1], got, err)
		}
	}
	for slot := 0; slot < Slots; slot += Slots / 64 {
		if err := client.FCall(ctx, "peek", []string{KeyInSlot(slot, "absent")}).Err(); !errors.Is(err, redis.Nil) {
			t.Fatalf("the function gives, for slot %d: %v", slot, err)
		}
	}
}

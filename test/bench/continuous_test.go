//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/s3test"
)

// writesPerSecond has 32 clients each send one SET at a time.
func writesPerSecond(t *testing.T, client *redis.Client) float64 {
	t.Helper()
	const period, keys = 10 * time.Second, 100_000
	var writes atomic.Int64
	var clients errgroup.Group
	value, end := strings.Repeat("x", 100), time.Now().Add(period)
	for range 32 {
		clients.Go(func() (err error) {
			for err == nil && time.Now().Before(end) {
				err = client.Set(t.Context(), strconv.FormatInt(writes.Add(1)%keys, 10), value, 0).Err()
			}
			return err
		})
	}
	harness.Must(t, clients.Wait())
	return float64(writes.Load()) / period.Seconds()
}

// Rounds with and without take turns, so that the machine's moods meet both.
func TestContinuousBackup(t *testing.T) {
	s3, namespace := s3test.Start(t, t.TempDir()), harness.NewNamespace(t)
	s3.Admit(t, namespace)
	r := redistest.UnwatchedRedis(t, namespace, "db")
	r.Create(t, redistest.Redis72, "members: 1, backup: {"+s3.Field("db")+"}")
	r.AwaitReady(t)
	client, rates := r.Client(t, redistest.ByService), map[bool][]float64{}
	writesPerSecond(t, client)
	for round := range 10 {
		continuous := round%2 == 1
		r.Edit(t, fmt.Sprintf("backup: {continuous: %t}", continuous))
		if r.AwaitReady(t); continuous {
			r.AwaitOpenWindow(t)
		}
		rates[continuous] = append(rates[continuous], writesPerSecond(t, client))
	}
	slices.Sort(rates[false])
	slices.Sort(rates[true])
	without, with := rates[false][2], rates[true][2]
	t.Logf("writes a second without: %.0f; with: %.0f", rates[false], rates[true])
	note("What continuous backup costs in writes a second", fmt.Sprintf("%.1f%% (%.0f and %.0f)", 100*(1-with/without), without, with), "under 5%")
	note("Agent's peak memory, streaming", agentMemory(t, r.Cluster, "VmHWM"), "under 64 MiB")
}

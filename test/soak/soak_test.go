//go:build soak

package soak

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestMain(m *testing.M) { os.Exit(redistest.Main(m)) }

// TestSoak runs each word of DROVER_SOAK_ENGINES in turn. Engines that are joined by + run together, under the same faults.
func TestSoak(t *testing.T) {
	harness.NeedLab(t, "breaks nodes")
	length, err := time.ParseDuration(cmp.Or(os.Getenv("DROVER_SOAK_TIME"), "30m"))
	harness.Must(t, err)
	first, err := strconv.ParseUint(cmp.Or(os.Getenv("DROVER_SOAK_SEED"), fmt.Sprint(time.Now().Unix())), 10, 64)
	harness.Must(t, err)
	for word := range strings.FieldsSeq(cmp.Or(os.Getenv("DROVER_SOAK_ENGINES"), allEngines)) {
		t.Run(word, func(t *testing.T) {
			names := strings.Split(word, "+")
			all, seed := newTable(t, names), first
			began := time.Now()
			for ; time.Since(began) < length; seed++ {
				all.play(t, drawRound(names, seed))
			}
			t.Logf("seeds %d to %d, in %s", first, seed-1, time.Since(began).Round(time.Second))
		})
	}
}

// TestRoundsThatOnceFailed plays each on clusters that have just formed. A round that fails prints itself for this list.
func TestRoundsThatOnceFailed(t *testing.T) {
	harness.NeedLab(t, "breaks nodes")
	const ms = time.Millisecond
	for _, kept := range []round{
		{
			name:    "Sentinels that had voted took each other for unreachable",
			engines: []string{"rediscluster", "redis", "zookeeper"},
			parts:   []part{{edit: "config: null"}, {edit: "config: null"}, {edit: "members: 3"}},
			fault:   powerLoss, delay: 8405 * ms, node: 2, outage: 3547 * ms,
		},
		{
			name:    "status claimed Available while writes waited for a node",
			engines: []string{"search", "gluster"},
			parts:   []part{{edit: "nodeSets: [{name: all, members: 3}]"}, {edit: "config: {cluster.heal-timeout: 10}"}},
			fault:   powerLoss, delay: 7462 * ms, node: 0, outage: 29059 * ms,
		},
		{
			name:    "replicas that were promoted with no new term took no writes",
			engines: []string{"search"},
			parts:   []part{{edit: "nodeSets: [{name: all, members: 4}]"}},
			fault:   powerLoss, delay: 7666 * ms, node: 2, outage: 11180 * ms,
		},
		{
			name:    "the search for split files kept a heal from ending",
			engines: []string{"gluster"},
			parts:   []part{{edit: "config: null", member: 637}},
			fault:   volumeLoss, delay: 6891 * ms,
		},
		{
			name:    "hanging up on a slow mntr kept the leader slow",
			engines: []string{"rediscluster", "redis", "zookeeper", "search"},
			parts: []part{
				{edit: "shards: 4", member: 267}, {edit: "sentinel: {members: 5}", member: 921},
				{edit: "members: 5", member: 57}, {edit: "config: {search.max_buckets: 5000}", member: 470},
			},
			fault: volumeLoss, delay: 7223 * ms,
		},
		{
			name:    "a leader with a slow mntr was taken for silent",
			engines: []string{"rediscluster", "redis", "zookeeper", "search", "gluster"},
			parts: []part{
				{edit: "config: {hz: null, tcp-backlog: 256}"}, {edit: "config: null"}, {edit: "members: 5, observers: 1, config: {snapCount: 500}"},
				{edit: "nodeSets: [{name: all, members: 4}]"}, {edit: "config: {performance.cache-size: 64MB}"},
			},
			fault: "a node is cut off", delay: 1500 * ms, node: 1, outage: 5000 * ms,
		},
	} {
		t.Run(strings.Join(kept.engines, "+"), func(t *testing.T) { newTable(t, kept.engines).play(t, kept) })
	}
}

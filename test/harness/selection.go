package harness

import (
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	engines = []string{"redis", "zookeeper", "search", "gluster"}
	// selected holds the names of the tests that have made a cluster of the chosen engine.
	selected sync.Map
)

// BelongsTo skips a scenario when DROVER_ENGINE names another engine. One with several belongs to that of its first cluster.
func BelongsTo(t *testing.T, engine string) {
	t.Helper()
	chosen := os.Getenv("DROVER_ENGINE")
	if chosen != "" && !slices.Contains(engines, chosen) {
		t.Fatalf("DROVER_ENGINE is %q, and must be one of %v", chosen, engines)
	}
	if chosen == "" || chosen == engine {
		selected.Store(t.Name(), true)
		return
	}
	path := strings.Split(t.Name(), "/")
	for depth := range path {
		if _, is := selected.Load(strings.Join(path[:depth+1], "/")); is {
			return
		}
	}
	t.Skipf("it is a scenario of %s, and DROVER_ENGINE is %s", engine, chosen)
}

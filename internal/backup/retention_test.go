package backup

import (
	"fmt"
	"testing"
	"time"
)

func TestKeepCountsOnlyTheClustersOwnScheduledBackups(t *testing.T) {
	var entries []Entry
	add := func(name, clusterID, namespace string) string {
		var entry Entry
		entry.Name, entry.Folder, entry.ClusterID, entry.Namespace = name, "data/"+name, clusterID, namespace
		entries = append(entries, entry)
		return name
	}
	scheduled := func(day int) string { return fmt.Sprintf("db-redis-202601%02d-000000-abcd", day) }
	add("before-upgrade", "id", "shop")
	add(scheduled(1), "original", "shop")
	add(scheduled(2), "id", "staging")
	byHand, restoring, oldest := add(scheduled(3), "id", "shop"), add(scheduled(4), "id", "shop"), add(scheduled(5), "id", "shop")
	add(scheduled(6), "id", "shop")
	newest := add(scheduled(7), "id", "shop")

	rule := Rule{Keep: 2, Namespace: "shop", ClusterID: "id", BaseName: "db-redis", ByHand: []string{byHand}, InUse: []string{restoring}}
	if expired := rule.Expired(entries, "data/"+newest); len(expired) != 1 || expired[oldest].Allows(oldest) != nil {
		t.Errorf("these go: %v", expired)
	}
	if rule.Keep = 0; len(rule.Expired(entries, "data/"+newest)) > 0 {
		t.Error("some go with no keep")
	}
}

func TestABackupStaysWhileEitherRuleHoldsIt(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Date(2026, 1, 10, 1, 0, 0, 0, time.UTC)
	var entries []Entry
	for age := 9; age >= 0; age-- {
		name := fmt.Sprintf("db-202601%02d-000000-abcd", 10-age)
		entries = append(entries, Entry{Name: name, Folder: name, Began: now.Add(-time.Hour - time.Duration(age)*day)})
	}
	for _, c := range []struct {
		keep    int
		keepFor time.Duration
		left    int
	}{{0, 3 * day, 3}, {5, 3 * day, 5}, {2, 3 * day, 3}, {0, time.Minute, 1}, {0, 30 * day, 10}} {
		expired := Rule{Keep: c.keep, KeepFor: c.keepFor, Now: now, BaseName: "db"}.Expired(entries, entries[9].Folder)
		for i, entry := range entries {
			if _, goes := expired[entry.Name]; goes != (i < len(entries)-c.left) {
				t.Errorf("with keep %d and keepFor %s, %s goes: %t", c.keep, c.keepFor, entry.Name, goes)
			}
		}
	}
}

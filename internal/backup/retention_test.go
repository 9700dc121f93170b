package backup

import (
	"fmt"
	"testing"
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

package redis

import (
	"testing"

	"drover.dev/drover/internal/engine"
)

func TestASettingThatWouldHideKeysIsRefused(t *testing.T) {
	for _, c := range []struct {
		name, from, to string
		refused        bool
	}{
		{"databases", "", "32", false}, {"databases", "32", "", true}, {"databases", "", "4", true}, {"databases", "4", "", false},
		{"rdbchecksum", "", "No", true}, {"rdbchecksum", "no", "no", false}, {"rdbchecksum", "no", "", false}, {"appendonly", "", "no", false},
	} {
		config := engine.Config{ByGroup: map[string]map[string]string{"": {c.name: c.to}}, Guards: guards}
		if err := config.RefuseChange(map[string]map[string]string{"": {c.name: c.from}}); (err != nil) != c.refused {
			t.Errorf("%s from %q to %q: %v", c.name, c.from, c.to, err)
		}
	}
	if err := (engine.Config{ByGroup: map[string]map[string]string{"": {"databases": "4"}}, Guards: guards}).RefuseChange(nil); err != nil {
		t.Errorf("a new cluster: %v", err)
	}
}

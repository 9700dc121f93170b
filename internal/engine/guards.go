package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Config is a spec's settings, with the guards of its engine.
type Config struct {
	// ByGroup has the one key "" where all groups share their settings.
	ByGroup map[string]map[string]string
	Guards  []Guard
}

// Guard refuses the changes of some settings that could discard, hide or misplace stored data.
type Guard struct {
	Names NameList
	// Harms gets "" for a setting that is absent. It is only asked about a change.
	Harms func(from, to string) bool
	// OnceStored spares a cluster or a node set that is new, and so holds nothing yet.
	OnceStored bool
	Why        string
}

// AnyChange keeps a setting as it is.
func AnyChange(_, _ string) bool { return true }

// AnyValue lets a setting only be removed.
func AnyValue(_, to string) bool { return to != "" }

// Becoming keeps a setting from some values.
func Becoming(values ...string) func(from, to string) bool {
	return func(_, to string) bool { return slices.Contains(values, strings.ToLower(to)) }
}

// RefuseChange returns the first harm in going from the earlier settings to these.
func (c Config) RefuseChange(earlier map[string]map[string]string) error {
	for _, group := range slices.Sorted(maps.Keys(c.ByGroup)) {
		wanted := c.ByGroup[group]
		before, stored := earlier[group]
		names := slices.Sorted(maps.Keys(wanted))
		for _, name := range append(names, slices.Sorted(maps.Keys(before))...) {
			for _, guard := range c.Guards {
				applies := guard.Names.Has(name) && (stored || !guard.OnceStored)
				if applies && before[name] != wanted[name] && guard.Harms(before[name], wanted[name]) {
					return fmt.Errorf("config: %q cannot go from %s to %s: %s", name, spelt(before[name]), spelt(wanted[name]), guard.Why)
				}
			}
		}
	}
	return nil
}

func spelt(value string) string {
	if value == "" {
		return "its default"
	}
	return fmt.Sprintf("%.100q", value)
}

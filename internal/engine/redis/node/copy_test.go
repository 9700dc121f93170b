package node

import "testing"

func TestFresherThan(t *testing.T) {
	for name, c := range map[string]struct{ fresher, older Copy }{
		"by offset within a history": {Copy{History: "a", Offset: 2, NotedAt: 1}, Copy{History: "a", Offset: 1, NotedAt: 9}},
		"by time across histories":   {Copy{History: "b", Offset: 1, NotedAt: 9}, Copy{History: "a", Offset: 2, NotedAt: 1}},
		"anything before nothing":    {Copy{History: "a", NotedAt: 1}, Copy{}},
	} {
		if !c.fresher.FresherThan(c.older) || c.older.FresherThan(c.fresher) || c.fresher.FresherThan(c.fresher) {
			t.Errorf("%s: %+v must be strictly fresher than %+v", name, c.fresher, c.older)
		}
	}
}

func TestSupersedes(t *testing.T) {
	live := Copy{History: "a", Offset: 100, Live: true}
	for name, c := range map[string]struct {
		replica, primary Copy
		want             bool
	}{
		"a primary that never stopped":       {live, Copy{History: "a", Offset: 90, Live: true}, false},
		"a primary that stopped cleanly":     {live, Copy{History: "a", Offset: 90, Kept: KeptAll}, false},
		"a primary that came back empty":     {live, Copy{}, true},
		"a primary back from a snapshot":     {live, Copy{History: "a", Offset: 200, Kept: KeptSome}, true},
		"a crashed primary that was level":   {live, Copy{History: "a", Offset: 100, Kept: KeptRecent}, true},
		"a crashed primary that was ahead":   {live, Copy{History: "a", Offset: 101, Kept: KeptRecent}, false},
		"a crashed primary of a new history": {live, Copy{History: "b", Offset: 1, Kept: KeptRecent}, false},
		"a replica that has restarted too":   {Copy{History: "a", Offset: 100}, Copy{History: "a", Offset: 90, Kept: KeptRecent}, false},
	} {
		if got := c.replica.Supersedes(c.primary); got != c.want {
			t.Errorf("%s: superseded is %t", name, got)
		}
	}
}

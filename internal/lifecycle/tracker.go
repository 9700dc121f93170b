package lifecycle

import "time"

// Tracker remembers, from pass to pass, since when members have not been ready.
// Losing it, as a new operator does, only makes Drover wait longer.
type Tracker struct{ since map[string]time.Time }

// Stamp fills in UnreadyFor.
func (t *Tracker) Stamp(s *Snapshot) {
	for _, m := range s.Members {
		if since, unready := t.since[m.Name]; unready {
			m.UnreadyFor = s.Now.Sub(since)
		}
	}
}

// Learn takes in the diagnosis of a plan.
func (t *Tracker) Learn(s *Snapshot, plan *Plan) {
	t.since = map[string]time.Time{}
	for _, m := range s.Members {
		if plan.members[m.Name] != nil {
			t.since[m.Name] = s.Now.Add(-m.UnreadyFor)
		}
	}
}

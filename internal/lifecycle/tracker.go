package lifecycle

import "time"

// Tracker remembers, from pass to pass, since when members have not been ready and doubts have stood.
// Losing it, as a new operator does, only makes Drover wait longer.
type Tracker struct{ since, doubted map[string]time.Time }

// Stamp fills in UnreadyFor and DoubtedFor.
func (t *Tracker) Stamp(s *Snapshot) {
	s.DoubtedFor = make(map[string]time.Duration, len(t.doubted))
	for doubt, since := range t.doubted {
		s.DoubtedFor[doubt] = s.Now.Sub(since)
	}
	for _, m := range s.Members {
		if since, unready := t.since[m.Name]; unready {
			m.UnreadyFor = s.Now.Sub(since)
		}
	}
}

// Learn takes in the diagnosis of a plan.
func (t *Tracker) Learn(s *Snapshot, plan *Plan) {
	t.since, t.doubted = map[string]time.Time{}, map[string]time.Time{}
	for _, doubt := range plan.Doubts {
		t.doubted[doubt] = s.Now.Add(-s.DoubtedFor[doubt])
	}
	for _, m := range s.Members {
		if plan.members[m.Name] != nil && !s.Record.Stopped {
			t.since[m.Name] = s.Now.Add(-m.UnreadyFor)
		}
	}
}

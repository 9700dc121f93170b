package engine

import (
	"encoding/json"

	"drover.dev/drover/internal/lifecycle"
)

// FactsOf parses the engine's part of each agent's report, by member's name. A member whose report cannot be read counts as silent.
func FactsOf[Facts any](snapshot *lifecycle.Snapshot, parse func(json.RawMessage) (*Facts, error)) map[string]*Facts {
	seen := make(map[string]*Facts, len(snapshot.Members))
	for _, m := range snapshot.Members {
		if m.Agent == nil || m.Agent.Facts == nil {
			continue
		}
		if facts, err := parse(m.Agent.Facts); err != nil {
			m.Agent, m.Silence = nil, err.Error()
		} else {
			seen[m.Name] = facts
		}
	}
	return seen
}

// Decode is the parser for FactsOf where the JSON needs no further work.
func Decode[Facts any](text json.RawMessage) (*Facts, error) {
	facts := new(Facts)
	return facts, json.Unmarshal(text, facts)
}

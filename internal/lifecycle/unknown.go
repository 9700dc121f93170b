package lifecycle

import (
	"bytes"
	"encoding/json"
	"slices"
)

// carryUnknown returns next with the fields of stored that Shape does not have, wherever their object still exists.
// So an operator that was rolled back does not erase what a newer one has written.
func carryUnknown[Shape any](stored, next []byte) []byte {
	var shape Shape
	if bytes.Equal(stored, next) || json.Unmarshal(stored, &shape) != nil {
		return next
	}
	known, _ := json.Marshal(&shape) // What was just decoded encodes.
	if bytes.Equal(known, stored) {
		return next
	}
	return carry(stored, known, next)
}

// carry matches the items of lists by all that is known of them, or else by their names.
func carry(stored, known, next json.RawMessage) json.RawMessage {
	var objects [3]map[string]json.RawMessage
	var lists [3][]json.RawMessage
	var carried []byte
	switch texts := [3]json.RawMessage{stored, known, next}; {
	case bytes.Equal(stored, known):
	case decodeAll(texts, &objects) && objects[2] != nil:
		for name, value := range objects[0] {
			if knownValue, isKnown := objects[1][name]; !isKnown && objects[2][name] == nil {
				objects[2][name] = value
			} else if isKnown && objects[2][name] != nil {
				objects[2][name] = carry(value, knownValue, objects[2][name])
			}
		}
		carried, _ = json.Marshal(objects[2])
	case decodeAll(texts, &lists) && len(lists[0]) == len(lists[1]):
		for i, item := range lists[2] {
			if at := slices.IndexFunc(lists[1], func(other json.RawMessage) bool { return nameOf(other) == nameOf(item) }); at >= 0 {
				lists[2][i] = carry(lists[0][at], lists[1][at], item)
			}
		}
		carried, _ = json.Marshal(lists[2])
	}
	if carried == nil {
		return next
	}
	return carried
}

func decodeAll[Value any](texts [3]json.RawMessage, into *[3]Value) bool {
	for i, text := range texts {
		if json.Unmarshal(text, &into[i]) != nil {
			return false
		}
	}
	return true
}

func nameOf(item json.RawMessage) string {
	named := struct{ Name string }{string(item)}
	_ = json.Unmarshal(item, &named) // An item with no name is known by its text.
	return named.Name
}

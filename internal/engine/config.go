package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"unicode"

	v1 "drover.dev/drover/api/v1"
)

// MaxConfigBytes bounds all of config together.
const MaxConfigBytes = 64 << 10

// ErrOwned refuses a setting that Drover's guarantees rest on.
var ErrOwned = errors.New("is owned by Drover and cannot be set")

// Spelling is how an engine writes values.
type Spelling struct{ True, False, Separator string }

// Spell turns config into the engine's own words. Check refuses the settings that the engine does not allow.
func Spell(config v1.Config, spelling Spelling, check func(name, value string) error) (map[string]string, error) {
	spelt, size := make(map[string]string, len(config)), 0
	for _, name := range slices.Sorted(maps.Keys(config)) {
		if size += len(name) + len(config[name].Raw); size > MaxConfigBytes {
			return nil, fmt.Errorf("config: it may have at most %d bytes", MaxConfigBytes)
		}
		value, err := spelling.value(config[name].Raw, true)
		if err == nil {
			err = check(name, value)
		}
		if err != nil {
			return nil, fmt.Errorf("config: %q %w", name, err)
		}
		spelt[name] = value
	}
	return spelt, nil
}

func (s Spelling) value(raw json.RawMessage, mayBeList bool) (string, error) {
	switch raw = bytes.TrimSpace(raw); {
	case len(raw) == 0 || raw[0] == 'n':
		return "", errors.New(`has no value; write "" for an empty one`)
	case raw[0] == 't':
		return s.True, nil
	case raw[0] == 'f':
		return s.False, nil
	case raw[0] == '"':
		var text string
		if err := json.Unmarshal(raw, &text); err != nil {
			return "", err
		}
		if strings.ContainsFunc(text, unicode.IsControl) {
			return "", errors.New("has a newline or another control character in its value")
		}
		return text, nil
	case raw[0] == '[' && mayBeList:
		return s.list(raw)
	case raw[0] == '[' || raw[0] == '{':
		return "", errors.New("must be a string, a number, a boolean or a flat list of them")
	}
	// Helm writes a large integer as 1e+09, which no engine reads.
	if number, valid := new(big.Rat).SetString(string(raw)); valid && number.IsInt() {
		return number.Num().String(), nil
	}
	return string(raw), nil
}

func (s Spelling) list(raw json.RawMessage) (string, error) {
	var items []json.RawMessage
	if err := json.Unmarshal(raw, &items); err != nil {
		return "", err
	}
	words := make([]string, len(items))
	for i, item := range items {
		var err error
		if words[i], err = s.value(item, false); err != nil {
			return "", err
		}
	}
	return strings.Join(words, s.Separator), nil
}

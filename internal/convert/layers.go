package convert

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// maxLayeredBytes bounds the values of all releases together, in which a shared file counts for each.
const maxLayeredBytes = 32 << 20

// overDefaults lays the user's values over the chart's own, as Helm does.
func (ch *chart) overDefaults(given *source) (*source, error) {
	defaults, err := yaml.YAMLToJSONStrict([]byte(cmp.Or(ch.defaults, "{}")))
	if err != nil {
		return nil, fmt.Errorf("the defaults of %s: %w", ch.name, err)
	}
	values, err := overlay(defaults, given.root.raw)
	if err != nil {
		return nil, err
	}
	removeNulls(values)
	s := newSource(given.origin, ch.kind)
	s.chart, s.format = ch, format{convert: ch.convert, folded: ch.folded}
	if err := s.root.loadValues(values); err != nil {
		return nil, err
	}
	s.root.markInherited(given.root)
	s.root.note(Remark, "read as values of "+ch.name+", over that chart's defaults")
	return s, nil
}

// merge layers documents in order. It keeps nulls, since they must go on to delete the chart's defaults.
func merge(documents []*source) (*source, error) {
	var origins []string
	var layers []json.RawMessage
	for _, s := range documents {
		origins, layers = append(origins, s.origin), append(layers, s.root.raw)
	}
	values, err := overlay(layers...)
	if err != nil {
		return nil, err
	}
	merged := newSource(strings.Join(origins, " + "), "")
	return merged, merged.root.loadValues(values)
}

func overlay(layers ...json.RawMessage) (map[string]any, error) {
	merged := map[string]any{}
	for _, raw := range layers {
		if raw == nil {
			continue
		}
		var layer map[string]any
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber() // A version such as 7.10 is no float.
		if err := decoder.Decode(&layer); err != nil {
			return nil, err
		}
		mergeMaps(merged, layer)
	}
	return merged, nil
}

func mergeMaps(base, layer map[string]any) {
	for key, value := range layer {
		below, wasMap := base[key].(map[string]any)
		if above, isMap := value.(map[string]any); wasMap && isMap {
			mergeMaps(below, above)
		} else {
			base[key] = value
		}
	}
}

func removeNulls(values map[string]any) {
	for key, value := range values {
		if below, isMap := value.(map[string]any); isMap {
			removeNulls(below)
		} else if value == nil {
			delete(values, key)
		}
	}
}

func (f *field) loadValues(values map[string]any) error {
	raw, err := json.Marshal(values)
	if err != nil {
		return err
	}
	return f.load(raw)
}

// markInherited compares the field with the same one in what the user gave.
func (f *field) markInherited(given *field) {
	for _, child := range f.children {
		child.markInherited(given.peek(child.key))
	}
	f.inherited = !given.filled || f.shape == mapping && !slices.ContainsFunc(f.children, (*field).given)
}

// given reports whether the field holds something of the user's own.
func (f *field) given() bool { return f.filled && !f.inherited }

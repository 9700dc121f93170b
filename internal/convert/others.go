package convert

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	kindConfigMap = "ConfigMap"
	configMapWins = "the ConfigMap takes its place"
)

// title names an object by its kind and name, which is all that is ever printed of one that is skipped.
func (s *source) title() string {
	return strings.TrimSpace(s.kind + " " + s.root.peek("metadata", "name").value)
}

// skippedNotes has one note for each file and reason.
func (c *conversion) skippedNotes() (notes []Note) {
	for _, s := range c.sources {
		if s.skipped == "" {
			continue
		}
		if at := slices.IndexFunc(notes, func(n Note) bool { return n.Origin == s.file && n.Message == s.skipped }); at >= 0 {
			notes[at].Field += ", " + s.title()
		} else {
			notes = append(notes, Note{Origin: s.file, Verdict: Skipped, Field: s.title(), Message: s.skipped})
		}
	}
	return notes
}

// refuseEmpty explains an input of which nothing was converted.
func (c *conversion) refuseEmpty() error {
	if len(c.sources) == 0 {
		return errors.New("the input holds nothing to convert")
	}
	var kinds []string
	for _, s := range c.sources {
		if s.skipped == "" {
			return nil
		}
		if kind := strings.TrimSuffix(fmt.Sprintf("%s (%s)", s.kind, s.apiVersion), " ()"); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return fmt.Errorf("the input holds nothing to convert, only %s; convert reads %s", strings.Join(kinds, ", "), readable)
}

// configMapEntry finds settings in the ConfigMap that the field names. Those that are not in the input could hold a password.
func (c *conversion) configMapEntry(d *draft, name *field, key string) *field {
	data := c.configMap(d, name)
	switch {
	case !name.filled:
	case data.shape == absent:
		name.drop("its ConfigMap is not in the input; add that with -f, or copy the settings to spec.config")
		d.mayLogIn(name)
	case data.at(key).shape == absent:
		name.drop(fmt.Sprintf("its ConfigMap has no key %q", key))
		d.mayLogIn(name)
	}
	return data.at(key)
}

// configMap gives the data of the ConfigMap that the field names, which is absent unless the input has it.
func (c *conversion) configMap(d *draft, name *field) *field {
	wanted := name.reference()
	for _, s := range c.sources {
		isConfigMap := s.kind == kindConfigMap && (s.apiVersion == "v1" || s.apiVersion == "")
		if isConfigMap && wanted != "" && s.root.peek("metadata", "name").value == wanted && s.isBeside(d) {
			s.skipped = ""
			s.root.at("apiVersion").take()
			s.root.at("kind").take()
			s.root.at("metadata", "name").take()
			s.root.at("metadata", "namespace").take()
			return s.root.at("data")
		}
	}
	return &field{source: name.source, parent: name}
}

// isBeside reports whether an object is in the draft's namespace. One with no namespace is in any.
func (s *source) isBeside(d *draft) bool {
	theirs, ours := s.root.peek("metadata", "namespace").value, d.cluster.GetNamespace()
	return theirs == ours || theirs == "" || ours == ""
}

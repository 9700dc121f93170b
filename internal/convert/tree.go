package convert

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"drover.dev/drover/internal/manifest"
)

// source is one document, and all that there is to say about it.
type source struct {
	// origin is the place in file.
	file, origin     string
	apiVersion, kind string
	root             *field
	format           format
	// chart is set for values. Its otherValues are documents of the same chart that name another release.
	chart       *chart
	otherValues []*source
	// skipped says why the whole document is passed over.
	skipped string
	notes   []Note
	noted   map[Note]bool
	// err is the first fault. Reading goes on with zero values, so that readers need not check each step.
	err error
}

type shape int

const (
	absent shape = iota
	scalar
	mapping
	list
)

// field is a node of a source's tree. It records whether it was read, so that whatever was not can be listed.
type field struct {
	source *source
	parent *field
	key    string
	shape  shape
	raw    json.RawMessage
	// value is a scalar as text.
	value    string
	children []*field
	byKey    map[string]*field
	// filled is false for null, "" and what holds nothing else.
	filled bool
	// read covers all below the field; entered means that something below it was read.
	read, entered bool
	// settled is for a field that was left out, or has become something else than it is in the source.
	settled bool
	// inherited is for a field that holds nothing but a chart's defaults.
	inherited bool
}

func newSource(origin, kind string) *source {
	s := &source{origin: origin, kind: kind, noted: map[Note]bool{}}
	s.root = &field{source: s, shape: mapping}
	return s
}

// add appends a child. Of two with one key the later counts, and the earlier stays unread.
func (f *field) add(key string, shape shape) *field {
	child := &field{source: f.source, parent: f, key: key, shape: shape}
	if f.byKey == nil {
		f.byKey = map[string]*field{}
	}
	f.children, f.byKey[key] = append(f.children, child), child
	return child
}

func (f *field) fill() {
	for ; f != nil && !f.filled; f = f.parent {
		f.filled = true
	}
}

func (f *field) set(value string) {
	if f.shape, f.value = scalar, value; value != "" {
		f.fill()
	}
}

// load builds the tree below the field.
func (f *field) load(raw json.RawMessage) error {
	f.raw = raw
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	token, err := decoder.Token()
	switch {
	case err != nil || token == nil:
		return err
	case token == json.Delim('{'):
		f.shape = mapping
	case token == json.Delim('['):
		f.shape = list
	default:
		f.set(fmt.Sprint(token))
		return nil
	}
	for decoder.More() {
		key := json.Token(len(f.children))
		if f.shape == mapping {
			if key, err = decoder.Token(); err != nil {
				return err
			}
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		if err := f.add(fmt.Sprint(key), absent).load(value); err != nil {
			return err
		}
	}
	return nil
}

// loadText turns text that holds a YAML mapping into that mapping.
func (f *field) loadText() {
	if f.shape != scalar || !f.filled {
		return
	}
	documents, err := manifest.Documents("its text", []byte(f.value))
	switch {
	case err != nil:
	case len(documents) > 1:
		err = errors.New("its text has several documents")
	case len(documents) == 0: // It has only comments.
		f.shape, f.value, f.read = mapping, "", true
	default:
		f.value, err = "", f.load(documents[0].JSON)
	}
	if err != nil {
		f.fail(err.Error())
	}
}

// at follows keys downwards. It never gives nil: a field that is not there is absent.
func (f *field) at(keys ...string) *field {
	for _, key := range keys {
		f.expect(mapping, "a mapping")
		f = f.peek(key)
	}
	return f
}

// peek is at for documents whose shape is not known yet: it never fails.
func (f *field) peek(keys ...string) *field {
	for _, key := range keys {
		f = cmp.Or(f.byKey[key], &field{source: f.source, parent: f, key: key})
	}
	return f
}

// walk visits the field and all below it.
func (f *field) walk(visit func(*field)) {
	visit(f)
	for _, child := range f.children {
		child.walk(visit)
	}
}

// first picks the first of the fields that holds something, or else the first.
func first(fields ...*field) *field {
	return fields[max(0, slices.IndexFunc(fields, func(f *field) bool { return f.filled }))]
}

func (f *field) path() string {
	key := f.key
	if strings.ContainsFunc(key, unicode.IsControl) {
		key = strconv.Quote(key)
	}
	switch {
	case f.parent == nil || f.parent.parent == nil:
		return key
	case f.parent.shape == list:
		return f.parent.path() + "[" + key + "]"
	}
	return f.parent.path() + "." + key
}

// take marks the field as carried over.
func (f *field) take() {
	f.read = true
	for above := f.parent; above != nil && f.filled; above = above.parent {
		above.entered = true
	}
}

// takeAlike marks what equals a part of the model that was carried over, or was dropped with a note.
func (f *field) takeAlike(model *field) {
	if model.read && bytes.Equal(f.raw, model.raw) {
		f.take()
	}
	for _, child := range f.children {
		child.takeAlike(model.peek(child.key))
	}
}

func (f *field) note(verdict Verdict, message string) {
	s := f.source
	if note := (Note{Origin: s.origin, Field: f.path(), Message: message, Verdict: verdict}); !s.noted[note] {
		s.notes, s.noted[note] = append(s.notes, note), true
	}
}

// guess says what stands in for the field.
func (f *field) guess(message string) { f.note(Guessed, message) }

// drop says why the field, if it holds anything, is left out.
func (f *field) drop(reason string) {
	f.settled = true
	if f.take(); f.given() {
		f.note(Dropped, reason)
	}
}

// fail must not be given the field's value, which may be a secret.
func (f *field) fail(reason string) {
	if f.holdsTemplate() {
		reason = "it " + isTemplate + "; write out its value"
	}
	if f.source.err == nil {
		f.source.err = fmt.Errorf("%s: %s: %s", f.source.origin, f.path(), reason)
	}
}

// unread lists what no reader took. A subtree that none entered counts as one.
func (f *field) unread() (fields []*field) {
	switch {
	case f.read || !f.given():
	case f.entered || f.parent == nil:
		for _, child := range f.children {
			fields = append(fields, child.unread()...)
		}
	default:
		fields = []*field{f}
	}
	return fields
}

package manifest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// jsonWriter writes the documents of one input, which share one budget.
type jsonWriter struct {
	out   []byte
	spent int
}

func (w *jsonWriter) document(root *yaml.Node) (json.RawMessage, error) {
	w.out = nil
	err := w.value(root, 0)
	return w.out, err
}

func tooDeep(node *yaml.Node) error {
	return fmt.Errorf("line %d: it is nested deeper than the limit of %d levels", node.Line, MaxDepth)
}

// visit follows an alias, and stops one that contains itself or multiplies.
func (w *jsonWriter) visit(node *yaml.Node, depth int) (*yaml.Node, error) {
	target := node
	if node.Kind == yaml.AliasNode {
		target = node.Alias
	}
	if w.spent += len(target.Value) + len(`"",`); w.spent > MaxExpandedBytes {
		return nil, fmt.Errorf("line %d: with its aliases written out, the input passes the limit of %d MiB", node.Line, MaxExpandedBytes>>20)
	}
	if target.Kind != yaml.ScalarNode && depth >= MaxDepth {
		return nil, tooDeep(node)
	}
	return target, nil
}

func (w *jsonWriter) value(node *yaml.Node, depth int) error {
	node, err := w.visit(node, depth)
	if err != nil {
		return err
	}
	switch node.Kind {
	case yaml.MappingNode:
		return w.mapping(node, depth)
	case yaml.SequenceNode:
		w.out = append(w.out, '[')
		for i, item := range node.Content {
			w.comma(i)
			if err := w.value(item, depth+1); err != nil {
				return err
			}
		}
		w.out = append(w.out, ']')
		return nil
	default:
		raw, err := scalar(node)
		if err != nil {
			return fmt.Errorf("line %d: the value does not fit its type %s; quote it", node.Line, node.ShortTag())
		}
		w.out = append(w.out, raw...)
		return nil
	}
}

func (w *jsonWriter) comma(index int) {
	if index > 0 {
		w.out = append(w.out, ',')
	}
}

func (w *jsonWriter) mapping(node *yaml.Node, depth int) error {
	entries, err := w.entries(node, depth)
	if err != nil {
		return err
	}
	w.out = append(w.out, '{')
	for i, entry := range entries {
		w.comma(i)
		key, err := json.Marshal(entry.key)
		if err != nil {
			return err
		}
		w.out = append(append(w.out, key...), ':')
		if err := w.value(entry.value, depth+1); err != nil {
			return err
		}
	}
	w.out = append(w.out, '}')
	return nil
}

type entry struct {
	key   string
	value *yaml.Node
}

// entries gives a mapping's own entries, and then those that "<<" brings and that it does not override.
func (w *jsonWriter) entries(mapping *yaml.Node, depth int) (entries []entry, err error) {
	lines := map[string]int{}
	var merged []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, err := w.visit(pair[0], depth)
		if err != nil {
			return nil, err
		}
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			return nil, fmt.Errorf("line %d: a key must be plain text; is this a template that was not rendered?", key.Line)
		case repeated:
			return nil, fmt.Errorf("line %d: the key %q repeats that on line %d", key.Line, key.Value, first)
		case key.ShortTag() != "!!merge":
			entries = append(entries, entry{key.Value, pair[1]})
		case pair[1].Kind == yaml.SequenceNode:
			merged = pair[1].Content
		default:
			merged = pair[1:]
		}
		lines[key.Value] = key.Line
	}
	for _, node := range merged {
		inherited, err := w.inherited(node, depth+1)
		if err != nil {
			return nil, err
		}
		for _, entry := range inherited {
			if _, overridden := lines[entry.key]; !overridden {
				entries, lines[entry.key] = append(entries, entry), node.Line
			}
		}
	}
	return entries, nil
}

func (w *jsonWriter) inherited(node *yaml.Node, depth int) ([]entry, error) {
	mapping, err := w.visit(node, depth)
	if err != nil {
		return nil, err
	}
	if mapping.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: only mappings can be merged with <<", node.Line)
	}
	return w.entries(mapping, depth)
}

// kubectl and Helm read YAML 1.1, in which these are booleans.
var (
	oldTrue  = strings.Fields("y Y yes Yes YES on On ON")
	oldFalse = strings.Fields("n N no No NO off Off OFF")
)

func scalar(node *yaml.Node) ([]byte, error) {
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return []byte("null"), nil
	case tag == "!!bool":
		return recode[bool](node)
	case node.Style == 0 && slices.Contains(oldTrue, node.Value):
		return []byte("true"), nil
	case node.Style == 0 && slices.Contains(oldFalse, node.Value):
		return []byte("false"), nil
	case tag != "!!int" && tag != "!!float":
		return json.Marshal(node.Value)
	case node.Style == 0 && json.Valid([]byte(node.Value)):
		return []byte(node.Value), nil // As written, so that the version 7.10 does not become 7.1.
	case tag == "!!int":
		return recode[int64](node)
	}
	return recode[float64](node)
}

func recode[Value bool | int64 | float64](node *yaml.Node) ([]byte, error) {
	var value Value
	if err := node.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

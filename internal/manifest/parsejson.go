package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// jsonParser exists because YAML's parser refuses some JSON, such as surrogate pairs and one value after another,
// and gives a meaning to some that is broken.
type jsonParser struct {
	*json.Decoder
	text         []byte
	offset, line int
}

func parseJSON(text []byte) (roots []*yaml.Node, err error) {
	parser := jsonParser{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	parser.UseNumber()
	for len(bytes.TrimSpace(text[parser.offset:])) > 0 {
		root, err := parser.node(0)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	return roots, nil
}

func (p *jsonParser) next() (json.Token, error) {
	token, err := p.Token()
	end := int(p.InputOffset())
	p.line, p.offset = p.line+bytes.Count(p.text[p.offset:end], newline), end
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON: line %d: %w", p.line, err)
	}
	return token, nil
}

func (p *jsonParser) node(depth int) (*yaml.Node, error) {
	token, err := p.next()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token := token.(type) {
	case nil:
		node.Value = "null"
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case json.Delim:
		if node.Kind = yaml.SequenceNode; token == '{' {
			node.Kind = yaml.MappingNode
		}
		return node, p.fill(node, depth)
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, nil
}

func (p *jsonParser) fill(parent *yaml.Node, depth int) error {
	if depth >= MaxDepth {
		return tooDeep(parent)
	}
	for p.More() {
		child, err := p.node(depth + 1)
		if err != nil {
			return err
		}
		parent.Content = append(parent.Content, child)
	}
	_, err := p.next()
	return err
}

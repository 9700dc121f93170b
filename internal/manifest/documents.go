package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	strictjson "sigs.k8s.io/json"
)

// Document is one YAML or JSON document, or one item of a List, as JSON.
type Document struct {
	// Origin is like "a.yaml, document 2".
	Origin, APIVersion, Kind string
	JSON                     json.RawMessage
}

// Documents splits text. It skips empty documents, and refuses duplicate keys and too deep nesting.
func Documents(name string, text []byte) ([]Document, error) {
	parse := parseYAML
	if startsAsJSON.Match(text) && !separator.Match(text) {
		parse = parseJSON
	}
	roots, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var documents []Document
	var writer jsonWriter
	for i, root := range roots {
		origin := fmt.Sprintf("%s, document %d", name, i+1)
		raw, err := writer.document(root)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
		if documents, err = appendItems(documents, Document{Origin: origin, JSON: raw}); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

var (
	startsAsJSON = regexp.MustCompile(`^\s*(\{\s*["/]|/[/*])`)
	separator    = regexp.MustCompile(`(?m)^---`)
	// The parser quotes the alias, which is often a password that starts with a star.
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

func parseYAML(text []byte) (roots []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, explain(err, text)
		}
		if root := document.Content[0]; root.ShortTag() != "!!null" {
			roots = append(roots, splitPasted(root)...)
		}
	}
}

func explain(err error, text []byte) error {
	if alias := unknownAnchor.FindStringSubmatch(err.Error()); alias != nil {
		before, _, _ := bytes.Cut(text, []byte("*"+alias[1]))
		return fmt.Errorf("line %d: an alias has no anchor; quote a value that starts with *", bytes.Count(before, newline)+1)
	}
	message := "it is not valid YAML: " + strings.TrimPrefix(err.Error(), "yaml: ")
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(text); at != nil {
			message += fmt.Sprintf("; line %d %s", bytes.Count(text[:at[0]], newline)+1, slip.cause)
		}
	}
	return errors.New(message)
}

// slips come with pasted text. They are hard to see, and the parser does not name them.
var slips = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile("(?m)^ *\t"), "is indented with a tab"},
	{regexp.MustCompile("\u00a0"), "has a no-break space"},
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence"},
}

// splitPasted parts whole objects that were pasted together with no "---". Any other repeated key stays, to be refused.
func splitPasted(root *yaml.Node) []*yaml.Node {
	if root.Kind != yaml.MappingNode || len(root.Content) == 0 || !slices.Contains([]string{"apiVersion", "kind"}, root.Content[0].Value) {
		return []*yaml.Node{root}
	}
	var parts []*yaml.Node
	for pair := range slices.Chunk(root.Content, 2) {
		if pair[0].Value == root.Content[0].Value {
			parts = append(parts, &yaml.Node{Kind: yaml.MappingNode, Line: pair[0].Line})
		}
		last := parts[len(parts)-1]
		last.Content = append(last.Content, pair...)
	}
	if slices.ContainsFunc(parts, func(part *yaml.Node) bool { return !hasKey(part, "kind") || !hasKey(part, "metadata") }) {
		return []*yaml.Node{root}
	}
	return parts
}

func hasKey(mapping *yaml.Node, key string) bool {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return true
		}
	}
	return false
}

// appendItems adds a document or, for a List, its items. Those of a typed list, as the API server gives it, take its kind.
func appendItems(documents []Document, document Document) ([]Document, error) {
	if document.JSON[0] != '{' {
		return nil, fmt.Errorf("%s: it is a list or plain text, not a mapping of fields", document.Origin)
	}
	var head struct {
		APIVersion string          `json:"apiVersion"`
		Kind       string          `json:"kind"`
		Items      json.RawMessage `json:"items"`
	}
	if strictjson.UnmarshalCaseSensitivePreserveInts(document.JSON, &head) != nil {
		return nil, fmt.Errorf("%s: apiVersion and kind must be strings", document.Origin)
	}
	document.APIVersion, document.Kind = cmp.Or(head.APIVersion, document.APIVersion), cmp.Or(head.Kind, document.Kind)
	itemKind, isList := strings.CutSuffix(document.Kind, "List")
	if !isList || head.Items == nil {
		if string(document.JSON) == "{}" {
			return documents, nil
		}
		return append(documents, document), nil
	}
	var items []json.RawMessage
	if json.Unmarshal(head.Items, &items) != nil {
		return nil, fmt.Errorf("%s: items must be a list", document.Origin)
	}
	for i, raw := range items {
		item := Document{Origin: fmt.Sprintf("%s, item %d", document.Origin, i+1), JSON: raw}
		if itemKind != "" {
			item.APIVersion, item.Kind = document.APIVersion, itemKind
		}
		var err error
		if documents, err = appendItems(documents, item); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

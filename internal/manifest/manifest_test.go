package manifest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

func read(saved string) ([]Document, error) {
	text, err := Text(Input{Name: "a.yaml", Reader: strings.NewReader(saved)})
	if err != nil {
		return nil, err
	}
	return Documents("a.yaml", text)
}

func utf16(order unicode.Endianness, text string) string {
	saved, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return saved
}

var readable = map[string]struct{ text, want string }{
	"a byte-order mark":  {"\ufeffa: é\n", `{"a":"é"}`},
	"UTF-16 LE":          {utf16(unicode.LittleEndian, "a: é\r\n"), `{"a":"é"}`},
	"UTF-16 BE":          {utf16(unicode.BigEndian, `{"a": "é"}`), `{"a":"é"}`},
	"CRLF in a block":    {"a: |\r\n  x\r\n  y\r\n", `{"a":"x\ny\n"}`},
	"empty documents":    {"---\n# none\n---\na: 1\n---\n{}\n---\nb: 2\n", `{"a":1} {"b":2}`},
	"kubectl's booleans": {"{a: yes, b: 'yes', c: Off, on: True}", `{"a":true,"b":"yes","c":false,"on":true}`},
	"numbers":            {"{a: 7.10, b: 0x10, c: .5, d: 2024-01-02}", `{"a":7.10,"b":16,"c":0.5,"d":"2024-01-02"}`},
	"merges":             {"a: &a {p: 1, q: 2}\nb: {<<: [*a, {p: 9, r: 4}], q: 3}", `{"a":{"p":1,"q":2},"b":{"q":3,"p":1,"r":4}}`},
	"a stream of JSON":   {"{\n\t\"a\": \"\\ud83d\\ude00\"}\n{\"<<\": \"no\"}", `{"a":"😀"} {"\u003c\u003c":"no"}`},
	"separated JSON":     {"{\"a\": 1}\n---\n{\"b\": null}", `{"a":1} {"b":null}`},
	"pasted objects":     {"kind: A\nmetadata: {}\n\nkind: B\nmetadata: {}", `{"kind":"A","metadata":{}} {"kind":"B","metadata":{}}`},
	"an empty List":      {"kind: List\nitems: []", ``},
}

func TestDocumentsBecomeJSON(t *testing.T) {
	for name, test := range readable {
		documents, err := read(test.text)
		var got []string
		for _, document := range documents {
			got = append(got, string(document.JSON))
		}
		if err != nil || strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, test.want)
		}
	}
}

func TestListsGiveTheirItems(t *testing.T) {
	documents, err := read("{apiVersion: v1, kind: List, items: [{apiVersion: g/v2, kind: A}, {kind: B}]}\n---\n{apiVersion: g/v3, kind: CList, items: [{spec: 1}]}")
	var got []string
	for _, document := range documents {
		got = append(got, fmt.Sprintf("%s|%s|%s", document.Origin, document.APIVersion, document.Kind))
	}
	want := []string{"a.yaml, document 1, item 1|g/v2|A", "a.yaml, document 1, item 2||B", "a.yaml, document 2, item 1|g/v3|C"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func bomb(level string) string {
	text := "l0: &l0 {a: b}\n"
	for i := range 20 {
		text += fmt.Sprintf("l%d: &l%[1]d "+level+"\n", i+1, strings.Repeat(fmt.Sprintf("*l%d,", i), 9))
	}
	return text
}

func TestRefusalsNameCauseAndPlace(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{strings.Repeat("#", MaxBytes+1), "a.yaml: it is larger than the limit of 4 MiB"},
		{"a: 1\nb: \xe9\n", "a.yaml: line 2: it is not UTF-8"},
		{"a: 1\n---\nb: 1\nb: 2", `a.yaml, document 2: line 4: the key "b" repeats that on line 3`},
		{"{\"b\": 1,\n\"b\": 2}", `line 2: the key "b" repeats that on line 1`},
		{"kind: A\nmetadata: {}\nkind: B", `the key "kind" repeats`},
		{"a: " + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth), "line 1: it is nested deeper"},
		{strings.Repeat(`{"a":`, 100000), "line 1: it is nested deeper"},
		{"a: &a [*a]", "nested deeper"},
		{"a: &a {<<: *a}", "nested deeper"},
		{bomb("[%s]"), "with its aliases written out"},
		{bomb("{<<: [%s]}"), "with its aliases written out"},
		{"{\"a\": 1,\n// note\n\"b\": 2}", "it is not valid JSON: line"},
		{`{"a": [1`, "it is not valid JSON: line 1"},
		{"a: 1\n\tb: 2", "line 2 is indented with a tab"},
		{"a:\u00a01\nb: 2", "line 1 has a no-break space"},
		{"```yaml\na: 1\n```", "line 1 is a Markdown fence"},
		{"a: {{ .Values.a }}", "a template that was not rendered"},
		{"a: .inf", "line 1: the value does not fit"},
		{"a: 1\npassword: *hunter2", "line 2: an alias has no anchor"},
		{"- a", "document 1: it is a list or plain text"},
		{"kind: [A]", "kind must be strings"},
		{"{kind: List, items: 3}", "items must be a list"},
	} {
		if _, err := read(test.text); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: got %v, want %q", test.text, err, test.want)
		}
	}
}

func FuzzDocuments(f *testing.F) {
	for _, test := range readable {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, saved string) {
		documents, err := read(saved)
		if err != nil && !strings.HasPrefix(err.Error(), "a.yaml") {
			t.Fatalf("the error names no place: %v", err)
		}
		for _, document := range documents {
			if !json.Valid(document.JSON) || !utf8.Valid(document.JSON) || document.JSON[0] != '{' {
				t.Fatalf("no JSON object: %q", document.JSON)
			}
		}
	})
}

package convert

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"drover.dev/drover/internal/manifest"
)

var update = flag.Bool("update", false, "rewrite the expected results in testdata")

// secret stands for every password in the samples.
const secret = "hunter2"

// flagLine lets a sample say how it is converted, as in "# --from bitnami/redis --name cache".
var flagLine = regexp.MustCompile(`^# --.*`)

func optionsOf(text string) (options Options) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&options.From, "from", "", "")
	flags.StringVar(&options.Name, "name", "", "")
	flags.StringVar(&options.Namespace, "namespace", "", "")
	_ = flags.Parse(strings.Fields(strings.TrimPrefix(flagLine.FindString(text), "#"))) // The fuzzer may spoil the line.
	return options
}

// run takes the options from the first text.
func run(texts ...string) (*Result, error) { return runWith(optionsOf(texts[0]), texts...) }

func runWith(options Options, texts ...string) (*Result, error) {
	inputs := make([]manifest.Input, len(texts))
	for i, text := range texts {
		inputs[i] = manifest.Input{Name: fmt.Sprintf("file%d", i+1), Reader: strings.NewReader(text)}
	}
	return Convert(inputs, options)
}

// samples gives the inputs in testdata by their paths.
func samples(t testing.TB) map[string]string {
	paths, err := filepath.Glob("testdata/*.in")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	texts := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(text)
	}
	return texts
}

func printed(t *testing.T, texts ...string) string {
	t.Helper()
	result, err := run(texts...)
	if err != nil {
		t.Fatal(err)
	}
	text, err := result.YAML()
	if err != nil {
		t.Fatal(err)
	}
	for _, note := range result.Notes {
		text = fmt.Appendln(text, "#", note)
	}
	return string(text)
}

func TestSamplesGiveTheExpectedManifestsAndNotes(t *testing.T) {
	for path, text := range samples(t) {
		got, expected := printed(t, text), strings.TrimSuffix(path, ".in")+".yaml"
		if strings.Contains(got, secret) {
			t.Errorf("%s: a secret is printed:\n%s", path, got)
		}
		if *update {
			if err := os.WriteFile(expected, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(expected); err != nil || got != string(want) {
			t.Errorf("%s differs (%v):\n%s", expected, err, got)
		}
	}
}

// A field that is added to any mapping of any sample must show in the manifests or be covered by a note.
func TestNothingIsDroppedSilently(t *testing.T) {
	const stray = "stray.example"
	for path, text := range samples(t) {
		if isInventory([]byte(text)) {
			continue
		}
		documents, err := manifest.Documents(path, []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		var texts []string
		flags := flagLine.FindString(text) + "\n---\n"
		for _, document := range documents {
			texts = append(texts, string(document.JSON))
		}
		for i, text := range texts {
			for at := range len(text) {
				if !strings.HasPrefix(text[at:], `{"`) {
					continue
				}
				changed := slices.Clone(texts)
				changed[i] = text[:at+1] + `"` + stray + `":"1",` + text[at+1:]
				s := newSource("", "")
				if err := s.root.load([]byte(changed[i])); err != nil {
					continue // The place was within a string.
				}
				changed[0] = flags + changed[0]
				result, err := run(changed...)
				if err != nil {
					continue
				}
				where := pathOf(s.root, stray)
				covered := slices.ContainsFunc(result.Notes, func(note Note) bool {
					if note.Verdict == Skipped {
						return note.Origin == fmt.Sprintf("file%d", i+1)
					}
					return strings.Contains(note.Origin, fmt.Sprintf("file%d,", i+1)) && names(note, where)
				})
				if !covered && !strings.Contains(printed(t, changed...), stray) {
					t.Errorf("%s, document %d: %s vanished", path, i+1, where)
				}
			}
		}
	}
}

var compacted = regexp.MustCompile(`\{([^}]*)\}`)

// names reports whether a note is about the field, or about one above it.
func names(note Note, path string) bool {
	pattern := compacted.ReplaceAllString(strings.NewReplacer(".", `\.`, "[", `\[`, "]", `\]`).Replace(note.Field), "($1)")
	return note.Field != "" && regexp.MustCompile(`^(`+strings.ReplaceAll(pattern, ", ", "|")+`)($|[.\[])`).MatchString(path)
}

func pathOf(f *field, key string) string {
	if f.key == key {
		return f.path()
	}
	for _, child := range f.children {
		if path := pathOf(child, key); path != "" {
			return path
		}
	}
	return ""
}

func TestJSONIsAListOfTheSameManifests(t *testing.T) {
	result, err := run("redisCluster: {name: one}", "redisStandalone: {name: two}")
	if err != nil {
		t.Fatal(err)
	}
	text, err := result.JSON()
	if err != nil {
		t.Fatal(err)
	}
	items, err := manifest.Documents("list", text)
	if err != nil || len(items) != 2 || items[0].Kind != "RedisCluster" || items[1].Kind != "Redis" || items[1].APIVersion != "drover.dev/v1" {
		t.Errorf("got %v:\n%s", err, text)
	}
}

func FuzzConvert(f *testing.F) {
	for _, text := range samples(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		result, err := run(text)
		if err != nil {
			return
		}
		if len(result.Clusters)+len(result.Notes) == 0 {
			t.Fatal("the input vanished")
		}
		if list, err := result.JSON(); err != nil || !json.Valid(list) {
			t.Fatalf("no JSON: %v", err)
		}
		if _, err := result.YAML(); err != nil {
			t.Fatal(err)
		}
	})
}

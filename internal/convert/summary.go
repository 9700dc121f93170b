package convert

import (
	"regexp"
	"strings"
)

// A copy of a chart's values has hundreds of fields that mean nothing to Drover.
// They are sorted by topic into a few notes, which still name every one.

const (
	notCarried = "is not carried over"
	turnedOff  = "is turned off"
	isTemplate = "holds a Helm template, which convert does not evaluate"
)

// topics are told by a field's key.
var topics = []struct {
	key    *regexp.Regexp
	reason string
}{
	{regexp.MustCompile(`(?i)^(metrics|prometheus|serviceMonitor|redisExporter)`), "Drover serves metrics itself"},
	{regexp.MustCompile(`^networkPolicy$`), "Drover makes its own NetworkPolicy; narrow it in spec.networkPolicy"},
	{regexp.MustCompile(`(?i)(probes?|securityContext|ports?|portName|pdb|updateStrategy|podManagementPolicy|serviceAccount(Token)?|` +
		`clusterDomain|revisionHistoryLimit|minReadySeconds|enableServiceLinks|ChecksumAnnotations|usePasswordFile.*|^useHostnames|` +
		`^nameResolution.*|^kind|^path|^sysctl.*|^compatibility|^headless|^maxUnavailable)$`), "Drover lays out pods and Services itself"},
}

// whyUnread gives the reason for a field that no reader took.
func (f *field) whyUnread() string {
	if f.source.chart == nil {
		return notCarried
	}
	if f.peek("enabled").value == "false" || f.peek("create").value == "false" && !f.peek("name").filled {
		return turnedOff
	}
	for _, topic := range topics {
		if topic.key.MatchString(f.key) {
			return topic.reason
		}
	}
	if f.value == "false" {
		return turnedOff
	}
	return notCarried
}

// noteTemplates finds those that were carried over as they stand.
func (f *field) noteTemplates(carried bool) {
	if f.settled {
		return
	}
	if carried = carried || f.read; carried && f.holdsTemplate() {
		f.guess(isTemplate)
	}
	for _, child := range f.children {
		child.noteTemplates(carried)
	}
}

func (f *field) holdsTemplate() bool {
	return f.source.chart != nil && f.shape == scalar && strings.Contains(f.value, "{{")
}

// summarise joins the notes that say the same of different fields.
func summarise(notes []Note) (joined []Note) {
	paths := map[Note][]string{}
	for _, note := range notes {
		path := note.Field
		if note.Field = ""; paths[note] == nil {
			joined = append(joined, note)
		}
		paths[note] = append(paths[note], path)
	}
	for i, note := range joined {
		joined[i].Field = compact(paths[note])
	}
	return joined
}

// compact writes paths as a shell would, such as "a, {b, c}.{d, e}".
func compact(paths []string) string {
	var words, tails []string
	heads := map[string][]string{}
	for _, path := range paths {
		head, tail, nested := strings.Cut(path, ".")
		if !nested {
			words = append(words, path)
			continue
		}
		if heads[tail] == nil {
			tails = append(tails, tail)
		}
		heads[tail] = append(heads[tail], head)
	}
	var prefixes []string
	below := map[string][]string{}
	for _, tail := range tails {
		prefix := braces(heads[tail])
		if below[prefix] == nil {
			prefixes = append(prefixes, prefix)
		}
		below[prefix] = append(below[prefix], tail)
	}
	for _, prefix := range prefixes {
		words = append(words, prefix+"."+braces(below[prefix]))
	}
	return strings.Join(words, ", ")
}

// braces writes alternatives, with the path that all start with in front.
func braces(words []string) string {
	if len(words) == 1 {
		return words[0]
	}
	head, _, _ := strings.Cut(words[0], ".")
	tails := make([]string, len(words))
	for i, word := range words {
		var shared bool
		if tails[i], shared = strings.CutPrefix(word, head+"."); !shared {
			return "{" + strings.Join(words, ", ") + "}"
		}
	}
	return head + "." + braces(tails)
}

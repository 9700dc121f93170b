package convert

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxHosts bounds a group, with its ranges written out.
const maxHosts = 1000

var errTooManyHosts = fmt.Errorf("the group passes the limit of %d hosts", maxHosts)

const sectionPattern = `\[[ \t]*([\w.-]+(?::\w+)?)[ \t]*\][ \t]*(?:[#;].*)?$`

var (
	section = regexp.MustCompile(`^` + sectionPattern)
	// No YAML has an unindented section, and none that convert reads starts with one.
	anySection   = regexp.MustCompile(`(?m)(^|\A(\s*[#;].*\n)*\s*)` + sectionPattern)
	variableName = regexp.MustCompile(`^\w+$`)
	hostPattern  = regexp.MustCompile(`^[\w.:\[\]-]+$`)
	hostRange    = regexp.MustCompile(`\[(\w*):(\w+)(?::(\d+))?\]`)
	// shellWord is a word of a host's line, which Ansible splits as a shell does.
	shellWord     = regexp.MustCompile(`^(?:[^\s'"]|'[^']*'|"(?:[^"\\]|\\.)*")+`)
	inlineComment = regexp.MustCompile(`\s+[#;].*`)
)

func isInventory(text []byte) bool { return anySection.Match(text) }

// parseInventory reads Ansible's INI form into a tree of sections. Its errors quote nothing, since lines hold keys.
func parseInventory(name, text string) (*source, error) {
	s := newSource(name, kindInventory)
	current := s.root.add("[ungrouped]", mapping)
	for i, line := range strings.Split(text, "\n") {
		var err error
		line = strings.TrimSpace(line)
		switch header := section.FindStringSubmatch(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case header != nil:
			if current = s.root.byKey["["+header[1]+"]"]; current == nil {
				current = s.root.add("["+header[1]+"]", mapping)
			}
		case strings.HasSuffix(current.key, ":vars]"):
			err = addVariable(current, inlineComment.ReplaceAllString(line, ""))
		default:
			err = addHost(current, line)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", name, i+1, err)
		}
	}
	return s, nil
}

func addVariable(to *field, assignment string) error {
	name, value, found := strings.Cut(assignment, "=")
	if name = strings.TrimSpace(name); !found || !variableName.MatchString(name) {
		return errors.New("a variable of an inventory must be written as name=value")
	}
	to.add(name, scalar).set(unquote(strings.TrimSpace(value)))
	return nil
}

func addHost(group *field, line string) error {
	var host *field
	for line != "" && line[0] != '#' && line[0] != ';' {
		word := shellWord.FindString(line)
		line = strings.TrimSpace(line[len(word):])
		switch {
		case word == "":
			return errors.New("a quote is not closed")
		case host != nil:
			if err := addVariable(host, word); err != nil {
				return err
			}
		case !hostPattern.MatchString(word) || word[0] == '[' && !hostRange.MatchString(word):
			return errors.New("it is neither a section nor a host of an inventory")
		default:
			host = group.add(word, mapping)
			host.fill()
		}
	}
	return nil
}

func unquote(text string) string {
	if len(text) >= 2 && text[0] == text[len(text)-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : len(text)-1]
	}
	return text
}

// expandHosts writes out ranges such as [01:12], [a:c] and [0:8:2].
func expandHosts(pattern string) ([]string, error) {
	const longestName = 253
	if len(pattern) > longestName {
		return nil, fmt.Errorf("a host's name may have at most %d characters", longestName)
	}
	at := hostRange.FindStringIndex(pattern)
	if at == nil {
		if strings.ContainsAny(pattern, "[]") {
			return nil, errBadRange
		}
		return []string{pattern}, nil
	}
	bounds := hostRange.FindStringSubmatch(pattern)
	steps, err := expandRange(cmp.Or(bounds[1], "0"), bounds[2], cmp.Or(bounds[3], "1"))
	if err != nil {
		return nil, err
	}
	tails, err := expandHosts(pattern[at[1]:])
	if err != nil {
		return nil, err
	}
	if len(steps)*len(tails) > maxHosts {
		return nil, errTooManyHosts
	}
	var names []string
	for _, step := range steps {
		for _, tail := range tails {
			names = append(names, pattern[:at[0]]+step+tail)
		}
	}
	return names, nil
}

var errBadRange = errors.New("a range must rise from one number or letter to another, as [1:3] does")

func expandRange(from, to, stride string) (steps []string, err error) {
	start, startErr := strconv.ParseInt(from, 10, 32)
	end, endErr := strconv.ParseInt(to, 10, 32)
	step, stepErr := strconv.ParseInt(stride, 10, 32)
	spell := func(number int64) string { return fmt.Sprintf("%0*d", len(from), number) }
	if startErr != nil && endErr != nil && len(from) == 1 && len(to) == 1 {
		start, end, startErr, endErr = int64(from[0]), int64(to[0]), nil, nil
		spell = func(letter int64) string { return string(rune(letter)) }
	}
	if cmp.Or(startErr, endErr, stepErr) != nil || end < start || step == 0 {
		return nil, errBadRange
	}
	if (end-start)/step >= maxHosts {
		return nil, errTooManyHosts
	}
	for number := start; number <= end; number += step {
		steps = append(steps, spell(number))
	}
	return steps, nil
}

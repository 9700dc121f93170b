package cli

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// colour is an SGR code.
type colour string

const (
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

var escape = regexp.MustCompile("\x1b\\[[0-9]+m")

// screen writes text that fits a terminal, or 80 columns where there is none.
type screen struct {
	io.Writer
	width             int
	terminal, colours bool
}

func newScreen(out io.Writer) *screen {
	s := &screen{Writer: out, width: 80}
	if file, isFile := out.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		s.terminal, s.colours = true, os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width >= 40 {
			s.width = width
		}
	}
	return s
}

func (s *screen) paint(c colour, text string) string {
	if !s.colours || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func widthOf(text string) int { return utf8.RuneCountInString(escape.ReplaceAllString(text, "")) }

func (s *screen) line(parts ...string) {
	_, _ = fmt.Fprintln(s, strings.TrimRight(strings.Join(parts, ""), " "))
}

// wrap writes text after a lead, and indents the further lines as far.
func (s *screen) wrap(lead, text string) { s.wrapUnder(lead, strings.Repeat(" ", widthOf(lead)), text) }

// wrapUnder drops control characters, since the text may be an engine's or a user's.
func (s *screen) wrapUnder(lead, indent, text string) {
	line, empty := lead, true
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		if !empty && widthOf(line)+1+widthOf(word) > s.width {
			s.line(line)
			line, empty = indent, true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	s.line(line)
}

// align pads the cells of rows into columns, and leaves out a column that is empty throughout.
func align(rows [][]string) []string {
	lines := make([]string, len(rows))
	for column := 0; len(rows) > 0 && column < len(rows[0]); column++ {
		widest := 0
		for _, row := range rows {
			widest = max(widest, widthOf(row[column]))
		}
		for i, row := range rows {
			if widest > 0 {
				lines[i] += row[column] + strings.Repeat(" ", widest-widthOf(row[column])+2)
			}
		}
	}
	return lines
}

func (s *screen) table(rows [][]string) {
	for _, line := range align(rows) {
		s.line(line)
	}
}

func (s *screen) bar(label string, done, total int) string {
	const cells = 24
	filled := cells * min(max(done, 0), total) / max(total, 1)
	return fmt.Sprintf("%s%s %d of %d %s", s.paint(green, strings.Repeat("█", filled)), s.paint(faint, strings.Repeat("░", cells-filled)), done, total, label)
}

// command breaks a long one as a shell would take it.
func (s *screen) command(words []string) {
	line := "    " + words[0]
	for _, word := range words[1:] {
		if len(line)+len(word)+len("  \\") > s.width {
			s.line(line, " \\")
			line = "     "
		}
		line += " " + word
	}
	s.line(line)
}

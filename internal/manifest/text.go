// Package manifest is the one place that reads the files that users hand to the command line.
package manifest

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxBytes bounds one input.
	MaxBytes = 4 << 20
	// MaxExpandedBytes bounds one input as JSON, with its aliases written out.
	MaxExpandedBytes = 2 * MaxBytes
	// MaxDepth bounds the nesting of mappings and lists.
	MaxDepth = 64
)

// Input is one file.
type Input struct {
	Name   string
	Reader io.Reader
}

// Text reads an input within the size limit, and gives UTF-8 with plain newlines. UTF-16 needs its byte-order mark.
func Text(input Input) ([]byte, error) {
	saved, err := io.ReadAll(io.LimitReader(input.Reader, MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input.Name, err)
	}
	if len(saved) > MaxBytes {
		return nil, fmt.Errorf("%s: it is larger than the limit of %d MiB", input.Name, MaxBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input.Name, err)
	}
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), newline), []byte("\r"), newline)
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("%s: line %d: it is not UTF-8 text; save the file as UTF-8", input.Name, number)
		}
	}
	return text, nil
}

var newline = []byte("\n")

package access

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/vfs"
)

const trustFile = "ca.crt"

// Spell writes lines of words as a config file.
func Spell(lines [][]string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line[0])
		for _, word := range line[1:] {
			text.WriteString(" " + quote(word))
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// quote makes any text one word of a config file. The server itself splits it for settings that take several.
func quote(word string) string {
	var quoted strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&quoted, `\x%02x`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return `"` + quoted.String() + `"`
}

// writeIdentity puts the files of TLS into dir, and returns the settings that name them.
func writeIdentity(identity *pki.Identity, dir string) (settings [][]string, err error) {
	trust := cmp.Or(pki.Valid(identity.Trust, time.Now()), identity.Trust) // Valkey refuses the whole file for one authority that has expired.
	for _, file := range [][3]string{
		{"tls-cert-file", "tls.crt", identity.Certificate}, {"tls-key-file", "tls.key", identity.Key}, {"tls-ca-cert-file", trustFile, trust},
	} {
		path := filepath.Join(dir, file[1])
		settings, err = append(settings, []string{file[0], path}), errors.Join(err, vfs.ReplaceFile(path, []byte(file[2]), false))
	}
	return settings, err
}

var logPrefix = regexp.MustCompile(`^\d+:\w+ \d+ \w+ \d+ [\d:.]+ ([-.*#]) `)

// Complaint returns a config error whole, or else the server's last warning.
func Complaint(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, ">>> ") }); at >= 0 {
		return strings.TrimPrefix(strings.Join(lines[at:], ": "), ">>> ")
	}
	for _, line := range slices.Backward(lines) {
		if prefix := logPrefix.FindStringSubmatch(line); prefix != nil && prefix[1] == "#" {
			return line[len(prefix[0]):]
		}
	}
	return logPrefix.ReplaceAllString(lines[len(lines)-1], "")
}

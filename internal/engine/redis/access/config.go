package access

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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

// Listen returns the lines by which a server takes clients on port, with nothing but TLS or with none.
func Listen(port int, secure bool, identity *pki.Identity, dir string) ([][]string, error) {
	if !secure {
		return [][]string{{"port", strconv.Itoa(port)}}, nil
	}
	if identity == nil {
		return nil, errors.New("it has no certificate yet")
	}
	files, err := WriteIdentity(identity, dir)
	return append(files, []string{"port", "0"}, []string{"tls-port", strconv.Itoa(port)}, []string{"tls-replication", "yes"}, []string{"tls-auth-clients", "no"}), err
}

// ListenToPeers returns the lines by which a server whose clients use no TLS talks only to those who know the secret.
// The bus always asks for a certificate. Redis 7.0 would replicate from the TLS port whatever it is told, so all versions do.
func ListenToPeers(port int, secret, dir string) ([][]string, error) {
	shared, err := pki.Shared(secret)
	if err != nil {
		return nil, err
	}
	files, err := WriteIdentity(&pki.Identity{Pair: shared, Trust: shared.Certificate}, dir)
	return append(files, []string{"tls-port", strconv.Itoa(port)}, []string{"tls-replication", "yes"}, []string{"tls-auth-clients", "yes"}), err
}

// WriteIdentity puts the files of TLS into dir, and returns the settings that name them.
func WriteIdentity(identity *pki.Identity, dir string) (settings [][]string, err error) {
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

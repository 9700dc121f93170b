// Package files checks and repairs what a Redis or Valkey server keeps on its volume.
//
// A server has either a snapshot, or append-only files: a manifest that lists a base and the logs that follow it.
// Snapshots have a checksum. Logs have none, and the server loads one that was cut short without complaint.
// So the agent reads each log as it grows, and keeps its length and checksum in a Seal.
package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"drover.dev/drover/internal/vfs"
)

// The server's files, from the root of the volume.
const (
	Snapshot  = "dump.rdb"
	AppendDir = "appendonlydir"
	Manifest  = AppendDir + "/" + manifestName

	manifestName = "appendonly.aof.manifest"
)

var (
	manifestLine = regexp.MustCompile(`^file (\S+) seq (\d+) type ([bhi])(?: [a-z]+ \d+)*\n$`)
	partName     = regexp.MustCompile(`^appendonly\.aof\.(\d+)\.(base\.rdb|base\.aof|incr\.aof)$`)
)

// part is a base or a log.
type part struct {
	name     string
	sequence int
	isBase   bool
}

func (p part) isSnapshot() bool { return strings.HasSuffix(p.name, ".rdb") }

func parsePart(name string) (part, bool) {
	found := partName.FindStringSubmatch(name)
	if found == nil {
		return part{}, false
	}
	sequence, _ := strconv.Atoi(found[1])
	return part{name, sequence, strings.HasPrefix(found[2], "base")}, true
}

// partsIn lists what is in the folder, whatever the manifest says: the bases, and then the logs, each in order.
func partsIn(dir string) (parts []part) {
	entries, _ := vfs.ReadDir(dir)
	for _, entry := range entries {
		if found, isPart := parsePart(entry.Name()); isPart {
			parts = append(parts, found)
		}
	}
	slices.SortFunc(parts, func(a, b part) int {
		return cmp.Or(cmp.Compare(a.kind(), b.kind()), cmp.Compare(a.sequence, b.sequence))
	})
	return parts
}

// kind is the type in a manifest.
func (p part) kind() string {
	if p.isBase {
		return "b"
	}
	return "i"
}

// readManifest returns the parts in the order in which they load.
func readManifest(dir string) (parts []part, err error) {
	text, err := vfs.ReadFile(filepath.Join(dir, manifestName))
	if err != nil {
		return nil, inFile(manifestName, err)
	}
	lastLog := 0
	for line := range strings.Lines(string(text)) {
		fields := manifestLine.FindStringSubmatch(line)
		if fields == nil {
			return nil, flawf("%s is garbled", manifestName)
		}
		if fields[3] == "h" { // History, which the server is about to delete.
			continue
		}
		listed, isPart := parsePart(fields[1])
		if !isPart || listed.kind() != fields[3] || strconv.Itoa(listed.sequence) != fields[2] {
			return nil, flawf("%s is garbled", manifestName)
		}
		if parts = append(parts, listed); !listed.isBase {
			lastLog = listed.sequence
		}
	}
	unlisted := func(p part) bool {
		return !p.isBase && p.sequence > lastLog && vfs.Size(filepath.Join(dir, p.name)) > 0
	}
	if len(parts) == 0 || !parts[0].isBase || slices.ContainsFunc(partsIn(dir), unlisted) {
		return nil, flawf("%s is cut short", manifestName)
	}
	return parts, nil
}

// FlawError is damage to a file, as opposed to a failure to look at it.
type FlawError string

func (f FlawError) Error() string { return string(f) }

func flawf(format string, args ...any) error { return FlawError(fmt.Sprintf(format, args...)) }

// inFile turns the errors that are the file's own fault into flaws.
func inFile(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return flawf("%s is missing", name)
	case errors.Is(err, syscall.EIO):
		return flawf("%s cannot be read from the disk", name)
	}
	return err
}

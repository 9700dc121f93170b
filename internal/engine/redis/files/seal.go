package files

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"drover.dev/drover/internal/vfs"
)

// Seal is what the agent has seen on the volume, and so expects to find there again.
type Seal struct {
	// Logs has a mark for each log in the manifest, by name.
	Logs map[string]Mark `json:"logs,omitempty"`
	// Snapshot means that there are no append-only files, and that dump.rdb holds the data.
	Snapshot bool `json:"snapshot,omitempty"`
	// RetiredAt is the Unix second in which the server stopped appending. A later snapshot outranks the logs.
	RetiredAt int64 `json:"retiredAt,omitempty"`
}

// Equal reports whether both say the same.
func (s Seal) Equal(other Seal) bool {
	return maps.Equal(s.Logs, other.Logs) && s.Snapshot == other.Snapshot && s.RetiredAt == other.RetiredAt
}

// Holed reports whether a log has a hole.
func (s Seal) Holed() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.Logs)), func(mark Mark) bool { return mark.Holes })
}

// emptyBase is more than a server's first base takes, which it writes before its first manifest.
const emptyBase = 512

// appends reports whether the data is in append-only files.
func (s Seal) appends(root string) bool {
	dir := filepath.Join(root, AppendDir)
	_, err := vfs.Stat(filepath.Join(root, Manifest))
	return err == nil || len(s.Logs) > 0 || slices.ContainsFunc(partsIn(dir), func(p part) bool {
		size := vfs.Size(filepath.Join(dir, p.name))
		return size > emptyBase || size > 0 && !p.isBase
	})
}

// Check holds the files that a server would load against the seal, and returns the seal for them as they are now.
// Damage is a FlawError. Unless it is thorough, it reads only what the logs have gained.
func (s Seal) Check(root string, thorough bool) (Seal, error) {
	if !s.appends(root) {
		path := filepath.Join(root, Snapshot)
		_, err := vfs.Stat(path)
		if errors.Is(err, fs.ErrNotExist) && !s.Snapshot {
			return Seal{}, nil
		}
		if err == nil && thorough {
			err = CheckSnapshot(path)
		}
		return Seal{Snapshot: true}, inFile(Snapshot, err)
	}
	dir, next := filepath.Join(root, AppendDir), Seal{Logs: map[string]Mark{}, RetiredAt: s.RetiredAt}
	parts, err := readManifest(dir)
	for i := 0; err == nil && i < len(parts); i++ {
		switch name, path := parts[i].name, filepath.Join(dir, parts[i].name); {
		case !parts[i].isSnapshot():
			next.Logs[name], err = checkLog(path, s.Logs[name], i == len(parts)-1, thorough)
		case thorough:
			err = CheckSnapshot(path)
		case vfs.Size(path) == 0:
			err = flawf("%s is missing or empty", name)
		}
	}
	if err == nil {
		err = s.checkListed(parts)
	}
	if err != nil {
		return s, err
	}
	return next, nil
}

// checkListed finds a manifest that has lost its last log. Logs only ever give way to later ones.
func (s Seal) checkListed(parts []part) error {
	last := parts[len(parts)-1]
	for name, mark := range s.Logs {
		if sealed, _ := parsePart(name); !sealed.isBase && mark.Bytes > 0 && (last.isBase || sealed.sequence > last.sequence) {
			return flawf("%s no longer lists %s", manifestName, name)
		}
	}
	return nil
}

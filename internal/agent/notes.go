package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"drover.dev/drover/internal/vfs"
)

const (
	// noteFormat is the version of the files that the agent keeps on the volume.
	noteFormat = 1
	// twinSuffix ends the name of a note's second copy.
	twinSuffix = ".twin"
)

// Note is one small file of the agent's on the data volume. It has a checksum and a twin, so that damage to one file loses nothing.
type Note[Content any] struct{ path string }

type envelope struct {
	Format  int             `json:"format"`
	Content json.RawMessage `json:"content"`
	// Checksum is of Content. It is optional.
	Checksum uint32 `json:"crc32,omitempty"`
}

var errNewerNote = errors.New("a newer agent has written it")

// NoteOn names a note on host's volume.
func NoteOn[Content any](host Host, name string) Note[Content] {
	return Note[Content]{filepath.Join(host.DataDir, "drover", name+".json")}
}

// Read returns the note, or nil when there is none, or both of its files are damaged.
func (n Note[Content]) Read() (*Content, error) {
	var newer error
	for _, path := range []string{n.path, n.path + twinSuffix} {
		text, err := vfs.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		content, err := openEnvelope[Content](text)
		if err == nil {
			return content, nil
		}
		if errors.Is(err, errNewerNote) {
			newer = fmt.Errorf("%s %w", n.path, err)
		}
	}
	return nil, newer
}

func openEnvelope[Content any](text []byte) (*Content, error) {
	var stored envelope
	switch err := json.Unmarshal(text, &stored); {
	case err != nil:
		return nil, err
	case stored.Format > noteFormat:
		return nil, fmt.Errorf("has format %d, and this agent reads only %d: %w", stored.Format, noteFormat, errNewerNote)
	case stored.Format != noteFormat || stored.Checksum != 0 && stored.Checksum != crc32.ChecksumIEEE(stored.Content):
		return nil, errors.New("it does not match its checksum")
	}
	content := new(Content)
	return content, json.Unmarshal(stored.Content, content)
}

// ReadInto leaves content as it is when there is no note.
func (n Note[Content]) ReadInto(content *Content) error {
	found, err := n.Read()
	if found != nil {
		*content = *found
	}
	return err
}

// Write replaces the note whole, and returns once that would survive a power cut.
func (n Note[Content]) Write(content Content) error { return n.write(content, true) }

// Jot replaces the note without waiting for the disk.
func (n Note[Content]) Jot(content Content) error { return n.write(content, false) }

// Remove deletes the note, if there is one.
func (n Note[Content]) Remove() error {
	return errors.Join(vfs.RemoveAll(n.path+twinSuffix), vfs.RemoveAll(n.path))
}

func (n Note[Content]) write(content Content, durable bool) error {
	inner, err := json.Marshal(content)
	if err != nil {
		return err
	}
	text, err := json.Marshal(envelope{noteFormat, inner, crc32.ChecksumIEEE(inner)})
	if err != nil {
		return err
	}
	twin := n.path + twinSuffix
	// On a full disk, each of the two stands in for the other while that is overwritten.
	if err = vfs.ReplaceFile(n.path, text, durable); errors.Is(err, syscall.ENOSPC) && vfs.Sync(twin) == nil {
		err = vfs.Overwrite(n.path, text)
	}
	if err == nil && vfs.ReplaceFile(twin, text, false) != nil && vfs.Overwrite(twin, text) != nil {
		_ = vfs.RemoveAll(twin) // No twin is better than an outdated one.
	}
	return err
}

// mendNotes makes each note and its twin equal again, from whichever is whole. On a full disk that waits for the next start.
func (h Host) mendNotes() {
	paths := vfs.Glob(filepath.Join(h.DataDir, "drover", "*.json*"))
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(path, twinSuffix)
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if filepath.Ext(path) != ".json" {
			continue
		}
		for _, pair := range [][2]string{{path, path + twinSuffix}, {path + twinSuffix, path}} {
			text, _ := vfs.ReadFile(pair[0])
			if _, err := openEnvelope[json.RawMessage](text); err == nil {
				_ = vfs.EnsureFile(pair[1], text)
				break
			} else if errors.Is(err, errNewerNote) {
				break
			}
		}
	}
}

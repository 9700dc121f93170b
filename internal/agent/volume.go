package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"drover.dev/drover/internal/agent/protocol"
)

// noteFormat is the version of the files that the agent keeps on the volume.
const noteFormat = 1

// Note is one small file of the agent's on the data volume.
type Note[Content any] struct{ path string }

type envelope[Content any] struct {
	Format  int     `json:"format"`
	Content Content `json:"content"`
}

// NoteOn names a note on host's volume.
func NoteOn[Content any](host Host, name string) Note[Content] {
	return Note[Content]{filepath.Join(host.DataDir, "drover", name+".json")}
}

// Read returns the note, or nil when there is none.
func (n Note[Content]) Read() (*Content, error) {
	text, err := os.ReadFile(n.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var stored envelope[Content]
	if err := json.Unmarshal(text, &stored); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", n.path, err)
	}
	if stored.Format != noteFormat {
		return nil, fmt.Errorf("%s has format %d, and this agent reads only %d", n.path, stored.Format, noteFormat)
	}
	return &stored.Content, nil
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
func (n Note[Content]) Remove() error { return os.RemoveAll(n.path) }

func (n Note[Content]) write(content Content, durable bool) error {
	text, err := json.Marshal(envelope[Content]{noteFormat, content})
	if err != nil {
		return err
	}
	return ReplaceFile(n.path, text, durable)
}

type owner struct {
	ClusterID string `json:"clusterID"`
	Member    string `json:"member"`
}

// claimVolume marks an empty volume as this member's. For any other's, it says whose it is.
func (h Host) claimVolume(hasData bool) (foreign string, err error) {
	note, me := NoteOn[owner](h, "owner"), owner{h.ClusterID, h.Name}
	found, err := note.Read()
	switch {
	case err != nil:
		return "", err
	case found == nil && hasData:
		return "its volume holds data that Drover did not put there", nil
	case found == nil:
		return "", note.Write(me)
	case *found != me:
		return fmt.Sprintf("its volume belongs to %s of the cluster with ID %s", found.Member, found.ClusterID), nil
	}
	return "", nil
}

func diskOf(path string) protocol.Disk {
	var stat syscall.Statfs_t
	if syscall.Statfs(path, &stat) != nil {
		return protocol.Disk{}
	}
	//nolint:unconvert // The type of Bsize differs between platforms.
	return protocol.Disk{Free: int64(stat.Bavail) * int64(stat.Bsize), Total: int64(stat.Blocks) * int64(stat.Bsize)}
}

package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/vfs"
)

// inbox is the folder on the volume that takes a person's files until they are placed.
const inbox = "inbox"

func (l *landing) inboxPath() string { return filepath.Join(l.ownDir, inbox) }

// upload takes parts only in order, so that a file with a hole is never placed.
func (l *landing) upload(_ context.Context, part backup.Part) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.refuseConfigured(); err != nil {
		return err
	}
	if part.Path == "" {
		return errors.Join(vfs.RemoveAll(l.inboxPath()), vfs.MkdirAll(l.inboxPath(), 0o750))
	}
	target := filepath.Join(l.inboxPath(), part.Path)
	switch {
	case !fs.ValidPath(part.Path):
		return protocol.Lasting("%q is no path within the upload", part.Path)
	case !vfs.IsDir(l.inboxPath()) || vfs.Size(target) != part.Offset:
		return errors.New("the upload has been interrupted; run it again")
	}
	if err := vfs.MkdirAll(filepath.Dir(target), 0o750); err != nil {
		return err
	}
	file, err := vfs.OpenFile(target, os.O_WRONLY|os.O_CREATE, 0o640)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(part.Bytes, part.Offset)
	return errors.Join(err, file.Close())
}

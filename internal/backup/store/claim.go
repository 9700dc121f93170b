package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

// mount is a shared claim.
type mount struct{ root *os.Root }

func openMount(claimsDir, claim string) (mount, error) {
	root, err := os.OpenRoot(path.Join(claimsDir, claim))
	if err != nil {
		return mount{}, errors.New("the pod does not mount the claim " + claim + " yet")
	}
	return mount{root}, nil
}

func (m mount) close() { _ = m.root.Close() }

// put makes the file appear whole, and only once it would survive a power cut.
func (m mount) put(ctx context.Context, key string, from io.Reader, _ Size) error {
	if err := m.root.MkdirAll(path.Dir(key), 0o770); errors.Is(err, fs.ErrPermission) {
		return protocol.Lasting("the engine's user may not write to the claim: %w", err)
	} else if err != nil {
		return err
	}
	draft := key + "." + rand.Text()
	file, err := m.root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o660)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, cancellable{ctx, from}, make([]byte, copyBuffer))
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = m.root.Remove(draft)
		return err
	}
	// A link fails where a rival has been first. Not every file system has links.
	if err = m.root.Link(draft, key); err != nil && (!errors.Is(err, fs.ErrExist) || strings.HasPrefix(key, backup.LogsDir+"/")) {
		err = m.root.Rename(draft, key)
	}
	if _ = m.root.Remove(draft); err != nil {
		return err
	}
	folder, err := m.root.Open(path.Dir(key))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (m mount) get(_ context.Context, key string) (io.ReadCloser, error) {
	file, err := m.root.Open(key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errAbsent
	}
	return file, err
}

func (m mount) list(_ context.Context, folder string, deep bool) (map[string]int64, error) {
	sizes := map[string]int64{}
	return sizes, fs.WalkDir(m.root.FS(), folder, func(name string, entry fs.DirEntry, err error) error {
		if name == folder && (err == nil || errors.Is(err, fs.ErrNotExist)) {
			return nil
		}
		if err != nil || entry.IsDir() && deep {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if sizes[strings.TrimPrefix(name, folder+"/")] = info.Size(); entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

func (m mount) remove(_ context.Context, key string) error { return m.root.RemoveAll(key) }

func (m mount) removeFolder(_ context.Context, folder string) error {
	err := m.root.RemoveAll(folder)
	if parent := path.Dir(folder); path.Dir(parent) != "." {
		_ = m.root.Remove(parent) // It goes only if it is empty.
	}
	return err
}

func (mount) dropUnfinished(context.Context, func(string) bool) {}

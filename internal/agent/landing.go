package agent

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/store"
	"drover.dev/drover/internal/proof"
	"drover.dev/drover/internal/vfs"
)

// landing puts a piece of a backup on the volume.
type landing struct {
	database Database
	staging  string
	note     Note[landed]

	// mu is held for a whole placement, and noted is read without it.
	mu    sync.Mutex
	noted atomic.Pointer[landed]
}

// landed is noted before any file reaches the engine's folder, so that what a crash leaves can be told from data and taken away.
type landed struct {
	protocol.Restored
	Files []string `json:"files,omitempty"`
}

func newLanding(host Host, database Database) (*landing, error) {
	l := &landing{database: database, staging: filepath.Join(host.DataDir, "drover", "staging"), note: NoteOn[landed](host, "restored")}
	var noted landed
	l.noted.Store(&noted)
	return l, l.note.ReadInto(&noted)
}

func (l *landing) write(next landed) error {
	err := l.note.Write(next)
	if err == nil {
		l.noted.Store(&next)
	}
	return err
}

func (l *landing) place(ctx context.Context, piece backup.Placement) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.noted.Load().Holds(piece.Folder) {
		return nil
	}
	if err := l.clear(); err != nil || piece.Folder == "" {
		return err
	}
	defer func() { _ = vfs.RemoveAll(l.staging) }()
	names, err := onStore(piece.Location, func(s *store.Store) ([]string, error) { return l.fetch(ctx, s, piece) })
	next := landed{protocol.Restored{Folder: piece.Folder}, names}
	if err != nil {
		return err
	}
	if err := errors.Join(l.refuseConfigured(), ctx.Err()); err != nil {
		return err
	}
	if err := l.write(next); err != nil {
		return err
	}
	if err := l.moveIn(names); err != nil {
		return err
	}
	next.Whole = true
	return l.write(next)
}

func (l *landing) refuseConfigured() error {
	if l.database.Configured() {
		return protocol.Lasting("the engine has already been started on this volume; delete the cluster with its volumes, and create it again")
	}
	return nil
}

func (l *landing) clear() error {
	if err := l.refuseConfigured(); err != nil {
		return err
	}
	last := *l.noted.Load()
	last.Whole = false
	if err := errors.Join(l.write(last), vfs.RemoveAll(l.staging)); err != nil {
		return err
	}
	for _, name := range last.Files {
		piece := filepath.Join(l.database.RestoreDir(), name)
		if err := proof.Remove(piece, proof.Ordered(piece, "spec.restore no longer asks for it, and no server has run on it", !l.database.Configured())); err != nil {
			return err
		}
	}
	return l.write(landed{})
}

// fetch returns the names of the files that it has staged. A piece that the engine will read by itself is only checked.
func (l *landing) fetch(ctx context.Context, s *store.Store, piece backup.Placement) (names []string, err error) {
	manifest, err := s.Need(ctx, piece.Name)
	switch {
	case err != nil:
		return nil, err
	case manifest.Folder != piece.Folder:
		return nil, errors.New("another backup has taken the name " + piece.Name)
	case piece.Group == "":
		_, err = s.Verify(ctx, piece.Name)
		return nil, err
	}
	files := slices.DeleteFunc(manifest.Files, func(file backup.File) bool { return path.Dir(file.Path) != piece.Group })
	if len(files) == 0 {
		return nil, protocol.Lasting("backup %s has no file for %s", piece.Name, piece.Group)
	}
	if err := vfs.MkdirAll(l.staging, 0o750); err != nil {
		return nil, err
	}
	var needed int64
	for _, file := range files {
		needed += file.Bytes
	}
	if disk := diskOf(l.staging); disk.Total > 0 && disk.Free < needed {
		return nil, protocol.Lasting("%s of backup %s has %d MiB, and the volume has %d MiB free; raise storage.size", piece.Group, piece.Name, needed>>20+1, disk.Free>>20)
	}
	for _, file := range files {
		names = append(names, path.Base(file.Path))
		read := func(staged vfs.File) error { return s.Read(ctx, manifest, file, staged) }
		if err := vfs.Fill(filepath.Join(l.staging, path.Base(file.Path)), read); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func (l *landing) moveIn(names []string) error {
	folder := l.database.RestoreDir()
	if err := vfs.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	for _, name := range names {
		if err := vfs.Rename(filepath.Join(l.staging, name), filepath.Join(folder, name)); err != nil {
			return err
		}
	}
	return errors.Join(vfs.Sync(folder), vfs.Sync(filepath.Dir(folder)))
}

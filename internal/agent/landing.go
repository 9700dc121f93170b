package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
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
	// ownDir is the agent's folder on the volume.
	ownDir, staging string
	note            Note[landed]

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
	l := &landing{database: database, ownDir: host.DataPath("drover"), note: NoteOn[landed](host, "restored")}
	l.staging = filepath.Join(l.ownDir, "staging", filepath.Base(database.RestoreDir()))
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
	names, err := l.fetch(ctx, piece)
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
func (l *landing) fetch(ctx context.Context, piece backup.Placement) (names []string, err error) {
	if piece.Location.Uploads {
		defer func() { _ = vfs.RemoveAll(l.inboxPath()) }()
		uploads, err := store.Open(backup.Location{Claim: inbox, Uploads: true}, l.ownDir)
		if err != nil {
			return nil, errors.New("nothing has been uploaded")
		}
		defer uploads.Close()
		return l.fetchForeign(ctx, uploads, piece)
	}
	return onStore(piece.Location, func(s *store.Store) ([]string, error) {
		if piece.Cut.Stream != "" {
			return l.fetchCut(ctx, s, piece.Cut)
		}
		if len(piece.Paths) > 0 {
			return l.fetchForeign(ctx, s, piece)
		}
		return l.fetchBackup(ctx, s, piece)
	})
}

func (l *landing) fetchForeign(ctx context.Context, s *store.Store, piece backup.Placement) ([]string, error) {
	found := map[string]backup.File{}
	for _, at := range piece.Paths {
		files, err := s.Foreign(ctx, at)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			found[file.Path] = file
		}
	}
	names, err := l.database.Import(piece.Paths, slices.Sorted(maps.Keys(found)))
	wanted := map[string]backup.File{}
	for path, name := range names {
		wanted[name] = found[path]
	}
	if err != nil || len(wanted) == 0 {
		return nil, err
	}
	if err := l.stage(piece, wanted, func(file backup.File, into io.Writer) error { return s.ReadForeign(ctx, file, into) }); err != nil {
		return nil, err
	}
	if err := l.database.CheckImport(ctx, l.staging); err != nil {
		return nil, protocol.Lasting("%s cannot be restored: %w", strings.Join(piece.Paths, " with "), err)
	}
	return slices.Sorted(maps.Keys(wanted)), nil
}

func (l *landing) fetchBackup(ctx context.Context, s *store.Store, piece backup.Placement) ([]string, error) {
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
	files := map[string]backup.File{}
	for _, file := range manifest.Files {
		if path.Dir(file.Path) == piece.Group {
			files[path.Base(file.Path)] = file
		}
	}
	if len(files) == 0 {
		return nil, protocol.Lasting("backup %s has no file for %s", piece.Name, piece.Group)
	}
	return slices.Sorted(maps.Keys(files)), l.stage(piece, files, func(file backup.File, into io.Writer) error { return s.Read(ctx, manifest, file, into) })
}

// stage reads each file under the name that it is to have.
func (l *landing) stage(piece backup.Placement, files map[string]backup.File, read func(backup.File, io.Writer) error) error {
	if err := vfs.MkdirAll(l.staging, 0o750); err != nil {
		return err
	}
	var needed int64
	for _, file := range files {
		needed += file.Bytes
	}
	if disk := diskOf(l.staging); disk.Total > 0 && disk.Free < needed {
		return protocol.Lasting("%s of backup %s has %d MiB, and the volume has %d MiB free; raise storage.size", piece.Group, piece.Name, needed>>20+1, disk.Free>>20)
	}
	for name, file := range files {
		if err := vfs.Fill(filepath.Join(l.staging, name), func(staged vfs.File) error { return read(file, staged) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *landing) moveIn(names []string) error {
	folder := l.database.RestoreDir()
	if err := vfs.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	for _, name := range names {
		place := filepath.Join(folder, name)
		if err := cmp.Or(vfs.MkdirAll(filepath.Dir(place), 0o750), vfs.Rename(filepath.Join(l.staging, name), place), vfs.Sync(filepath.Dir(place))); err != nil {
			return err
		}
	}
	return errors.Join(vfs.Sync(folder), vfs.Sync(filepath.Dir(folder)))
}

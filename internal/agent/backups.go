package agent

import (
	"context"
	"io"
	"path"
	"runtime/debug"
	"sync/atomic"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/store"
)

// Saver is a Member that makes backups, and so reaches their store.
type Saver interface {
	// Save writes the member's piece, with all that was acknowledged before the call.
	Save(ctx context.Context, order backup.Order, write WriteFile) error
}

// Database is a Saver whose volume can be restored.
type Database interface {
	Saver
	// Configured reports whether the engine has ever been allowed to start on this volume.
	Configured() bool
	// RestoreDir is where the engine looks for the files that Save wrote.
	RestoreDir() string
	// Import says under which name each of the files that Drover did not write goes there. It leaves out those that the engine does not need.
	// Given is what the spec names, and paths are all files at or under that.
	Import(given, paths []string) (names map[string]string, err error)
	// CheckImport returns why the engine could not start from those files, which are in a folder named as RestoreDir is.
	CheckImport(ctx context.Context, folder string) error
}

// WriteFile adds one file to a backup.
type WriteFile func(name string, from io.Reader, size store.Size) error

// Loader is a Database whose engine reaches the store by itself.
type Loader interface {
	Prepare(ctx context.Context, at backup.Location) error
	Load(ctx context.Context, piece backup.Placement) error
	Tidy(ctx context.Context, own backup.Tidying) error
}

// onStore opens a store for one call. The buffers of a transfer are then given back, since the engine shares the memory limit.
func onStore[Reply any](at backup.Location, work func(*store.Store) (Reply, error)) (reply Reply, err error) {
	opened, err := store.Open(at, protocol.ClaimsDir)
	if err != nil {
		return reply, err
	}
	defer debug.FreeOSMemory()
	defer opened.Close()
	return work(opened)
}

// OnStore is onStore for a member's own verbs.
func OnStore[Reply any](at backup.Location, work func(*store.Store) (Reply, error)) (Reply, error) {
	return onStore(at, work)
}

// storeTrouble is how the last request of a running backup has failed.
type storeTrouble struct {
	cause atomic.Value
	alert func()
}

func (t *storeTrouble) get() string {
	cause, _ := t.cause.Load().(string)
	return cause
}

func (t *storeTrouble) set(cause string) {
	if before, _ := t.cause.Swap(cause).(string); before == "" && cause != "" {
		t.alert()
	}
}

// watch lasts until the returned function is called.
func (t *storeTrouble) watch(s *store.Store) (end func()) {
	s.OnTrouble(t.set)
	return func() { t.set("") }
}

func registerStore(server *channel.Server, saver Saver, trouble *storeTrouble) {
	channel.Handle(server, backup.Save, func(ctx context.Context, order backup.Order) ([]backup.File, error) {
		return onStore(order.Location, func(s *store.Store) (files []backup.File, err error) {
			defer trouble.watch(s)()
			write := s.Write
			if order.Compress {
				write = s.WritePacked
			}
			err = saver.Save(ctx, order, func(name string, from io.Reader, size store.Size) error {
				file, err := write(ctx, order.Folder, path.Join(order.Group, name), from, size)
				files = append(files, file)
				return err
			})
			return files, err
		})
	})
	channel.Handle(server, backup.Commit, func(ctx context.Context, draft backup.Draft) (backup.Summary, error) {
		return onStore(draft.Location, func(s *store.Store) (backup.Summary, error) {
			defer trouble.watch(s)()
			return s.Commit(ctx, draft.Manifest)
		})
	})
	channel.Handle(server, backup.Prune, func(ctx context.Context, sweep backup.Sweep) ([]string, error) {
		return onStore(sweep.Location, func(s *store.Store) ([]string, error) { return s.Prune(ctx, sweep.Folder) })
	})
	channel.Handle(server, backup.Find, func(ctx context.Context, ref backup.Ref) (*backup.Summary, error) {
		return onStore(ref.Location, func(s *store.Store) (*backup.Summary, error) {
			defer trouble.watch(s)()
			manifest, err := s.Find(ctx, ref.Name)
			if manifest == nil {
				return nil, err
			}
			return manifest.Weighed(), nil
		})
	})
	list := func(ctx context.Context, at backup.Location) ([]backup.Entry, error) {
		return onStore(at, func(s *store.Store) ([]backup.Entry, error) { return s.List(ctx) })
	}
	channel.Handle(server, backup.List, list)
	channel.Handle(server, backup.ListBriefly, func(ctx context.Context, at backup.Location) ([]backup.Entry, error) {
		entries, err := list(ctx, at)
		for i := range entries {
			entries[i].Pieces = nil
		}
		return entries, err
	})
	channel.Handle(server, backup.Verify, func(ctx context.Context, ref backup.Ref) (backup.Summary, error) {
		return onStore(ref.Location, func(s *store.Store) (backup.Summary, error) { return s.Verify(ctx, ref.Name) })
	})
	channel.Handle(server, backup.Delete, func(ctx context.Context, ref backup.Ref) (protocol.Nothing, error) {
		return onStore(ref.Location, func(s *store.Store) (protocol.Nothing, error) { return protocol.Nothing{}, s.Delete(ctx, ref.Name) })
	})
}

func registerBackups(server *channel.Server, database Database, landing *landing, trouble *storeTrouble) {
	registerStore(server, database, trouble)
	channel.HandleAction(server, backup.Place, landing.place)
	channel.HandleAction(server, backup.Upload, landing.upload)
	if loader, loads := database.(Loader); loads {
		channel.HandleAction(server, backup.Prepare, loader.Prepare)
		channel.HandleAction(server, backup.Load, loader.Load)
		channel.HandleAction(server, backup.Tidy, loader.Tidy)
	}
}

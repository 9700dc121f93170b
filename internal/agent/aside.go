package agent

import (
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/vfs"
)

// whyFile, in the folder of an incident, tells a person what happened.
const whyFile = "why.txt"

// SetAside moves files that are in doubt into a new folder on the same volume, and returns that. Paths need not exist.
func (h Host) SetAside(why string, paths ...string) (folder string, err error) {
	if folder, err = h.openIncident(why); err != nil {
		return "", err
	}
	return folder, moveInto(folder, paths)
}

// KeepAside links the files of a folder into a new one, where they outlast their removal by the engine.
func (h Host) KeepAside(why, source string) error {
	folder, err := h.openIncident(why)
	if err != nil {
		return err
	}
	return vfs.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		kept := filepath.Join(folder, strings.TrimPrefix(path, filepath.Dir(source)))
		switch {
		case err != nil:
		case entry.IsDir():
			err = vfs.MkdirAll(kept, 0o750)
		default:
			err = vfs.Link(path, kept)
		}
		if errors.Is(err, fs.ErrNotExist) { // The engine still works there.
			return nil
		}
		return err
	})
}

func (h Host) openIncident(why string) (folder string, err error) {
	folder = filepath.Join(h.DataDir, protocol.AsideDir, time.Now().UTC().Format("20060102-150405.000000"))
	if err := vfs.ReplaceFile(filepath.Join(folder, whyFile), []byte(why+"\n"), true); err != nil {
		_ = vfs.RemoveAll(folder) // Or a full disk would collect one for each attempt.
		return "", err
	}
	slog.Warn("setting files aside", "in", folder, "because", why)
	return folder, nil
}

func moveInto(folder string, paths []string) error {
	for _, path := range paths {
		err := vfs.Rename(path, filepath.Join(folder, filepath.Base(path)))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := errors.Join(err, vfs.Sync(folder), vfs.Sync(filepath.Dir(path))); err != nil {
			return err
		}
	}
	return nil
}

// Aside sums up the files that have been set aside.
func (h Host) Aside() (aside protocol.Aside) {
	for _, incident := range h.incidents() {
		folder := filepath.Join(h.DataDir, protocol.AsideDir, incident.Name())
		if why, err := vfs.ReadFile(filepath.Join(folder, whyFile)); err == nil {
			aside.Why = strings.TrimSpace(string(why))
		}
		_ = vfs.WalkDir(folder, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.Type().IsRegular() && entry.Name() != whyFile {
				aside.Bytes += vfs.Size(path)
			}
			return nil
		})
	}
	return aside
}

func (h Host) incidents() []fs.DirEntry {
	incidents, _ := vfs.ReadDir(filepath.Join(h.DataDir, protocol.AsideDir))
	return incidents
}

// asideSummary walks the folder only when an incident has come or gone, or it was last walked a while ago.
type asideSummary struct {
	host Host

	mu        sync.Mutex
	known     protocol.Aside
	incidents int
	walkedAt  time.Time
}

func (a *asideSummary) get() protocol.Aside {
	incidents := a.host.incidents()
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(incidents) == a.incidents && a.known.Bytes > 0 && time.Since(a.walkedAt) < time.Minute {
		return a.known
	}
	a.known, a.incidents, a.walkedAt = a.host.Aside(), len(incidents), time.Now()
	return a.known
}

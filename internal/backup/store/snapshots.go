package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/repository"
)

// The backups of a search cluster are snapshots in a repository that they share, and that only its own engine writes to.
// The folder of each has just a pointer, which is written before the snapshot begins. A snapshot or a repository
// that neither a pointer nor a manifest names is needed by nobody, and nobody will begin to use it.

const (
	pointerFile = "snapshot.json"
	// damagedSuffix ends the key of a note beside a repository, which keeps later backups from building on it.
	damagedSuffix = ".damaged"
)

// BeginSnapshot says where the snapshot of an attempt goes: beside that of the cluster's last backup, or else into a new repository.
func (s *Store) BeginSnapshot(ctx context.Context, folder string, series backup.Series) (backup.Snapshot, error) {
	snapshot := series.SnapshotFor(folder)
	last, err := s.lastSound(ctx, series)
	if err != nil {
		return snapshot, err
	}
	if last != nil {
		snapshot.Repository = last.Snapshot.Repository
	}
	text, _ := json.Marshal(snapshot) // Plain data always encodes.
	if err := s.objects.put(ctx, path.Join(folder, pointerFile), bytes.NewReader(text), Size{int64(len(text)), true}); err != nil || last == nil {
		return snapshot, err
	}
	// Whoever deletes that backup from now on sees the pointer. One who was sooner may be removing the repository.
	if still, err := s.Find(ctx, last.Name); err != nil || still == nil || still.Folder != last.Folder {
		return snapshot, errors.Join(err, fmt.Errorf("backup %s may have been deleted meanwhile", last.Name))
	}
	return snapshot, nil
}

// lastSound returns nil unless the cluster's last backup can be built on. A newer engine may write what an older cannot read, so it begins anew.
func (s *Store) lastSound(ctx context.Context, series backup.Series) (*backup.Manifest, error) {
	entries, err := s.List(ctx)
	entries = slices.DeleteFunc(entries, func(entry backup.Entry) bool { return entry.ClusterID != series.ClusterID })
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	last, err := s.Find(ctx, entries[len(entries)-1].Name)
	if err != nil || last == nil || !last.Shares() || last.Series() != series {
		return nil, err
	}
	beside, err := s.objects.list(ctx, backup.RepositoriesDir, false)
	if _, damaged := beside[path.Base(last.Snapshot.Repository)+damagedSuffix]; err != nil || damaged {
		return nil, err
	}
	sizes, err := s.objects.list(ctx, last.Snapshot.Repository, true)
	if err != nil || slices.ContainsFunc(last.Files, func(file backup.File) bool { return sizes[file.Path] != file.Bytes }) {
		return nil, err
	}
	if _, _, err = s.findSnapshot(ctx, last.Snapshot); errors.Is(err, protocol.ErrLasting) {
		return nil, nil
	}
	return last, err
}

// noteDamage may fail, since one who verifies need not have the right to write.
func (s *Store) noteDamage(ctx context.Context, snapshot backup.Snapshot, cause error) {
	_ = s.objects.put(ctx, snapshot.Repository+damagedSuffix, strings.NewReader(cause.Error()), Size{int64(len(cause.Error())), true})
}

func (s *Store) readPointer(ctx context.Context, folder string) (snapshot backup.Snapshot, err error) {
	text, err := s.readAll(ctx, path.Join(folder, pointerFile), maxManifest)
	if err == nil && (json.Unmarshal(text, &snapshot) != nil || !snapshot.Valid()) {
		err = fmt.Errorf("%s %w", path.Join(folder, pointerFile), errBadPointer)
	}
	return snapshot, err
}

var errBadPointer = errors.New("is damaged")

// readCatalog tries again, since the engine may just be replacing it. Damage is a lasting error.
func (s *Store) readCatalog(ctx context.Context, folder string) (catalog *repository.Catalog, err error) {
	for range 3 {
		var top map[string]int64
		var text []byte
		if top, err = s.objects.list(ctx, folder, false); err != nil {
			continue
		}
		name := repository.CatalogAmong(top)
		if err = protocol.Lasting("%s has no file index-N", folder); name == "" {
			continue
		}
		if text, err = s.readAll(ctx, path.Join(folder, name), maxManifest); err != nil {
			continue
		}
		if catalog = (&repository.Catalog{}); json.Unmarshal(text, catalog) != nil {
			return nil, protocol.Lasting("%s cannot be read", path.Join(folder, name))
		}
		return catalog, nil
	}
	return nil, err
}

func (s *Store) findSnapshot(ctx context.Context, snapshot backup.Snapshot) (*repository.Catalog, *repository.Snapshot, error) {
	catalog, err := s.readCatalog(ctx, snapshot.Repository)
	if err != nil {
		return nil, nil, err
	}
	found := catalog.Find(snapshot.Name)
	if found == nil {
		return nil, nil, protocol.Lasting("%s does not list the snapshot %s", snapshot.Repository, snapshot.Name)
	}
	return catalog, found, nil
}

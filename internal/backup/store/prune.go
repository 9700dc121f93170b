package store

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"drover.dev/drover/internal/backup"
)

// Delete removes the manifest first, so that a backup is never listed without its files. It also takes one that is damaged.
// A repository goes with its last backup. Until then, only Tidy takes anything from it.
func (s *Store) Delete(ctx context.Context, name string) error {
	var snapshots []backup.Snapshot
	manifest, err := s.Need(ctx, name)
	if errors.As(err, &unusableError{}) {
		if snapshots, err = s.pointersOf(ctx, name); errors.Is(err, errBadPointer) {
			err = nil
		}
	} else if err == nil && manifest.Shares() {
		snapshots = append(snapshots, manifest.Snapshot)
	}
	if err != nil {
		return err
	}
	if err := s.objects.remove(ctx, backup.ManifestKey(name)); err != nil {
		return err
	}
	if err := s.objects.removeFolder(ctx, path.Join(backup.DataDir, name)); err != nil || len(snapshots) == 0 {
		return err
	}
	needed, err := s.neededSnapshots(ctx)
	for _, snapshot := range snapshots {
		if err == nil {
			err = s.dropRepository(ctx, snapshot.Repository, needed)
		}
	}
	return err
}

// Prune follows the new backup in a folder, and removes the failed attempts of that one's cluster. It returns the names of all backups.
func (s *Store) Prune(ctx context.Context, folder string) (left []string, err error) {
	entries, err := s.List(ctx)
	at := slices.IndexFunc(entries, func(entry backup.Entry) bool { return entry.Folder == folder })
	if err != nil || at < 0 {
		return nil, errors.Join(err, errors.New("the store does not list the new backup"))
	}
	for _, entry := range entries {
		left = append(left, entry.Name)
	}
	return left, s.sweep(ctx, &entries[at].Summary, left)
}

// sweep removes the attempts that came to nothing. A cluster makes one backup at a time, so none of its own is under way.
func (s *Store) sweep(ctx context.Context, good *backup.Summary, whole []string) error {
	failed := func(key string) bool {
		parts := strings.Split(key, "/")
		return len(parts) > 2 && strings.HasPrefix(parts[2], good.ClusterID+"-") && path.Join(parts[:3]...) != good.Folder
	}
	s.objects.dropUnfinished(ctx, failed)
	names, err := s.objects.list(ctx, backup.DataDir, false)
	for name := range names {
		if name != good.Name && slices.Contains(whole, name) {
			continue
		}
		attempts, listErr := s.objects.list(ctx, path.Join(backup.DataDir, name), false)
		err = errors.Join(err, listErr)
		for attempt := range attempts {
			if folder := path.Join(backup.DataDir, name, attempt); failed(folder) {
				err = errors.Join(err, s.objects.removeFolder(ctx, folder))
			}
		}
	}
	return err
}

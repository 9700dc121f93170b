package store

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/proof"
)

// Forget has an engine delete one snapshot, with the files that no other needs.
type Forget func(ctx context.Context, snapshot backup.Snapshot, unneeded proof.Proof) error

// Tidy frees what deleted backups and failed attempts of a cluster have left in its repositories.
func (s *Store) Tidy(ctx context.Context, clusterID string, forget Forget) error {
	// What exists is read before what is needed, so that nothing which begins meanwhile is taken for needless.
	names, err := s.objects.list(ctx, backup.RepositoriesDir, false)
	if err != nil {
		return err
	}
	var folders []string
	var snapshots []backup.Snapshot
	for _, name := range sorted(names) {
		if !strings.HasPrefix(name, clusterID+"-") {
			continue
		}
		folder := path.Join(backup.RepositoriesDir, strings.TrimSuffix(name, damagedSuffix))
		if slices.Contains(folders, folder) {
			continue
		}
		folders = append(folders, folder)
		switch catalog, err := s.readCatalog(ctx, folder); {
		case errors.Is(err, protocol.ErrLasting): // It can only go as a whole.
		case err != nil:
			return err
		default:
			for _, snapshot := range catalog.Snapshots {
				snapshots = append(snapshots, backup.Snapshot{Repository: folder, Name: snapshot.Name})
			}
		}
	}
	needed, err := s.neededSnapshots(ctx)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		err = errors.Join(err, s.dropRepository(ctx, folder, needed))
	}
	for _, snapshot := range snapshots {
		unneeded := proof.Ordered(snapshot.Name, "its backup was deleted, or never made", snapshot.Valid() && !slices.Contains(needed, snapshot))
		if unneeded.Holds() && uses(needed, snapshot.Repository) {
			err = errors.Join(err, forget(ctx, snapshot, unneeded))
		}
	}
	return err
}

func uses(needed []backup.Snapshot, folder string) bool {
	return slices.ContainsFunc(needed, func(snapshot backup.Snapshot) bool { return snapshot.Repository == folder })
}

// dropRepository leaves one that is in use. It takes no engine, so the last backup of a deleted cluster takes its files along.
func (s *Store) dropRepository(ctx context.Context, folder string, needed []backup.Snapshot) error {
	if !proof.Ordered(folder, "all backups in it were deleted", !uses(needed, folder)).Holds() {
		return nil
	}
	if err := s.objects.removeFolder(ctx, folder); err != nil {
		return err
	}
	return s.objects.remove(ctx, folder+damagedSuffix)
}

// neededSnapshots are those of all backups, also of one whose manifest cannot be used, and of all attempts.
func (s *Store) neededSnapshots(ctx context.Context) (needed []backup.Snapshot, err error) {
	entries, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	names, err := s.objects.list(ctx, backup.DataDir, false)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.Fault == "" {
			needed = append(needed, entry.Snapshot)
			delete(names, entry.Name)
		}
	}
	for name := range names {
		more, err := s.pointersOf(ctx, name)
		if err != nil {
			return nil, err
		}
		needed = append(needed, more...)
	}
	return needed, nil
}

// pointersOf returns those of all attempts at one backup.
func (s *Store) pointersOf(ctx context.Context, name string) (snapshots []backup.Snapshot, err error) {
	files, err := s.objects.list(ctx, path.Join(backup.DataDir, name), true)
	for file := range files {
		if attempt, within, _ := strings.Cut(file, "/"); within == pointerFile {
			snapshot, failure := s.readPointer(ctx, path.Join(backup.DataDir, name, attempt))
			if failure == nil {
				snapshots = append(snapshots, snapshot)
			} else if !errors.Is(failure, errAbsent) {
				err = errors.Join(err, failure)
			}
		}
	}
	return snapshots, err
}

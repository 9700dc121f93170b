package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/repository"
)

// surveySnapshot completes the manifest of an attempt whose folder has a pointer. It returns the sizes of all files in the repository.
func (s *Store) surveySnapshot(ctx context.Context, manifest *backup.Manifest) (sizes map[string]int64, err error) {
	if manifest.Snapshot, err = s.readPointer(ctx, manifest.Folder); err != nil {
		return nil, err
	}
	if sizes, err = s.objects.list(ctx, manifest.Snapshot.Repository, true); err != nil {
		return nil, err
	}
	needed, err := s.filesOf(ctx, manifest.Snapshot, sizes)
	if errors.As(err, &flawError{}) {
		s.noteDamage(ctx, manifest.Snapshot, err)
	}
	if err != nil {
		return nil, err
	}
	if manifest.Files, err = s.takeKnown(ctx, manifest.Snapshot.Repository, needed); err != nil {
		return nil, err
	}
	added, err := s.survey(ctx, manifest.Snapshot.Repository, slices.Sorted(maps.Keys(needed)))
	manifest.Files = append(manifest.Files, added...)
	return sizes, err
}

// flawError is about a repository. It is not lasting, since the next attempt takes another.
type flawError struct{ error }

func flawed(format string, args ...any) error {
	return flawError{fmt.Errorf("the snapshot is not whole: "+format, args...)}
}

// filesOf returns all that a snapshot needs and that never change.
func (s *Store) filesOf(ctx context.Context, snapshot backup.Snapshot, sizes map[string]int64) (map[string]bool, error) {
	catalog, found, err := s.findSnapshot(ctx, snapshot)
	if errors.Is(err, protocol.ErrLasting) {
		return nil, flawed("%w", err)
	} else if err != nil {
		return nil, err
	}
	general, shards := catalog.Metadata(found, sizes)
	needed := map[string]bool{}
	for _, name := range slices.Concat(general, shards) {
		if needed[name] = true; sizes[name] == 0 {
			return nil, flawed("%s is missing", name)
		}
	}
	var mu sync.Mutex
	return needed, each(ctx, shards, func(ctx context.Context, shard string) error {
		text, err := s.readAll(ctx, path.Join(snapshot.Repository, shard), maxManifest)
		if err != nil {
			return err
		}
		blobs, err := repository.BlobsOf(text)
		if err != nil {
			return flawed("%s: %w", shard, err)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, blob := range blobs {
			files, err := blob.Files(path.Dir(shard), sizes)
			if err != nil {
				return flawed("%w", err)
			}
			for _, name := range files {
				needed[name] = true
			}
		}
		return nil
	})
}

// takeKnown takes from needed the files that earlier backups have, and returns them. Their checksums are from when they were new.
func (s *Store) takeKnown(ctx context.Context, folder string, needed map[string]bool) (known []backup.File, err error) {
	entries, err := s.List(ctx)
	for _, entry := range entries {
		if err != nil || entry.Snapshot.Repository != folder {
			continue
		}
		var earlier *backup.Manifest
		if earlier, err = s.Find(ctx, entry.Name); earlier == nil || earlier.Snapshot.Repository != folder {
			continue
		}
		for _, file := range earlier.Files {
			if needed[file.Path] {
				known = append(known, file)
				delete(needed, file.Path)
			}
		}
	}
	return known, err
}

// verifySnapshot adds a look at the catalog to the verdict on a backup's files.
func (s *Store) verifySnapshot(ctx context.Context, manifest *backup.Manifest, verdict error) error {
	if verdict == nil {
		if _, _, verdict = s.findSnapshot(ctx, manifest.Snapshot); errors.Is(verdict, protocol.ErrLasting) {
			verdict = protocol.Lasting("backup %s is damaged: %w", manifest.Name, verdict)
		}
	}
	if errors.Is(verdict, protocol.ErrLasting) {
		s.noteDamage(ctx, manifest.Snapshot, verdict)
	}
	return verdict
}

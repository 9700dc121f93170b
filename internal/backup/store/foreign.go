package store

import (
	"context"
	"errors"
	"io"
	"path"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

// Foreign lists the files at a path that has no manifest: the one file of that name, or all in that folder. They have no checksums.
func (s *Store) Foreign(ctx context.Context, at string) (files []backup.File, err error) {
	beside, err := s.objects.list(ctx, path.Dir(at), false)
	if err != nil {
		return nil, err
	}
	within, err := s.objects.list(ctx, at, true)
	for _, name := range sorted(within) {
		files = append(files, backup.File{Path: path.Join(at, name), Bytes: within[name]})
	}
	if size, there := beside[path.Base(at)]; there && len(files) == 0 {
		files = []backup.File{{Path: at, Bytes: size}}
	}
	if err == nil && len(files) == 0 {
		err = protocol.Lasting("there is nothing at %s in %s", at, s.name)
	}
	return files, err
}

// ReadForeign streams one of those files.
func (s *Store) ReadForeign(ctx context.Context, file backup.File, into io.Writer) error {
	_, err := s.read(ctx, ".", file.Path, into)
	if errors.Is(err, errAbsent) {
		return protocol.Lasting("there is no file %s in %s", file.Path, s.name)
	}
	return err
}

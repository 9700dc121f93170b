package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"path"
	"sync"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

const copyBuffer = 256 << 10

// Size is that of a file to be written. If it is not exact, it must not be far too small.
type Size struct {
	Bytes int64
	Exact bool
}

func (s Size) check(name string, passed int64) error {
	if s.Exact && passed != s.Bytes {
		return fmt.Errorf("%s ended after %d of its %d bytes", name, passed, s.Bytes)
	}
	return nil
}

// digest takes in what passes through it.
type digest struct {
	from  io.Reader
	sum   hash.Hash
	bytes int64
	// failure is the source's own, which a store's library may hide or take for the end.
	failure error
}

func digestOf(from io.Reader) *digest { return &digest{from: from, sum: sha256.New()} }

func (d *digest) Read(into []byte) (int, error) {
	count, err := d.from.Read(into)
	d.sum.Write(into[:count])
	if d.bytes += int64(count); err != nil && err != io.EOF {
		d.failure = err
	}
	return count, err
}

func (d *digest) file(name string) backup.File {
	return backup.File{Path: name, Bytes: d.bytes, SHA256: hex.EncodeToString(d.sum.Sum(nil))}
}

type cancellable struct {
	ctx  context.Context
	from io.Reader
}

func (c cancellable) Read(into []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.from.Read(into)
}

// Write streams one file into a backup's folder.
func (s *Store) Write(ctx context.Context, folder, name string, from io.Reader, size Size) (backup.File, error) {
	passed := digestOf(from)
	err := s.objects.put(ctx, path.Join(folder, name), passed, size)
	var unread int
	if err == nil { // The library stops at the last part that S3 allows, and says nothing.
		unread, _ = passed.Read(make([]byte, 1))
	}
	switch {
	case passed.failure != nil:
		err = passed.failure
	case unread > 0:
		err = fmt.Errorf("%s is far larger than was expected", name)
	case err == nil:
		err = size.check(name, passed.bytes)
	}
	return passed.file(name), err
}

func (s *Store) read(ctx context.Context, folder, name string, into io.Writer) (backup.File, error) {
	body, err := s.objects.get(ctx, path.Join(folder, name))
	if err != nil {
		return backup.File{}, err
	}
	defer func() { _ = body.Close() }()
	passed := digestOf(cancellable{ctx, body})
	_, err = io.CopyBuffer(struct{ io.Writer }{into}, passed, make([]byte, copyBuffer))
	return passed.file(name), err
}

// Read streams one file of a backup. What it has written may be used only if it returns nil.
func (s *Store) Read(ctx context.Context, manifest *backup.Manifest, file backup.File, into io.Writer) error {
	var found backup.File
	var err error
	if file.Packed > 0 {
		found, err = s.readPacked(ctx, manifest.FilesFolder(), file, into)
	} else {
		found, err = s.read(ctx, manifest.FilesFolder(), file.Path, into)
	}
	switch {
	case errors.Is(err, errGarbled):
		return protocol.Lasting("backup %s is damaged: its file %s %w", manifest.Name, file.Path, err)
	case errors.Is(err, errAbsent):
		return protocol.Lasting("backup %s is damaged: its file %s is missing", manifest.Name, file.Path)
	case err != nil:
		return err
	case found.Bytes < file.Bytes:
		return protocol.Lasting("backup %s is damaged: its file %s is truncated, with %d of %d bytes", manifest.Name, file.Path, found.Bytes, file.Bytes)
	case found != file:
		return protocol.Lasting("backup %s is damaged: its file %s does not match its checksum", manifest.Name, file.Path)
	}
	return nil
}

// Verify reads every byte of a backup.
func (s *Store) Verify(ctx context.Context, name string) (backup.Summary, error) {
	manifest, err := s.Need(ctx, name)
	if err != nil {
		return backup.Summary{}, err
	}
	err = each(ctx, manifest.Files, func(ctx context.Context, file backup.File) error {
		return s.Read(ctx, manifest, file, io.Discard)
	})
	if manifest.Shares() {
		err = s.verifySnapshot(ctx, manifest, err)
	}
	return manifest.Summary, err
}

// survey reads back files that an engine has written by itself.
func (s *Store) survey(ctx context.Context, folder string, names []string) (files []backup.File, err error) {
	var mu sync.Mutex
	err = each(ctx, names, func(ctx context.Context, name string) error {
		file, err := s.read(ctx, folder, name, io.Discard)
		mu.Lock()
		defer mu.Unlock()
		files = append(files, file)
		return err
	})
	return files, err
}

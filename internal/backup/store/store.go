// Package store reads and writes backups, in a bucket or on a claim.
package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

const (
	// readers is how many objects are handled at once.
	readers = 4
	// maxManifest has room for some 300,000 files.
	maxManifest = 64 << 20
)

// objects is a bucket or a claim. Keys have slashes.
type objects interface {
	// put replaces no manifest, where the store can see to that.
	put(ctx context.Context, key string, from io.Reader, size Size) error
	// get returns errAbsent for an object that is not there.
	get(ctx context.Context, key string) (io.ReadCloser, error)
	// list returns sizes by name: of all files under the folder if deep, or else of its files and folders.
	list(ctx context.Context, folder string, deep bool) (map[string]int64, error)
	remove(ctx context.Context, key string) error
	removeFolder(ctx context.Context, folder string) error
	dropUnfinished(ctx context.Context, ours func(key string) bool)
	close()
}

var errAbsent = errors.New("no such object")

// Store is an open location.
type Store struct {
	objects objects
	name    string
}

// Open makes no call yet. ClaimsDir is where claims are mounted.
func Open(at backup.Location, claimsDir string) (s *Store, err error) {
	s = &Store{name: at.String()}
	if at.Claim != "" {
		s.objects, err = openMount(claimsDir, at.Claim)
	} else {
		s.objects, err = openBucket(at)
	}
	return s, err
}

// OnTrouble has tell called with why a request to a bucket fails or hangs, and with "" after one that went well. It must come before any.
func (s *Store) OnTrouble(tell func(cause string)) {
	if b, is := s.objects.(*bucket); is {
		b.transport.tell = tell
	}
}

// Close ends the use of a store that was opened without error.
func (s *Store) Close() { s.objects.close() }

// Find returns nil for a backup that is not there.
func (s *Store) Find(ctx context.Context, name string) (*backup.Manifest, error) {
	text, err := s.readAll(ctx, backup.ManifestKey(name), maxManifest)
	if errors.Is(err, errAbsent) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	manifest, err := backup.Decode(name, text)
	if err != nil {
		return nil, unusableError{protocol.Lasting("the manifest of backup %s %w", name, err)}
	}
	return manifest, nil
}

// unusableError is about one manifest, and says nothing of the store.
type unusableError struct{ error }

func (e unusableError) Unwrap() error { return e.error }

// Need is Find for a backup that must be there.
func (s *Store) Need(ctx context.Context, name string) (*backup.Manifest, error) {
	manifest, err := s.Find(ctx, name)
	if err == nil && manifest == nil {
		err = protocol.Lasting("there is no backup %s in %s", name, s.name)
	}
	return manifest, err
}

// List returns all backups, the oldest first.
func (s *Store) List(ctx context.Context) (entries []backup.Entry, err error) {
	found, err := s.objects.list(ctx, backup.ManifestsDir, false)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	err = each(ctx, sorted(found), func(ctx context.Context, file string) error {
		name, isManifest := strings.CutSuffix(file, ".json")
		if !isManifest {
			return nil
		}
		manifest, err := s.Find(ctx, name)
		mu.Lock()
		defer mu.Unlock()
		if errors.As(err, &unusableError{}) {
			entries, err = append(entries, backup.Entry{Name: name, Fault: err.Error()}), nil
		} else if manifest != nil {
			entries = append(entries, backup.Entry{Summary: manifest.Summary})
		}
		return err
	})
	slices.SortFunc(entries, func(a, b backup.Entry) int {
		return cmp.Or(a.Began.Compare(b.Began), strings.Compare(a.Name, b.Name))
	})
	return entries, err
}

// Commit writes the manifest, and so makes the backup exist. It never replaces one.
func (s *Store) Commit(ctx context.Context, manifest backup.Manifest) (backup.Summary, error) {
	sizes, err := s.objects.list(ctx, manifest.Folder, true)
	if _, points := sizes[pointerFile]; err == nil && points {
		sizes, err = s.surveySnapshot(ctx, &manifest)
	} else if err == nil && len(manifest.Files) == 0 {
		manifest.Files, err = s.survey(ctx, manifest.Folder, sorted(sizes))
	}
	if err != nil {
		return backup.Summary{}, err
	}
	for _, file := range manifest.Files {
		key, written := file.Stored()
		if size, there := sizes[key]; !there || size != written {
			return backup.Summary{}, fmt.Errorf("the store has not kept %s whole", file.Path)
		}
		manifest.Bytes += written
	}
	text, err := manifest.Encode()
	switch {
	case err != nil:
		return backup.Summary{}, err
	case len(manifest.Files) == 0:
		return backup.Summary{}, errors.New("nothing has been written to the store")
	case len(text) > maxManifest:
		return backup.Summary{}, protocol.Lasting("the backup has %d files, which is more than a manifest can name", len(manifest.Files))
	}
	if earlier, err := s.Find(ctx, manifest.Name); err != nil || earlier != nil {
		return backup.Summary{}, errors.Join(err, fmt.Errorf("cannot be sure that the name %s is free", manifest.Name))
	}
	return manifest.Summary, s.objects.put(ctx, backup.ManifestKey(manifest.Name), bytes.NewReader(text), Size{int64(len(text)), true})
}

func sorted(sizes map[string]int64) []string { return slices.Sorted(maps.Keys(sizes)) }

func each[Item any](ctx context.Context, items []Item, work func(context.Context, Item) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}

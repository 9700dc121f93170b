package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/repository"
	"drover.dev/drover/internal/proof"
)

// OpenSearch 2.19.1 wrote testdata/repository, with a chunk_size of 2kb. It has the snapshots of the attempts first/a and second/b.
const (
	firstShard = "indices/Px5p-kEfQUaJ8m5pLACCsQ/0/"
	ourFolder  = "repositories/ours-a"
)

var ours = backup.Series{ClusterID: "ours", Distribution: "OpenSearch", Version: "2.19.1"}

type shelf struct {
	*testing.T
	*Store
	folder string
	day    int
}

func newShelf(t *testing.T) *shelf {
	folder := t.TempDir()
	return &shelf{T: t, Store: openAt(t, folder), folder: folder}
}

func (s *shelf) begin(name, attempt string, series backup.Series) (backup.Manifest, backup.Snapshot) {
	s.Helper()
	s.day++
	summary := backup.Summary{
		Name: name, ClusterID: series.ClusterID, Distribution: series.Distribution, Version: series.Version, Pieces: []backup.Piece{{}},
		Began: time.Date(2026, 1, s.day, 0, 0, 0, 0, time.UTC), Folder: backup.Folder(name, series.ClusterID, attempt),
	}
	snapshot, err := s.BeginSnapshot(s.Context(), summary.Folder, series)
	must(s.T, err)
	return backup.Manifest{Summary: summary}, snapshot
}

func (s *shelf) backUp(name, attempt string) *backup.Manifest {
	s.Helper()
	draft, snapshot := s.begin(name, attempt, ours)
	if !s.has(snapshot.Repository) {
		must(s.T, os.CopyFS(s.path(snapshot.Repository), os.DirFS("testdata/repository")))
	}
	_, err := s.Commit(s.Context(), draft)
	must(s.T, err)
	manifest, err := s.Need(s.Context(), name)
	must(s.T, err)
	return manifest
}

func (s *shelf) path(parts ...string) string { return filepath.Join(s.folder, filepath.Join(parts...)) }

func (s *shelf) has(key string) bool {
	_, err := os.Stat(s.path(key))
	return err == nil
}

func (s *shelf) expectForgotten(clusterID, want string) {
	s.Helper()
	var names []string
	must(s.T, s.Tidy(s.Context(), clusterID, func(_ context.Context, snapshot backup.Snapshot, unneeded proof.Proof) error {
		names = append(names, snapshot.Name)
		return unneeded.Allows(snapshot.Name)
	}))
	expectNames(s.T, "the snapshots that go", names, want)
}

func sharedBlob(manifest *backup.Manifest) string {
	return manifest.Files[slices.IndexFunc(manifest.Files, func(file backup.File) bool { return strings.HasSuffix(file.Path, ".part1") })].Path
}

func TestEachBackupListsTheFilesOfItsOwnSnapshot(t *testing.T) {
	s := newShelf(t)
	first, second := s.backUp("first", "a"), s.backUp("second", "b")
	// When the server deleted the first, it kept eleven files beside its catalogs.
	if len(first.Files) != 8 || len(second.Files) != 11 || second.Snapshot != (backup.Snapshot{Repository: ourFolder, Name: "drover-second-b"}) {
		t.Errorf("the first is %+v, and the second %+v", first, second)
	}
	text, err := os.ReadFile(s.path(backup.ManifestKey("second")))
	if must(t, err); !strings.Contains(string(text), `"format": 3`) {
		t.Error("an older Drover would look for the files in the backup's folder")
	}
	must(t, s.Delete(t.Context(), "first"))
	for _, file := range first.Files {
		if !slices.Contains(second.Files, file) {
			must(t, os.Remove(s.path(ourFolder, file.Path)))
		}
	}
	_, err = s.Verify(t.Context(), "second")
	must(t, err)
}

func TestOnlySnapshotsThatNothingNamesGo(t *testing.T) {
	s := newShelf(t)
	s.backUp("first", "a")
	s.expectForgotten("ours", "drover-second-b")
	draft, _ := s.begin("second", "b", ours)
	s.expectForgotten("ours", "")

	must(t, s.Delete(t.Context(), "first")) // The attempt under way keeps the repository.
	_, err := s.Commit(t.Context(), draft)
	must(t, err)
	s.expectForgotten("other", "")
	must(t, os.WriteFile(s.path(backup.ManifestKey("second")), []byte(`{"format": 4}`), 0o600))
	s.expectForgotten("ours", "drover-first-a")

	if must(t, s.Delete(t.Context(), "second")); s.has(ourFolder) {
		t.Error("the repository outlives its last backup")
	}
}

func TestTheRepositoryOfAFailedAttemptGoes(t *testing.T) {
	s := newShelf(t)
	_, failed := s.begin("first", "z", ours)
	must(t, os.CopyFS(s.path(failed.Repository), os.DirFS("testdata/repository")))
	_, err := s.Prune(t.Context(), s.backUp("first", "a").Folder)
	must(t, err)
	if s.expectForgotten("ours", "drover-second-b"); s.has(failed.Repository) || !s.has(ourFolder) {
		t.Errorf("of the two repositories, %s is to go", failed.Repository)
	}
}

func TestWhenANewRepositoryBegins(t *testing.T) {
	for name, change := range map[string]func(s *shelf, blob string, next *backup.Series){
		"another cluster": func(_ *shelf, _ string, next *backup.Series) { next.ClusterID = "other" },
		"another version": func(_ *shelf, _ string, next *backup.Series) { next.Version = "3.0.0" },
		"a short file":    func(_ *shelf, blob string, _ *backup.Series) { must(t, os.Truncate(blob, 1)) },
		"a bad catalog":   func(s *shelf, _ string, _ *backup.Series) { must(t, os.Truncate(s.path(ourFolder, "index-1"), 9)) },
		"a full copy":     func(s *shelf, _ string, _ *backup.Series) { save(t, s.Store, "full", "ours", 20) },
		"damage that verify has found": func(s *shelf, blob string, _ *backup.Series) {
			must(t, os.WriteFile(blob, make([]byte, 905), 0o600))
			if _, err := s.Verify(t.Context(), "first"); err == nil {
				t.Error("a garbled file passes")
			}
		},
	} {
		s, next := newShelf(t), ours
		change(s, s.path(ourFolder, sharedBlob(s.backUp("first", "a"))), &next)
		if _, snapshot := s.begin("second", "b", next); snapshot.Repository != "repositories/"+next.ClusterID+"-b" {
			t.Errorf("after %s the next goes to %s", name, snapshot.Repository)
		}
	}
}

func TestDamageToASharedRepositoryIsNamed(t *testing.T) {
	s := newShelf(t)
	blob := sharedBlob(s.backUp("first", "a"))
	must(t, os.WriteFile(s.path(ourFolder, blob), make([]byte, 905), 0o600))
	s.backUp("second", "b")
	if _, err := s.Verify(t.Context(), "second"); !errors.Is(err, protocol.ErrLasting) || !strings.Contains(err.Error(), blob+" does not match its checksum") {
		t.Errorf("a file that was garbled between two backups gives %v", err)
	}

	s = newShelf(t)
	s.backUp("first", "a")
	draft, _ := s.begin("second", "b", ours)
	must(t, os.Remove(s.path(ourFolder, blob)))
	if _, err := s.Commit(t.Context(), draft); err == nil || errors.Is(err, protocol.ErrLasting) || !strings.Contains(err.Error(), "has 2048 of its 2953 bytes") {
		t.Errorf("a snapshot that lacks a part gives %v", err)
	}

	s = newShelf(t)
	s.backUp("first", "a")
	must(t, os.Remove(s.path(ourFolder, "index-1")))
	if _, err := s.Verify(t.Context(), "first"); !errors.Is(err, protocol.ErrLasting) || !strings.Contains(err.Error(), "has no file index-N") {
		t.Errorf("a repository with no catalog gives %v", err)
	}
}

func TestAShardsFileThatIsCutShortIsRefused(t *testing.T) {
	const luceneFooter = 16
	text, err := os.ReadFile("testdata/repository/" + firstShard + "snap-bZ4E5F2iR0qd_2_cNxvhoQ.dat")
	must(t, err)
	for length := range len(text) - luceneFooter {
		if blobs, err := repository.BlobsOf(text[:length]); err == nil {
			t.Fatalf("its first %d bytes give %v", length, blobs)
		}
	}
}

// The release made such backups, and an old agent still does.
func TestABackupThatIsItsOwnRepositoryLivesBesideSharedOnes(t *testing.T) {
	s := newShelf(t)
	old := backup.Summary{Name: "old", ClusterID: "ours", Folder: backup.Folder("old", "ours", "z"), Pieces: []backup.Piece{{}}}
	must(t, os.CopyFS(s.path(old.Folder), os.DirFS("testdata/repository")))
	_, err := s.Commit(t.Context(), backup.Manifest{Summary: old})
	must(t, err)
	text, err := os.ReadFile(s.path(backup.ManifestKey("old")))
	if must(t, err); !strings.Contains(string(text), `"format": 1`) || strings.Contains(string(text), `"snapshot"`) {
		t.Errorf("its manifest is %s", text)
	}
	_, err = s.Prune(t.Context(), s.backUp("first", "a").Folder)
	must(t, err)
	s.expectForgotten("ours", "drover-second-b")
	_, err = s.Verify(t.Context(), "old")
	must(t, err)
	if must(t, s.Delete(t.Context(), "old")); s.has(old.Folder) {
		t.Error("its files stay")
	}
	_, err = s.Verify(t.Context(), "first")
	must(t, err)
}

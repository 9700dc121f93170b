package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openAt(t *testing.T, folder string) *Store {
	t.Helper()
	s, err := Open(backup.Location{Claim: filepath.Base(folder)}, filepath.Dir(folder))
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// draft writes the file of a backup, and no manifest.
func draft(t *testing.T, s *Store, name, cluster string, day int) backup.Manifest {
	t.Helper()
	summary := backup.Summary{
		Name: name, ClusterID: cluster, Began: time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC), Pieces: []backup.Piece{{Group: "g"}},
		Folder: backup.Folder(name, cluster, "attempt"+string(rune('a'+day))),
	}
	file, err := s.Write(t.Context(), summary.Folder, "g/file", strings.NewReader("the data of "+name), Size{})
	must(t, err)
	return backup.Manifest{Summary: summary, Files: []backup.File{file}}
}

func save(t *testing.T, s *Store, name, cluster string, day int) backup.Summary {
	t.Helper()
	summary, err := s.Commit(t.Context(), draft(t, s, name, cluster, day))
	must(t, err)
	return summary
}

func expectNames(t *testing.T, what string, got []string, want string) {
	t.Helper()
	if slices.Sort(got); strings.Join(got, " ") != want {
		t.Errorf("%s are %v, want %s", what, got, want)
	}
}

// Users hold such backups, so the one in testdata must never be edited.
func TestBackupOfFormat1OpensWhole(t *testing.T) {
	summary, err := openAt(t, "testdata/format-1").Verify(t.Context(), "first")
	must(t, err)
	if summary.Kind != "Redis" || summary.Version != "7.2.11" || summary.Began.Year() != 2026 || summary.Pieces[0].Slots != "0-16383" || summary.Bytes == 0 {
		t.Errorf("it is read as %+v", summary)
	}
}

func TestOnlyItsOwnFailedAttemptsArePruned(t *testing.T) {
	folder := t.TempDir()
	s := openAt(t, folder)
	for day, name := range []string{"oldest", "older", "old"} {
		save(t, s, name, "ours", day+2)
	}
	save(t, s, "theirs", "other", 1)
	save(t, s, "unreadable", "ours", 1)
	must(t, os.WriteFile(filepath.Join(folder, backup.ManifestKey("unreadable")), []byte(`{"format": 2}`), 0o600))
	draft(t, s, "failed", "ours", 5)
	draft(t, s, "under-way", "other", 5)
	draft(t, s, "new", "ours", 6)
	newest := save(t, s, "new", "ours", 1)

	left, err := s.Prune(t.Context(), newest.Folder)
	must(t, err)
	expectNames(t, "the backups", left, "new old older oldest theirs unreadable")
	folders, err := s.objects.list(t.Context(), backup.DataDir, false)
	must(t, err)
	expectNames(t, "the folders", sorted(folders), "new old older oldest theirs under-way unreadable")
	attempts, err := s.objects.list(t.Context(), "data/new", false)
	must(t, err)
	expectNames(t, "the attempts", sorted(attempts), filepath.Base(newest.Folder))

	if _, err := s.Prune(t.Context(), backup.Folder("theirs", "ours", "a")); err == nil {
		t.Error("a backup that does not exist displaces the others")
	}
}

func TestOnlyAWholeBackupIsCommitted(t *testing.T) {
	folder := t.TempDir()
	s := openAt(t, folder)
	lost := draft(t, s, "lost", "ours", 1)
	must(t, os.Truncate(filepath.Join(folder, lost.Folder, "g/file"), 3))
	first := save(t, s, "taken", "ours", 1)
	for name, manifest := range map[string]backup.Manifest{
		"a short file": lost, "a name in use": draft(t, s, "taken", "ours", 2), "no file": {Summary: backup.Summary{Name: "empty", Folder: "data/empty/a"}},
	} {
		if _, err := s.Commit(t.Context(), manifest); err == nil {
			t.Errorf("a backup with %s is committed", name)
		}
	}
	entries, err := s.List(t.Context())
	if must(t, err); len(entries) != 1 || entries[0].Folder != first.Folder {
		t.Errorf("the list is %+v", entries)
	}
	if err := s.objects.put(t.Context(), backup.ManifestKey("taken"), strings.NewReader("a rival"), Size{}); err == nil {
		t.Error("a rival that has passed the check replaces a manifest")
	}
	broken := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := s.Write(t.Context(), "data/x/a", "g/file", broken, Size{}); err == nil {
		t.Error("a source that breaks off counts as whole")
	}
}

func TestDamageIsNamed(t *testing.T) {
	for want, damage := range map[string]func(path string) error{
		"is missing":                  os.Remove,
		"is truncated, with 3 of":     func(path string) error { return os.Truncate(path, 3) },
		"does not match its checksum": func(path string) error { return os.WriteFile(path, []byte("the data of FIRST"), 0o600) },
	} {
		folder := t.TempDir()
		s := openAt(t, folder)
		must(t, damage(filepath.Join(folder, save(t, s, "first", "ours", 1).Folder, "g/file")))
		if _, err := s.Verify(t.Context(), "first"); !errors.Is(err, protocol.ErrLasting) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

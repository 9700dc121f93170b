//go:build linux

package mounter

import (
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/store"
	"drover.dev/drover/internal/engine/gluster/archive"
	"drover.dev/drover/internal/engine/gluster/share"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// scene is an empty pool, and the backup "first" of two claims. Each has a file with its own name in it.
type scene struct {
	*directories
	store   *store.Store
	archive string
	wanted  share.Restoration
}

func newScene(t *testing.T) *scene {
	t.Helper()
	folder := t.TempDir()
	opened, err := store.Open(backup.Location{Claim: "."}, folder)
	must(t, err)
	t.Cleanup(opened.Close)
	manifest := backup.Manifest{Name: "first", Folder: "data/first/a"}
	for _, group := range []string{"app/data", "bank/secrets"} {
		root, err := os.OpenRoot(t.TempDir())
		must(t, err, root.WriteFile("file", []byte(group), 0o600))
		must(t, archive.Save(t.Context(), root, func() error { return nil }, archive.PartSize, func(name string, from io.Reader, size store.Size) error {
			file, err := opened.Write(t.Context(), manifest.Folder, path.Join(group, name), from, size)
			manifest.Pieces, manifest.Files = append(manifest.Pieces, backup.Piece{Group: group, Capacity: 2 << 20}), append(manifest.Files, file)
			return err
		}), root.Close())
	}
	_, err = opened.Commit(t.Context(), manifest)
	must(t, err)
	return &scene{
		&directories{root: filepath.Join(t.TempDir(), share.ClaimsDir)}, opened, filepath.Join(folder, manifest.Folder, manifest.Files[0].Path),
		share.Restoration{Name: "pvc-1", Limit: 2 << 20, Backup: backup.Ref{Name: "first"}, Namespace: "app", Claim: "data"},
	}
}

func (s *scene) expectNames(t *testing.T, want ...string) {
	t.Helper()
	names, err := s.list(protocol.Nothing{})
	if must(t, err); !slices.Equal(names, want) {
		t.Errorf("the pool has %v, want %v", names, want)
	}
}

func TestARestoreThatIsRepeatedChangesNothing(t *testing.T) {
	s := newScene(t)
	stale, file := s.newDraft("pvc-1"), filepath.Join(s.root, "pvc-1/file")
	must(t, os.MkdirAll(filepath.Join(stale, "half"), 0o700), s.restore(t.Context(), s.store, s.wanted))
	restored, err := os.ReadFile(file)
	must(t, err, os.WriteFile(file, []byte("later"), 0o600), s.restore(t.Context(), s.store, s.wanted))
	later, laterErr := os.ReadFile(file)
	drafts, err := s.drafts()
	if must(t, err, laterErr); string(restored) != "app/data" || string(later) != "later" || len(drafts) > 0 {
		t.Errorf("the file had %q and then %q, and the drafts are %v", restored, later, drafts)
	}
}

func TestARestoreThatFailsLeavesNothing(t *testing.T) {
	replace := func(old, by string) func(*scene) {
		return func(s *scene) {
			text, err := os.ReadFile(s.archive)
			must(t, err, os.WriteFile(s.archive, []byte(strings.Replace(string(text), old, by, 1)), 0o600))
		}
	}
	for _, c := range []struct {
		change func(*scene)
		want   string
	}{
		{replace("app/data", "app/DATA"), "does not match its checksum"},
		{replace("ustar", "xxxxx"), "does not match its checksum"},
		{func(s *scene) { must(t, os.Truncate(s.archive, 2048)) }, "is truncated"},
		{func(s *scene) { must(t, os.Remove(s.archive)) }, "is missing"},
		{func(s *scene) { s.wanted.Limit = 1 << 20 }, "has 2 MiB; ask for at least that"},
		{func(s *scene) { s.wanted.Claim = "secrets" }, "no claim secrets of this namespace; it has: data"},
		{func(s *scene) { s.wanted.Claim = "../bank/secrets" }, "of this namespace; it has: data"},
		{func(s *scene) { s.wanted.Namespace = "stranger" }, "it has: none"},
	} {
		s := newScene(t)
		c.change(s)
		if err := s.restore(t.Context(), s.store, s.wanted); !errors.Is(err, protocol.ErrLasting) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		s.expectNames(t)
	}
}

func TestTheSweepFindsTheDraftOfADeadMounter(t *testing.T) {
	s := newScene(t)
	must(t, os.MkdirAll(filepath.Join(s.newDraft("pvc-1"), "half"), 0o700), os.MkdirAll(s.newDraft("pvc-2"), 0o700))
	s.expectNames(t, "pvc-1", "pvc-2")
	_, err := s.remove(share.Removal{Name: "pvc-1", OnlyIfEmpty: true})
	must(t, err)
	s.expectNames(t, "pvc-2")
}

func TestASetWithOneBrickIsNotReached(t *testing.T) {
	const brick = " <POSIX(/data/bricks/a):files-gluster-0:/data/bricks/a/>"
	if got := setsWithQuorum("(<DISTRIBUTE:v-dht> (<REPLICATE:v-replicate-0>" + brick + brick + ") (<REPLICATE:v-replicate-1>" + brick + "))"); got != 1 {
		t.Errorf("%d sets count as reached", got)
	}
}

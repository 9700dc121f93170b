//go:build linux

package archive

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/store"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func newRoot(t *testing.T) *os.Root {
	t.Helper()
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func reachable() error { return nil }

func random(size int) []byte {
	text := make([]byte, size)
	_, _ = rand.Read(text)
	return text
}

// survey describes all that a backup is to keep.
func survey(t *testing.T, root *os.Root) string {
	t.Helper()
	var all strings.Builder
	must(t, filepath.Walk(root.Name(), func(at string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		var contents []byte
		if info.Mode().IsRegular() {
			contents, err = os.ReadFile(at)
		}
		stat, note := info.Sys().(*syscall.Stat_t), make([]byte, 8)
		target, _ := os.Readlink(at)
		_, _ = unix.Lgetxattr(at, "user.note", note)
		fmt.Fprintf(&all, "%q %v %d:%d %d %d %q %q %x\n", strings.TrimPrefix(at, root.Name()), info.Mode(), stat.Uid, stat.Gid,
			stat.Nlink, info.ModTime().UnixNano(), target, note, sha256.Sum256(contents))
		return err
	}))
	return all.String()
}

func TestAllKindsOfFilesComeBackFromManyParts(t *testing.T) {
	from, long := newRoot(t), strings.Repeat("n", 200)
	must(t, from.MkdirAll("a/b/"+long, 0o755), from.Mkdir("a.empty", 0o500), from.WriteFile("a/b/"+long+"/"+long, nil, 0o400),
		from.WriteFile("a/large", random(3*blockSize+7), 0o640), from.WriteFile("a/exact", random(blockSize), 0o600),
		from.WriteFile("not \xff text\n", []byte("x"), 0o644), from.WriteFile("sparse", make([]byte, 40*blockSize), 0o644),
		from.Link("a/large", "second name"), from.Symlink("/etc/passwd", "outside"), from.Symlink("../..", "a/up"),
		unix.Mkfifo(filepath.Join(from.Name(), "pipe"), 0o640), unix.Setxattr(filepath.Join(from.Name(), "a/large"), "user.note", []byte("\x00kept"), 0),
		from.Chmod("a/exact", 0o755|fs.ModeSetuid), from.Chmod(".", 0o775|fs.ModeSetgid), from.Chtimes("a", time.Time{}, time.Unix(1e9, 123)))

	s, err := store.Open(backup.Location{Claim: "."}, t.TempDir())
	must(t, err)
	defer s.Close()
	manifest := &backup.Manifest{Folder: "data/first/a"}
	must(t, Save(t.Context(), from, reachable, 1<<20, func(name string, from io.Reader, size store.Size) error {
		file, err := s.Write(t.Context(), manifest.Folder, path.Join("app/data", name), from, size)
		manifest.Files = append(manifest.Files, file)
		return err
	}))
	into := newRoot(t)
	must(t, Restore(t.Context(), s, manifest, "app/data", into))
	if got, want := survey(t, into), survey(t, from); got != want || len(manifest.Files) != 6 {
		t.Errorf("%d parts give\n%s\nfor\n%s", len(manifest.Files), got, want)
	}
	sparse, err := into.Stat("sparse")
	if must(t, err); sparse.Sys().(*syscall.Stat_t).Blocks*512 > 4*blockSize {
		t.Error("a file of zeros has no holes")
	}
}

// meddler changes the files once so many bytes have been written.
type meddler struct {
	bytes.Buffer
	after  int
	meddle func()
}

func (m *meddler) Write(text []byte) (int, error) {
	if m.Len() > m.after && m.meddle != nil {
		m.meddle()
		m.meddle = nil
	}
	return m.Buffer.Write(text)
}

func TestFilesMayChangeMeanwhile(t *testing.T) {
	from, into, secret := newRoot(t), newRoot(t), newRoot(t)
	must(t, from.WriteFile("a-shrinks", random(5*blockSize), 0o600), from.WriteFile("b-goes", nil, 0o600), from.Mkdir("c-turns", 0o700), secret.WriteFile("key", nil, 0o600))
	packed := &meddler{after: blockSize, meddle: func() {
		must(t, from.WriteFile("a-shrinks", []byte("short"), 0o600), from.Remove("b-goes"), from.Remove("c-turns"), from.Symlink(secret.Name(), "c-turns"))
	}}
	must(t, Pack(t.Context(), packed, from, reachable), Unpack(packed, into))
	_, got, _ := strings.Cut(survey(t, into), "\n") // The directory itself was saved before.
	if _, want, _ := strings.Cut(survey(t, from), "\n"); got != want {
		t.Errorf("got\n%s\nfor\n%s", got, want)
	}
}

func TestAListingInDoubtFailsTheArchive(t *testing.T) {
	from, checks := newRoot(t), 0
	must(t, from.Mkdir("inner", 0o700))
	err := Pack(t.Context(), io.Discard, from, func() error {
		if checks++; checks == 5 { // Three are for the top, and this one follows the listing of the other.
			return errors.New("a replica set is away")
		}
		return nil
	})
	if err == nil || err.Error() != `"inner": a replica set is away` {
		t.Errorf("got %v", err)
	}
}

func TestNoEntryLeavesItsDirectory(t *testing.T) {
	outside := newRoot(t)
	must(t, outside.WriteFile("file", []byte("untouched"), 0o600))
	before, victim := survey(t, outside), filepath.Join(outside.Name(), "file")
	for name, entries := range map[string][]tar.Header{
		"dots":             {{Typeflag: tar.TypeReg, Name: "../001/file"}},
		"an absolute path": {{Typeflag: tar.TypeReg, Name: victim}},
		"through a link":   {{Typeflag: tar.TypeSymlink, Name: "link", Linkname: outside.Name()}, {Typeflag: tar.TypeReg, Name: "link/file"}},
		"onto a link":      {{Typeflag: tar.TypeSymlink, Name: "link", Linkname: victim}, {Typeflag: tar.TypeReg, Name: "link"}},
		"a hard link":      {{Typeflag: tar.TypeLink, Name: "link", Linkname: "../001/file"}},
		"a device":         {{Typeflag: tar.TypeChar, Name: "null", Devmajor: 1, Devminor: 3}},
	} {
		var packed bytes.Buffer
		writer := tar.NewWriter(&packed)
		for _, header := range append([]tar.Header{{Typeflag: tar.TypeDir, Name: "./"}}, entries...) {
			header.Uid, header.Gid, header.Mode = os.Getuid(), os.Getgid(), 0o700
			must(t, writer.WriteHeader(&header))
		}
		must(t, writer.Close())
		if err := Unpack(&packed, newRoot(t)); err == nil || survey(t, outside) != before {
			t.Errorf("%s gives %v, and leaves\n%s", name, err, survey(t, outside))
		}
	}
}

func TestAHugeSparseFileIsNamedAtOnce(t *testing.T) {
	root := newRoot(t)
	file, err := root.Create("disk.img")
	must(t, err, file.Truncate(mostHoles+1<<20), file.Close())
	if err := Pack(t.Context(), io.Discard, root, reachable); err == nil || !strings.Contains(err.Error(), `"disk.img": it is sparse`) {
		t.Errorf("it ends with %v", err)
	}
}

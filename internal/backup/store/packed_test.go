package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"drover.dev/drover/internal/agent/protocol"
)

func TestAPackedFileComesBackWholeOrNotAtAll(t *testing.T) {
	folder := t.TempDir()
	s := openAt(t, folder)
	text, manifest := strings.Repeat("a key and its value, ", 200_000), draft(t, s, "first", "id", 1)
	for name, text := range map[string]string{"g/large": text, "g/empty": ""} {
		file, err := s.WritePacked(t.Context(), manifest.Folder, name, strings.NewReader(text), Size{int64(len(text)), true})
		must(t, err)
		var back bytes.Buffer
		if must(t, s.Read(t.Context(), &manifest, file, &back)); back.String() != text {
			t.Errorf("%s comes back with %d bytes of %d", name, back.Len(), len(text))
		}
		manifest.Files = append(manifest.Files, file)
	}
	summary, err := s.Commit(t.Context(), manifest)
	if must(t, err); summary.Bytes > int64(len(text))/10 {
		t.Errorf("it takes %d bytes", summary.Bytes)
	}
	if stored, _ := os.ReadFile(filepath.Join(folder, "manifests/first.json")); !bytes.Contains(stored, []byte(`"format": 2`)) {
		t.Errorf("a release that cannot unpack would not refuse %s", stored)
	}
	_, err = s.Verify(t.Context(), "first")
	must(t, err)

	object := filepath.Join(folder, manifest.Folder, "g/large.zst")
	whole, err := os.ReadFile(object)
	must(t, err)
	flipped := slices.Clone(whole)
	flipped[len(whole)/2] ^= 1
	for flaw, damaged := range map[string][]byte{"cut": whole[:len(whole)/2], "empty": {}, "flipped": flipped, "twice": slices.Concat(whole, whole)} {
		must(t, os.WriteFile(object, damaged, 0o600))
		if _, err := s.Verify(t.Context(), "first"); !errors.Is(err, protocol.ErrLasting) || !strings.Contains(err.Error(), "is damaged: its file g/large") {
			t.Errorf("%s: got %v", flaw, err)
		}
	}
}

func TestASourceThatFailsIsNotPacked(t *testing.T) {
	s := openAt(t, t.TempDir())
	for want, from := range map[string]io.Reader{
		"ended after 4 of its 9 bytes": strings.NewReader("half"),
		"the link broke":               io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("the link broke"))),
	} {
		if _, err := s.WritePacked(t.Context(), "data/x/"+want, "file", from, Size{9, true}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

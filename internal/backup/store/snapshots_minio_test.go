//go:build servers

package store

import (
	"bytes"
	"io/fs"
	"os"
	"testing"

	"github.com/minio/minio-go/v7"
)

func TestASharedRepositoryInARealBucket(t *testing.T) {
	at := startMinIO(t)
	at.Bucket = "snapshots"
	opened, b := openBucketAt(t, at)
	must(t, b.client.MakeBucket(t.Context(), at.Bucket, minio.MakeBucketOptions{}))
	s, written := &shelf{T: t, Store: opened}, os.DirFS("testdata/repository")
	first, _ := s.begin("first", "a", ours)
	must(t, fs.WalkDir(written, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(written, name)
		must(t, err)
		_, err = s.Write(t.Context(), ourFolder, name, bytes.NewReader(text), Size{int64(len(text)), true})
		return err
	}))
	_, err := s.Commit(t.Context(), first)
	must(t, err)
	second, _ := s.begin("second", "b", ours)
	_, err = s.Commit(t.Context(), second)
	must(t, err)

	must(t, s.Delete(t.Context(), "first"))
	s.expectForgotten("ours", "drover-first-a")
	_, err = s.Verify(t.Context(), "second")
	must(t, err)
	must(t, s.Delete(t.Context(), "second"))
	left, err := b.list(t.Context(), ".", true)
	must(t, err)
	expectNames(t, "the objects that are left", sorted(left), "")
}

package main

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func TestOneTagHoldsBothArchitectures(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	folder := t.TempDir()
	tag, err := name.NewTag("localhost/drover:1.0.0")
	must(err)
	var archives []string
	for _, arch := range architectures {
		archive, err := imageArchive([]file{{name: "drover", mode: 0o755, content: []byte(arch)}}, tag, "1.0.0", arch)
		archives = append(archives, filepath.Join(folder, arch+".tar"))
		must(errors.Join(err, publish(archives[len(archives)-1], archive, 0o644)))
	}
	must(publishIndex(filepath.Join(folder, "oci"), "1.0.0", archives))

	root, err := layout.ImageIndexFromPath(filepath.Join(folder, "oci"))
	must(err)
	must(validate.Index(root))
	tags, err := root.IndexManifest()
	must(err)
	index, err := root.ImageIndex(tags.Manifests[0].Digest)
	must(err)
	images, err := index.IndexManifest()
	must(err)
	if list := images.Manifests; len(list) != 2 || list[0].Platform.String() != "linux/amd64" || list[1].Platform.String() != "linux/arm64" {
		t.Errorf("it lists %+v", list)
	}
}

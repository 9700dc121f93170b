package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
)

func TestPackagedChartNamesTheImage(t *testing.T) {
	tag, err := name.NewTag("registry.example.com:5000/drover:1.10")
	if err != nil {
		t.Fatal(err)
	}
	packaged, err := packageChart(os.DirFS("../../charts/drover"), tag, "v1.2.3")
	if err != nil {
		t.Fatal(err)
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(packaged.content))
	if err != nil {
		t.Fatal(err)
	}
	const want = "  repository: \"registry.example.com:5000/drover\"\n  tag: \"1.10\"\n"
	if archive, err := io.ReadAll(unpacked); err != nil || !bytes.Contains(archive, []byte(want)) {
		t.Errorf("the values lack %q (%v)", want, err)
	}
}

package cli

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

// bundle is a report in the making. What cannot be read is noted in it, and does not end it.
type bundle struct {
	files    map[string][]byte
	failures []string
}

func (b *bundle) noteFailure(what string, err error) {
	if err != nil {
		b.failures = append(b.failures, what+": "+err.Error())
	}
}

func (b *bundle) add(name string, text []byte, err error) {
	if b.noteFailure(name, err); err == nil {
		b.files[name] = text
	}
}

func (b *bundle) addObject(name string, object runtime.Object, err error) {
	text, redactErr := redacted(object)
	b.add(name+".yaml", text, cmp.Or(err, redactErr))
}

func (b *bundle) write(path, folder string, scrub *strings.Replacer) (err error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		text := scrub.Replace(string(b.files[name]))
		headerErr := archive.WriteHeader(&tar.Header{Name: folder + "/" + name, Mode: 0o644, Size: int64(len(text)), ModTime: time.Now()})
		_, writeErr := archive.Write([]byte(text))
		err = errors.Join(err, headerErr, writeErr)
	}
	if err = errors.Join(err, archive.Close(), compressor.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, packed.Bytes(), 0o600)
}

package member

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy/xerial"

	"drover.dev/drover/internal/backup/store"
	"drover.dev/drover/internal/vfs"
)

func TestABackupHasASoundSnapshotAndTheLogsThatCompleteIt(t *testing.T) {
	log, err := os.ReadFile(frozenLog)
	if err != nil {
		t.Fatal(err)
	}
	sealed := string(emptySnapshot())
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err = zipper.Write(emptySnapshot())
	must(t, errors.Join(err, zipper.Close()))
	for want, snapshots := range map[string]map[string]string{
		"snapshot.25 log.30 log.20":             {"snapshot.15": sealed, "snapshot.25": sealed},
		"snapshot.15 log.30 log.20 log.10":      {"snapshot.15": sealed, "snapshot.25": "tre"},
		"snapshot.25.gz log.30 log.20":          {"snapshot.25.gz": zipped.String(), "snapshot.35.gz": zipped.String()[:30]},
		"snapshot.25.snappy log.30 log.20":      {"snapshot.25.snappy": string(xerial.Encode(nil, emptySnapshot())), "snapshot.35.snappy": "torn"},
		"snapshot.0 log.30 log.20 log.10 log.1": {"snapshot.0": sealed},
		"the server has no whole snapshot yet":  {"snapshot.25": ""},
	} {
		d := &disk{root: t.TempDir()}
		snapshots["log.40"] = string(log[:16]) // It has just been begun.
		for _, name := range []string{"log.1", "log.10", "log.20", "log.30"} {
			snapshots[name] = string(log)
		}
		for name, text := range snapshots {
			if err := vfs.ReplaceFile(d.dataPath(name), []byte(text), false); err != nil {
				t.Fatal(err)
			}
		}
		var got []string
		sound, err := d.latestSound()
		if err == nil {
			err = d.copyFrom(sound, func(name string, _ io.Reader, _ store.Size) error { got = append(got, name); return nil })
		}
		if err != nil {
			got = []string{err.Error()}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

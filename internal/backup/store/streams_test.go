package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

// recorded is a stream with one chunk for each second, which reads as that second, and two bases.
type recorded struct {
	*Store
	root string
	head backup.Stream
}

func record(t *testing.T, seconds int64, compress bool) *recorded {
	t.Helper()
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	r := &recorded{root: t.TempDir(), head: backup.Stream{Origin: backup.Origin{ClusterID: "id"}, From: 1, Until: seconds}}
	var err error
	r.Store, err = Open(backup.Location{Claim: filepath.Base(r.root)}, filepath.Dir(r.root))
	check(err)
	r.head.Folder = StreamFolder(&r.head.Origin, 1)
	log, err := r.WriteLog(r.head.Folder, compress)
	check(err)
	for second := int64(1); second <= seconds; second++ {
		if second == 1 || second == seconds-1 {
			file, err := r.Write(t.Context(), r.head.Folder, fmt.Sprint("base-", second, "/dump"), strings.NewReader(fmt.Sprint("base", second, ":")), Size{})
			check(err)
			r.head.Bases = append(r.head.Bases, backup.Base{File: file, Offset: log.Offset, From: second})
		}
		text := fmt.Appendf(nil, "%d;", second)
		unanswered := *log // An upload that landed although it seemed to fail, and was repeated with more.
		check(unanswered.Append(t.Context(), text[:1], 0))
		check(log.Append(t.Context(), text, second))
		r.head.Bytes = log.Offset
		check(r.WriteHead(t.Context(), &r.head))
	}
	return r
}

func (r *recorded) read(t *testing.T, second int64) (string, error) {
	var text bytes.Buffer
	err := r.ReadCut(t.Context(), backup.Cut{Stream: r.head.Folder, Second: second}, func(_ string, fill func(io.Writer) error) error { return fill(&text) }, &text)
	return text.String(), err
}

func TestACutIsReadFromTheNewestBaseBeforeIt(t *testing.T) {
	for _, compress := range []bool{false, true} {
		r := record(t, 6, compress)
		for second, want := range map[int64]string{3: "base1:1;2;3;", 6: "base5:5;6;"} {
			if got, err := r.read(t, second); got != want || err != nil {
				t.Errorf("second %d reads %q: %v", second, got, err)
			}
		}
	}
}

func TestADamagedLogIsNamed(t *testing.T) {
	for want, spoil := range map[string]func(path string) error{
		"a part is missing":           os.Remove,
		"does not match its checksum": func(path string) error { return os.WriteFile(path, []byte("7;"), 0o600) },
	} {
		r := record(t, 6, false)
		chunks, _ := filepath.Glob(filepath.Join(r.root, r.head.Folder, "log/0/2-4-*"))
		if err := spoil(chunks[0]); err != nil {
			t.Fatal(err)
		}
		if _, err := r.read(t, 3); !errors.Is(err, protocol.ErrLasting) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTrimmingAndExpiryLeaveWhatIsKept(t *testing.T) {
	const seconds = chunksPerShelf + 5
	r := record(t, seconds, false)
	dropped := r.head.Bases[:1]
	r.head.Bases, r.head.From = r.head.Bases[1:], seconds-1
	if err := errors.Join(r.WriteHead(t.Context(), &r.head), r.Trim(t.Context(), &r.head, dropped)); err != nil {
		t.Fatal(err)
	}
	left, _ := filepath.Glob(filepath.Join(r.root, r.head.Folder, "*", "*"))
	if got, err := r.read(t, seconds); got != "base1004:1004;1005;" || len(left) != 2 {
		t.Errorf("it reads %q from %v: %v", got, left, err)
	}
	for _, c := range []struct {
		survey backup.Survey
		want   int
	}{{backup.Survey{ClusterID: "id", Expired: seconds}, 1}, {backup.Survey{Expired: seconds + 1}, 1}, {backup.Survey{ClusterID: "id", Expired: seconds + 1}, 0}, {backup.Survey{}, 0}} {
		if streams, err := r.Streams(t.Context(), c.survey); len(streams) != c.want || err != nil {
			t.Errorf("after %+v there are %d: %v", c.survey, len(streams), err)
		}
	}
}

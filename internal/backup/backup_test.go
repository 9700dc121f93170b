package backup

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"
)

func sample() *Manifest {
	return &Manifest{
		Summary{Name: "first", Folder: Folder("first", "id", "a"), Pieces: []Piece{{Group: "g"}}},
		[]File{{Path: "g/file", Bytes: 1, SHA256: "00"}},
	}
}

func encoded(t *testing.T, change func(*Manifest)) []byte {
	t.Helper()
	manifest := sample()
	change(manifest)
	text, err := manifest.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestUnusableManifestIsRefused(t *testing.T) {
	good := encoded(t, func(*Manifest) {})
	if _, err := Decode("first", bytes.ReplaceAll(good, []byte("\n"), []byte("\r\n  "))); err != nil {
		t.Errorf("other white space: %v", err)
	}
	for name, c := range map[string]struct {
		text []byte
		want string
	}{
		"empty":              {nil, "damaged or truncated"},
		"cut short":          {good[:len(good)-9], "damaged or truncated"},
		"edited":             {bytes.Replace(good, []byte(`"bytes": 1`), []byte(`"bytes": 2`), 1), "checksum"},
		"newer":              {bytes.Replace(good, []byte(`"format": 1`), []byte(`"format": 4`), 1), "format 4"},
		"foreign repository": {encoded(t, func(m *Manifest) { m.Snapshot = Snapshot{"repositories/../data", "drover-first-a"} }), "not one of Drover's"},
		"renamed":            {encoded(t, func(m *Manifest) { m.Name = "other" }), "does not describe"},
		"foreign folder":     {encoded(t, func(m *Manifest) { m.Folder = "data/first/../other/a" }), "does not describe"},
		"escaping file":      {encoded(t, func(m *Manifest) { m.Files[0].Path = "../../x" }), "outside"},
	} {
		if _, err := Decode("first", c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gives %v, want %q", name, err, c.want)
		}
	}
}

func TestLocationPrintsNoKey(t *testing.T) {
	ref := Ref{Location{Bucket: "b", Prefix: "/p/", AccessKey: "hidden", SecretKey: "hidden", Token: "hidden"}, "first"}
	if got := fmt.Sprintf("%+v", ref); got != "{Location:s3://b/p Name:first}" {
		t.Error(got)
	}
}

func TestBadScheduleIsRefused(t *testing.T) {
	for _, line := range []string{"daily", "0 3 * *", "0 0 3 * * *", "61 * * * *", "0 0 30 2 *", "CRON_TZ=UTC", "TZ=Nowhere 0 3 * * *", "@every soon"} {
		if _, err := ParseSchedule(line); err == nil {
			t.Errorf("%q is taken", line)
		}
	}
}

func TestMissedTimesAreOne(t *testing.T) {
	since := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC).In(time.FixedZone("elsewhere", 5*3600))
	for _, c := range []struct {
		line  string
		later time.Duration
		want  string
	}{
		{"0 3 * * *", 14 * time.Hour, ""},
		{"0 3 * * *", 15 * time.Hour, "01-02 03:00"},
		{"0 3 * * *", 10 * 24 * time.Hour, "01-11 03:00"},
		{"CRON_TZ=Europe/Paris 0 3 * * *", 14 * time.Hour, "01-02 02:00"},
		{"@every 6h", 13 * time.Hour, "01-02 00:00"},
		{"* * * * *", -time.Hour, ""},
	} {
		schedule, err := ParseSchedule(c.line)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		if at, due := schedule.Due(since, since.Add(c.later)); due {
			got = at.UTC().Format("01-02 15:04")
		}
		if got != c.want {
			t.Errorf("%q after %s is due at %q, want %q", c.line, c.later, got, c.want)
		}
	}
}

func TestAPieceWeighsWhatItsOwnFilesDoUnpacked(t *testing.T) {
	manifest := Manifest{
		Pieces: []Piece{{Group: "shard-1"}, {Group: "shard-10"}, {}},
		Files:  []File{{Path: "shard-1/dump.rdb", Bytes: 100, Packed: 1}, {Path: "shard-10/dump.rdb", Bytes: 20}},
	}
	for i, want := range []int64{100, 20, 120} {
		if piece := manifest.Weighed().Pieces[i]; piece.Bytes != want {
			t.Errorf("%q has %d bytes, and not %d", piece.Group, piece.Bytes, want)
		}
	}
}

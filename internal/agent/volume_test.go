package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNoteIsWrittenReadAndRemoved(t *testing.T) {
	note := NoteOn[string](Host{DataDir: t.TempDir()}, "word")
	for _, c := range []struct {
		name string
		do   func() error
		want string
	}{
		{"remove what is absent", note.Remove, ""},
		{"write", func() error { return note.Write("a long first word") }, "a long first word"},
		{"jot", func() error { return note.Jot("short") }, "short"},
		{"remove", note.Remove, ""},
	} {
		if err := c.do(); err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if got, err := note.Read(); err != nil || (got == nil) != (c.want == "") || got != nil && *got != c.want {
			t.Fatalf("after %s: read %v, %v", c.name, got, err)
		}
	}
}

func TestFailedWriteKeepsTheOldNote(t *testing.T) {
	note := NoteOn[string](Host{DataDir: t.TempDir()}, "word")
	if err := note.Write("old"); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(note.path+".new", 0o700); err != nil {
		t.Fatal(err)
	}
	if note.Write("new") == nil {
		t.Error("the write reports no error")
	}
	if got, err := note.Read(); err != nil || got == nil || *got != "old" {
		t.Errorf("read %v, %v", got, err)
	}
}

func TestUnreadableOwnerNoteIsNotOverwritten(t *testing.T) {
	for text, want := range map[string]string{
		``:                          "is damaged",
		`{"format":1,"content":{"c`: "is damaged",
		`{"content":{}}`:            "has format 0",
		`{"format":2,"content":{}}`: "has format 2",
	} {
		host := Host{DataDir: t.TempDir()}
		path := NoteOn[owner](host, "owner").path
		if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := host.claimVolume(false); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%q: got %v, want the path and %q", text, err, want)
		}
		if after, _ := os.ReadFile(path); string(after) != text {
			t.Errorf("%q has become %q", text, after)
		}
	}
}

// Volumes hold such files, so the one in testdata must never be edited.
func TestClaimVolumeOfFormat1(t *testing.T) {
	const elsewhere = "its volume belongs to cache-shard-0-0 of the cluster with ID abc"
	for _, c := range []struct{ clusterID, member, foreign string }{
		{"abc", "cache-shard-0-0", ""},
		{"abc", "cache-shard-0-1", elsewhere},
		{"xyz", "cache-shard-0-0", elsewhere},
	} {
		host := Host{ClusterID: c.clusterID, Name: c.member, DataDir: t.TempDir()}
		if err := os.CopyFS(host.DataDir, os.DirFS("testdata/format-1")); err != nil {
			t.Fatal(err)
		}
		if foreign, err := host.claimVolume(true); err != nil || foreign != c.foreign {
			t.Errorf("%s of %s: got %q, %v", c.member, c.clusterID, foreign, err)
		}
	}
}

func TestOnlyAnEmptyVolumeIsClaimed(t *testing.T) {
	host := Host{ClusterID: "abc", Name: "cache-shard-0-0", DataDir: t.TempDir()}
	for i, c := range []struct{ hasData, foreign bool }{{true, true}, {true, true}, {false, false}, {true, false}} {
		if foreign, err := host.claimVolume(c.hasData); err != nil || (foreign != "") != c.foreign {
			t.Fatalf("start %d: got %q, %v", i, foreign, err)
		}
	}
}

package agent

import (
	"os"
	"strings"
	"testing"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/vfs"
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

func forgetNothing() error { return nil }

func TestANewerOwnerNoteIsNotOverwritten(t *testing.T) {
	const text = `{"format":2,"content":{}}`
	host := Host{DataDir: t.TempDir()}
	path := NoteOn[owner](host, "owner").path
	if err := vfs.EnsureFile(path, []byte(text)); err != nil {
		t.Fatal(err)
	}
	host.mendNotes()
	if _, err := host.claimVolume(false, forgetNothing); err == nil || !strings.Contains(err.Error(), path+" has format 2") {
		t.Errorf("got %v", err)
	}
	if after, _ := os.ReadFile(path); string(after) != text {
		t.Errorf("it has become %q", after)
	}
}

func TestANoteOutlivesDamageToEitherFile(t *testing.T) {
	for _, damaged := range []string{``, `{"format":1,"content":"wo`, `{"format":1,"content":"ward","crc32":1}`, "\x00\x00"} {
		host := Host{DataDir: t.TempDir()}
		note := NoteOn[string](host, "word")
		if err := note.Write("word"); err != nil {
			t.Fatal(err)
		}
		for _, path := range []string{note.path, note.path + twinSuffix, note.path} {
			if err := os.WriteFile(path, []byte(damaged), 0o600); err != nil {
				t.Fatal(err)
			}
			if got, err := note.Read(); err != nil || got == nil || *got != "word" {
				t.Fatalf("with %q in %s, it reads %v, %v", damaged, path, got, err)
			}
			host.mendNotes()
		}
	}
}

func TestACopiedVolumeForgetsTheOriginalOnce(t *testing.T) {
	host, forgotten := Host{ClusterID: "abc", Name: "db-zk-0", Namespace: "shop", Key: channel.NewKey(""), DataDir: t.TempDir()}, 0
	claim := func(wantForeign bool, wantForgotten int) {
		t.Helper()
		foreign, err := host.claimVolume(forgotten > 0, func() error { forgotten++; return nil })
		if err != nil || (foreign != "") != wantForeign || forgotten != wantForgotten {
			t.Fatalf("got %q and %v, and it has forgotten %d times", foreign, err, forgotten)
		}
	}
	claim(false, 0)
	host.Namespace = "staging"
	claim(true, 0) // With the original's key, it could speak to the original.
	host.Key = channel.NewKey("copy")
	claim(false, 1)
	claim(false, 1)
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
		if foreign, err := host.claimVolume(true, forgetNothing); err != nil || foreign != c.foreign {
			t.Errorf("%s of %s: got %q, %v", c.member, c.clusterID, foreign, err)
		}
	}
}

func TestOnlyAnEmptyVolumeIsClaimed(t *testing.T) {
	host := Host{ClusterID: "abc", Name: "cache-shard-0-0", DataDir: t.TempDir()}
	for i, c := range []struct{ hasData, foreign bool }{{true, true}, {true, true}, {false, false}, {true, false}} {
		if foreign, err := host.claimVolume(c.hasData, forgetNothing); err != nil || (foreign != "") != c.foreign {
			t.Fatalf("start %d: got %q, %v", i, foreign, err)
		}
	}
}

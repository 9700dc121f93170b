package member

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/vfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func volumeWith(path string) *brick.Volume {
	return &brick.Volume{Started: true, Bricks: []brick.Brick{{Host: "a", Path: path}, {Host: "b"}, {Host: "c"}}}
}

// servedDisk has a brick that has been part of a started volume.
func servedDisk(t *testing.T) (agent.Host, *disk) {
	t.Helper()
	host := agent.Host{Name: "a", DataDir: t.TempDir()}
	d := newDisk(host)
	must(t, d.open(nil))
	must(t, os.MkdirAll(handleOf(d.path(), rootID), 0o700))
	must(t, d.check(volumeWith(d.path())))
	return host, d
}

func TestABrickKeepsItsPathAcrossRestarts(t *testing.T) {
	host, before := servedDisk(t)
	for _, volume := range []*brick.Volume{volumeWith(before.path()), nil} {
		after := newDisk(host)
		must(t, after.open(volume))
		if after.path() != before.path() || !after.hasFiles(volume) {
			t.Fatalf("with %v the disk offers %s, not %s", volume, after.path(), before.path())
		}
	}
}

func TestABrickThatCannotBeTrustedNeverServesAgain(t *testing.T) {
	// Each returns the path that the volume then lists.
	for name, spoil := range map[string]func(*testing.T, *disk) string{
		"emptied":    func(t *testing.T, d *disk) string { must(t, os.RemoveAll(d.path()+"/.glusterfs")); return d.path() },
		"superseded": func(*testing.T, *disk) string { return "/data/bricks/other" },
		"unnoted":    func(t *testing.T, d *disk) string { must(t, d.note.Remove()); return d.path() },
	} {
		t.Run(name, func(t *testing.T) {
			host, before := servedDisk(t)
			must(t, os.WriteFile(filepath.Join(before.path(), "file"), nil, 0o600))
			volume := volumeWith(spoil(t, before))
			if err := before.check(volume); !errors.Is(err, errBrickGone) {
				t.Fatalf("the running agent says %v", err)
			}
			after := newDisk(host)
			must(t, after.open(volume))
			if after.path() == before.path() || after.hasFiles(volume) || vfs.Exists(before.path()) || !vfs.Exists(before.path()+".old/file") {
				t.Fatalf("%s was not set aside whole for %s", before.path(), after.path())
			}
		})
	}
}

func TestABrickOfAFailedGrowthCanBeAddedAgain(t *testing.T) {
	d := newDisk(agent.Host{Name: "joiner", DataDir: t.TempDir()})
	must(t, d.open(nil))
	must(t, os.MkdirAll(handleOf(d.path(), rootID), 0o700))
	if d.hasFiles(volumeWith("/data/bricks/other")) || !d.hasFiles(nil) {
		t.Fatal("it must count as empty while the volume is known, and only then")
	}
}

func TestPeerIDsNeverChange(t *testing.T) {
	if id := peerID("cluster", "files-gluster-0"); id != "e9dadb1f-93f7-416c-e766-67adfcff8a11" {
		t.Fatalf("the ID is %s, which the stores of existing pools do not know", id)
	}
}

func TestEnrolKeepsTheOperatingVersionAndDropsOldPeers(t *testing.T) {
	s := store{root: t.TempDir()}
	must(t, s.enrol("id", "a", []string{"b", "c", "d"}, 100000))
	must(t, s.enrol("id", "a", []string{"b", "c"}, 110000))
	peers, err := os.ReadDir(filepath.Join(s.root, "peers"))
	must(t, err)
	if s.opVersion() != 100000 || len(peers) != 2 {
		t.Fatalf("the store has version %d and the peers %v", s.opVersion(), peers)
	}
}

func TestReadVolume(t *testing.T) {
	s := store{root: t.TempDir(), volume: "pool"}
	const info = "status=1\nreplica_count=3\nversion=5\nvolume-id=v\npassword=secret\nfeatures.quota=on\n" +
		"brick-0=p-gluster-0:-data-bricks-x\nbrick-1=p-gluster-1:-data-bricks-y\nbrick-2=p-gluster-2:-data-bricks-z\n"
	write := func(text string) { must(t, vfs.EnsureFile(filepath.Join(s.volumeDir(), "info"), []byte(text))) }
	write(info)
	volume, err := s.readVolume()
	must(t, err)
	if !volume.Serves(brick.Brick{Host: "p-gluster-1", Path: "/data/bricks/y"}) || volume.Version != 5 || len(volume.Options) != 1 {
		t.Fatalf("read %+v", volume)
	}
	write(strings.Replace(info, "replica_count=3", "replica_count=1", 1))
	if volume, err := s.readVolume(); err == nil {
		t.Fatalf("a volume without copies passes as %+v", volume)
	}
}

func TestNotingAPortChangesNothingElse(t *testing.T) {
	const text = "path=/data/bricks/y\nlisten-port=0\nrdma.listen-port=0\n"
	s := store{root: t.TempDir(), volume: "v"}
	path := filepath.Join(s.volumeDir(), "bricks", "p-gluster-1:-data-bricks-y")
	must(t, vfs.EnsureFile(path, []byte(text)))
	must(t, s.notePort(brick.Brick{Host: "p-gluster-1", Path: "/data/bricks/y"}, 49213))
	if got, _ := os.ReadFile(path); string(got) != strings.Replace(text, "=0", "=49213", 1) {
		t.Fatalf("the file holds %q", got)
	}
}

func TestOnlyAReturnOfZeroIsSuccess(t *testing.T) {
	for output, want := range map[string]string{
		"<?xml?>\n<cliOutput><opRet>0</opRet></cliOutput>":                       "",
		"<cliOutput><opRet>-1</opRet><opErrstr>no\n good</opErrstr></cliOutput>": "no good",
		"<cliOutput></cliOutput>":                                                "<cliOutput></cliOutput>",
		"Connection failed. Please check\n":                                      "Connection failed. Please check",
	} {
		var got string
		if _, err := parseAnswer([]byte(output), nil); err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q gives the error %q, not %q", output, got, want)
		}
	}
}

func TestConnectedToListsEachClientOfThePortOnce(t *testing.T) {
	const table = "  sl  local_address rem_address   st\n" +
		"0: 00000000:C000 00000000:0000 0A\n1: 0501F40A:C000 0A02020A:BFFF 01\n2: 0501F40A:C000 0A02020A:BFFE 01\n" +
		"3: 0501F40A:C000 0A03030A:BFFF 06\n4: 0501F40A:5DC7 0A04040A:C000 01\n"
	if got := connectedTo(table, 49152); !slices.Equal(got, []string{"10.2.2.10"}) {
		t.Fatalf("got %v", got)
	}
}

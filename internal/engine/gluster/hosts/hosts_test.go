package hosts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/vfs"
)

func TestTheFileKeepsItsLengthAndOthersLines(t *testing.T) {
	const kubelets = "127.0.0.1 localhost\n"
	root := t.TempDir()
	path := filepath.Join(root, "etc", "hosts")
	if err := vfs.WriteFile(path, []byte(kubelets)); err != nil {
		t.Fatal(err)
	}
	length := 0
	for _, ip := range []string{"10.100.200.250", "", "10.0.0.2"} {
		file, err := Open("p-", agent.Host{Root: root, Name: "p-0", IP: "10.0.0.1", Key: []byte(strings.Repeat("k", 52))})
		if err != nil {
			t.Fatal(err)
		}
		file.note("p-1", brick.Location{IP: ip})
		text, _ := os.ReadFile(path)
		if ip == "" {
			ip = nowhere
		}
		want := "127.0.0.1 localhost # Members of the pool 10.0.0.1 p-0 " + ip + " p-1 " + nowhere + " p-2 "
		if !strings.HasPrefix(strings.Join(strings.Fields(string(text)), " "), want) || length > 0 && len(text) != length {
			t.Fatalf("after %d bytes, and with %s:\n%s", length, ip, text)
		}
		length = len(text)
	}
}

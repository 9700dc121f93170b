package hosts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/gluster/brick"
)

func TestTheFileKeepsItsLengthAndOthersLines(t *testing.T) {
	const kubelets = "127.0.0.1 localhost\n"
	path := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(path, []byte(kubelets), 0o600); err != nil {
		t.Fatal(err)
	}
	length := 0
	for _, ip := range []string{"10.100.200.250", "", "10.0.0.2"} {
		file, err := Open(path, "p-", agent.Host{Name: "p-0", IP: "10.0.0.1", Key: []byte(strings.Repeat("k", 52))})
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

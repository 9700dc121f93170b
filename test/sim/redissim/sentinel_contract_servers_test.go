//go:build contracts

package redissim

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/test/sim/loopback"
)

// Each process has a loopback address of its own, since the model knows only the usual ports.
func TestSentinelContractOfServers(t *testing.T) {
	binaries := filepath.SplitList(os.Getenv("DROVER_TEST_SERVERS"))
	if len(binaries) == 0 {
		t.Fatal("DROVER_TEST_SERVERS names no server; set it to the output of hack/servers")
	}
	loopback.UseRealFiles()
	for i, binary := range binaries {
		t.Run(filepath.Base(filepath.Dir(filepath.Dir(binary))), func(t *testing.T) {
			t.Parallel()
			hosts := make([]agent.Host, 5)
			for n := range hosts {
				dir, err := os.MkdirTemp("", "sentinel") // The test's own folder is too long a path for a socket.
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { _ = os.RemoveAll(dir) })
				hosts[n] = agent.Host{Machine: tidyMachine{t: t}, IP: fmt.Sprintf("127.0.%d.%d", 40+i, n+1), DataDir: dir, RunDir: dir}
			}
			(&sentinelContract{T: t, binary: binary, pass: time.Sleep}).check(hosts[:2], hosts[2:])
		})
	}
}

// tidyMachine ends what it has started with the test.
type tidyMachine struct {
	agent.Container
	t *testing.T
}

func (m tidyMachine) Start(command agent.Command, _ io.Writer) (agent.Child, error) {
	child, err := m.Container.Start(command, m.t.Output())
	if err == nil {
		m.t.Cleanup(func() {
			child.Kill()
			child.Wait()
		})
	}
	return child, err
}

//go:build servers

package access

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/tlsstage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freePort(t *testing.T) int {
	t.Helper()
	listener, err := net.Listen("tcp", agent.Loopback+":0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func newIdentity(t *testing.T) *pki.Identity {
	t.Helper()
	own, err := pki.Succession{}.Renew("test", time.Hour, time.Now())
	must(t, err)
	source := own.Source(time.Hour, time.Now())
	identity, err := source.Issue("member", "redis", source.Wanted([]string{agent.Loopback}, time.Now()))
	must(t, err)
	return &identity
}

// startPlain starts a server in the stage Off.
func startPlain(t *testing.T, binary string, listener Listener) *Switch {
	t.Helper()
	lines, err := listener.Lines(tlsstage.Off)
	must(t, err)
	socket := filepath.Join(listener.Dir, "sock")
	process := exec.CommandContext(t.Context(), binary, "-")
	process.Stdin = strings.NewReader(Spell(append(lines, []string{"bind", agent.Loopback}, []string{"unixsocket", socket}, []string{"dir", listener.Dir})))
	must(t, process.Start())
	server := dial.Socket(agent.Container{}, socket, "", "")
	splitter := &Splitter{Machine: agent.Container{}, Port: listener.Port, InnerPort: listener.InnerPort, Socket: socket}
	must(t, splitter.Bind(agent.Loopback))
	t.Cleanup(func() { splitter.Stop(); _ = server.Close(); _ = process.Wait() })
	for deadline := time.Now().Add(time.Minute); server.Ping(t.Context()).Err() != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server does not start")
		}
	}
	return NewSwitch(server, splitter, tlsstage.Off)
}

// caller keeps one connection, and never makes another.
type caller struct {
	conn   *redis.Conn
	secure bool
	since  tlsstage.Stage
}

func (c caller) served(t *testing.T) bool {
	// A plain port may wait for the end of a line in a TLS greeting.
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	return c.conn.Ping(ctx).Err() == nil
}

// Clients that came in any stage keep their connections for just as long as their kind is taken.
func TestServersPassThroughAllStages(t *testing.T) {
	binaries := filepath.SplitList(os.Getenv("DROVER_TEST_SERVERS"))
	if len(binaries) == 0 {
		t.Fatal("DROVER_TEST_SERVERS names no server; set it to the output of hack/servers")
	}
	for i, binary := range binaries {
		for _, busSecret := range []string{"", strings.Repeat("1", 64)} {
			t.Run(fmt.Sprint(i, "-", busSecret != ""), func(t *testing.T) {
				t.Log(binary)
				passThroughAllStages(t, binary, Listener{Port: freePort(t), InnerPort: freePort(t), Identity: newIdentity(t), BusSecret: busSecret, Dir: t.TempDir()})
			})
		}
	}
}

func passThroughAllStages(t *testing.T, binary string, listener Listener) {
	server := startPlain(t, binary, listener)
	var callers []caller
	for _, stage := range []tlsstage.Stage{tlsstage.Off, tlsstage.Offered, tlsstage.Preferred, tlsstage.Required, tlsstage.Preferred, tlsstage.Off, tlsstage.Required} {
		must(t, server.Reach(t.Context(), stage, listener))
		for _, trust := range []string{"", listener.Identity.Trust} {
			client := dial.Address(agent.Container{}, agent.Loopback, listener.Port, "", "", trust)
			t.Cleanup(func() { _ = client.Close() })
			callers = append(callers, caller{client.Conn(), trust != "", stage})
		}
		var staying []caller
		for _, c := range callers {
			taken := c.secure && stage.TakesTLS() || !c.secure && stage.TakesPlaintext()
			if served := c.served(t); served != taken {
				t.Errorf("in the stage %s, a caller from the stage %s with TLS=%t is served: %t", stage, c.since, c.secure, served)
			} else if served {
				staying = append(staying, c)
			}
		}
		callers = staying
	}
}

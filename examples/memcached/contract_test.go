//go:build servers

package memcached_test

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/examples/memcached/member"
	"drover.dev/drover/test/sim"
)

// patience only ends a test that would hang.
const patience = 2 * time.Minute

// starter returns a connection to a new server, or else the words with which that gave up.
type starter func(t *testing.T, args []string) (conn io.ReadWriter, complaint string)

func TestContract(t *testing.T) {
	path := os.Getenv("DROVER_TEST_MEMCACHED")
	if path == "" {
		t.Fatal("set DROVER_TEST_MEMCACHED to the path that 'hack/tool memcached' prints")
	}
	banner, err := exec.Command(path, "--version").CombinedOutput()
	if err != nil {
		t.Fatalf("%s does not run: %v: %s", path, err, banner)
	}
	version := strings.TrimSpace(strings.TrimPrefix(string(banner), "memcached"))
	t.Run("model", func(t *testing.T) { contract(t, modelled(version), version) })
	t.Run("real", func(t *testing.T) { contract(t, installed(path), version) })
}

func contract(t *testing.T, start starter, version string) {
	for _, c := range []struct {
		name      string
		limit     int64
		options   map[string]string
		complaint string
	}{
		{name: "no memory limit"},
		{name: "the least memory limit", limit: 64 << 20},
		{name: "every option", limit: 256 << 20, options: map[string]string{
			"conn-limit": "512", "max-item-size": "2m", "max-reqs-per-event": "10", "slab-growth-factor": "1.5", "threads": "8"}},
		{name: "no threads", options: map[string]string{"threads": "0"}, complaint: "Number of threads must be greater than 0"},
		{name: "a word for a number", options: map[string]string{"conn-limit": "many"}, complaint: "Maximum connections must be greater than 0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			conn, complaint := start(t, member.Arguments(c.limit, c.options))
			if complaint != c.complaint {
				t.Fatalf("the complaint is %q, want %q", complaint, c.complaint)
			}
			if complaint != "" {
				return
			}
			if _, err := io.WriteString(conn, "nonsense\r\n"); err != nil {
				t.Fatal(err)
			}
			if got, err := bufio.NewReader(conn).ReadString('\n'); got != "ERROR\r\n" {
				t.Errorf("an unknown command gets %q, %v", got, err)
			}
			if got, err := member.Version(conn); got != version {
				t.Errorf("the version is %q, %v; want %q", got, err, version)
			}
		})
	}
}

func modelled(version string) starter {
	return func(_ *testing.T, args []string) (io.ReadWriter, string) {
		_, complaint := parse(args)
		return &modelConn{session: session(version)}, complaint
	}
}

// modelConn takes one whole command in each write.
type modelConn struct {
	session sim.Session
	replies bytes.Buffer
}

func (c *modelConn) Read(into []byte) (int, error) { return c.replies.Read(into) }

func (c *modelConn) Write(command []byte) (int, error) {
	used, reply, _ := c.session(command)
	c.replies.Write(reply)
	return used, nil
}

func installed(path string) starter {
	return func(t *testing.T, args []string) (io.ReadWriter, string) {
		// With port -1 the server takes a free one, and names it in this file once it listens. Only root heeds --user, and needs it.
		portFile := filepath.Join(t.TempDir(), "port")
		command := exec.CommandContext(t.Context(), path, append(args, "--listen=127.0.0.1", "--port=-1", "--user=root")...)
		command.Env = append(os.Environ(), "MEMCACHED_PORT_FILENAME="+portFile)
		var output strings.Builder
		command.Stderr = &output
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		ended := make(chan struct{})
		go func() { _ = command.Wait(); close(ended) }()
		t.Cleanup(func() { <-ended })

		for timeout := time.After(patience); ; {
			select {
			case <-ended:
				if command.ProcessState.ExitCode() != 1 || output.Len() == 0 {
					t.Fatalf("the server ended with %v: %s", command.ProcessState, &output)
				}
				return nil, strings.TrimSpace(output.String())
			case <-timeout:
				t.Fatal("the server neither listens nor exits")
			case <-time.After(10 * time.Millisecond):
			}
			if text, err := os.ReadFile(portFile); err == nil {
				return dial(t, strings.TrimSpace(strings.TrimPrefix(string(text), "TCP INET:"))), ""
			}
		}
	}
}

func dial(t *testing.T, port string) net.Conn {
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		t.Fatal(err)
	}
	return conn
}

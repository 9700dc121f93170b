//go:build linux

package s3test

import (
	"fmt"
	"io"
	"net"
	"sync"
	"testing"

	"drover.dev/drover/test/harness"
)

// Gate passes connections on to the server. It can hold them, so that a fault strikes in mid-transfer and not by luck.
type Gate struct {
	URL string

	mutex sync.Mutex
	// allowance is how many more bytes pass while release is set.
	allowance int
	release   chan struct{}
}

func openGate(t *testing.T, server string) *Gate {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(harness.LabHost, "0"))
	harness.Must(t, err)
	g := &Gate{URL: "http://" + listener.Addr().String()}
	t.Cleanup(func() { _ = listener.Close(); g.Release() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go g.relay(client, server)
		}
	}()
	return g
}

func (g *Gate) relay(client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	go func() {
		g.pump(server, client)
		_ = server.Close()
	}()
	g.pump(client, server)
}

func (g *Gate) pump(to io.Writer, from io.Reader) {
	for buffer := make([]byte, 256<<10); ; {
		count, err := from.Read(buffer)
		g.mutex.Lock()
		g.allowance -= count
		release, spent := g.release, g.allowance < 0
		g.mutex.Unlock()
		if release != nil && spent {
			<-release
		}
		if _, writeErr := to.Write(buffer[:count]); err != nil || writeErr != nil {
			return
		}
	}
}

// Interrupt calls begin, lets so many bytes pass, and runs the fault while the rest is held.
func (g *Gate) Interrupt(t *testing.T, bytes int, begin, fault func()) {
	t.Helper()
	g.mutex.Lock()
	g.allowance, g.release = bytes, make(chan struct{})
	g.mutex.Unlock()
	defer g.Release()
	begin()
	harness.Await(t, "a transfer to be under way", func() error {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		if g.allowance >= 0 {
			return fmt.Errorf("%d of %d bytes have passed", bytes-g.allowance, bytes)
		}
		return nil
	})
	fault()
}

// Release lets all pass again.
func (g *Gate) Release() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.release != nil {
		close(g.release)
		g.release = nil
	}
}

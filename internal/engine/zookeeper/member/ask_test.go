package member

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"drover.dev/drover/internal/agent"
)

func TestASlowMonitorIsHeardOutAndNotRepeated(t *testing.T) {
	m := &Member{host: agent.Host{Machine: agent.Container{}}, monitoring: agent.NewTurn()}
	const moment = 100 * time.Millisecond
	server, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	usual := clientAddress
	clientAddress = server.Addr().String()
	t.Cleanup(func() { clientAddress, _ = usual, server.Close() })

	takeQuestion := func() net.Conn {
		must(t, server.SetDeadline(time.Now().Add(time.Minute)))
		conn, err := server.Accept()
		must(t, err)
		_, err = io.ReadFull(conn, make([]byte, len("mntr")))
		must(t, err)
		return conn
	}
	answer := func(conn net.Conn, state string) {
		_, err := io.WriteString(conn, "zk_server_state\t"+state+"\n")
		must(t, err)
		must(t, conn.Close())
	}

	for range 2 {
		hasty, cancel := context.WithTimeout(t.Context(), moment)
		_, err := m.monitor(hasty)
		cancel()
		if err == nil {
			t.Fatal("got an answer before the server gave one")
		}
	}
	slow := takeQuestion()
	must(t, slow.SetReadDeadline(time.Now().Add(moment)))
	if _, err := slow.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the agent hung up: %v", err)
	}
	must(t, server.SetDeadline(time.Now().Add(moment)))
	if _, err := server.Accept(); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the agent asked again: %v", err)
	}

	heard := make(chan map[string]string)
	go func() {
		fields, _ := m.monitor(t.Context())
		heard <- fields
	}()
	answer(slow, "leader")
	answer(takeQuestion(), "follower")
	if state := (<-heard)["zk_server_state"]; state != "follower" {
		t.Errorf("the caller heard %q, and not the answer to its own question", state)
	}
}

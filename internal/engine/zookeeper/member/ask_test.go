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
	"drover.dev/drover/internal/engine/zookeeper/peer"
)

const moment = 100 * time.Millisecond

// slowServer takes the server's place, and answers only when a test does.
type slowServer struct{ *net.TCPListener }

func withSlowServer(t *testing.T) (*Member, slowServer) {
	server, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	usual := clientAddress
	clientAddress = server.Addr().String()
	t.Cleanup(func() { clientAddress, _ = usual, server.Close() })
	return &Member{host: agent.Host{Machine: agent.Container{}}, monitoring: agent.NewTurn()}, slowServer{server}
}

func (s slowServer) takeQuestion(t *testing.T) net.Conn {
	must(t, s.SetDeadline(time.Now().Add(time.Minute)))
	conn, err := s.Accept()
	must(t, err)
	_, err = io.ReadFull(conn, make([]byte, len("mntr")))
	must(t, err)
	return conn
}

func (s slowServer) expectNoQuestion(t *testing.T) {
	must(t, s.SetDeadline(time.Now().Add(moment)))
	if _, err := s.Accept(); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the agent asked again: %v", err)
	}
}

func answer(t *testing.T, conn net.Conn, state string) {
	_, err := io.WriteString(conn, "zk_server_state\t"+state+"\n")
	must(t, err)
	must(t, conn.Close())
}

func TestALeaderThatIsSlowToCountStillLeadsAndIsSpared(t *testing.T) {
	m, server := withSlowServer(t)
	expectUncounted := func() {
		if seen, err := m.countVoters(t.Context(), report{mode: peer.Leading}); err != nil || seen.mode != peer.Leading || !seen.uncounted {
			t.Fatalf("the report is %+v, with the error %v", seen, err)
		}
	}
	expectUncounted()
	answer(t, server.takeQuestion(t), "leader")
	expectUncounted()
	server.expectNoQuestion(t)
}

func TestASlowMonitorIsHeardOutAndNotRepeated(t *testing.T) {
	m, server := withSlowServer(t)
	for range 2 {
		hasty, cancel := context.WithTimeout(t.Context(), moment)
		_, err := m.monitor(hasty)
		cancel()
		if err == nil {
			t.Fatal("got an answer before the server gave one")
		}
	}
	slow := server.takeQuestion(t)
	must(t, slow.SetReadDeadline(time.Now().Add(moment)))
	if _, err := slow.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the agent hung up: %v", err)
	}
	server.expectNoQuestion(t)

	heard := make(chan map[string]string)
	go func() {
		fields, _ := m.monitor(t.Context())
		heard <- fields
	}()
	answer(t, slow, "leader")
	answer(t, server.takeQuestion(t), "follower")
	if state := (<-heard)["zk_server_state"]; state != "follower" {
		t.Errorf("the caller heard %q, and not the answer to its own question", state)
	}
}

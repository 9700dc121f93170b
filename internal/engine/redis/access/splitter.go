package access

import (
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/tlsstage"
)

const (
	// tlsHandshake is the first byte of every TLS connection, and of no command.
	tlsHandshake = 0x16
	// acceptPause follows a failure such as a lack of file descriptors.
	acceptPause = 100 * time.Millisecond
)

// Splitter holds the port for clients while they may come with or without TLS, since a server takes only one kind on a port.
// So no address changes. It passes TLS on to the server's inner port, unopened, and the rest to its Unix socket.
type Splitter struct {
	Machine         agent.Machine
	Port, InnerPort int
	Socket          string

	mu sync.Mutex
	// ip is where it listens, or "" for all of the pod's.
	ip       string
	listener net.Listener
	stage    tlsstage.Stage
	// callers tells for each connection whether it has TLS.
	callers map[net.Conn]bool
}

// Enter holds the port if the stage takes both kinds of client, and else frees it. Only callers that the stage still takes stay connected.
func (s *Splitter) Enter(stage tlsstage.Stage) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stage = stage
	for caller, secure := range s.callers {
		if !s.takes(secure) {
			_ = caller.Close()
		}
	}
	if !stage.TakesBoth() {
		s.free()
	}
	return s.hold()
}

// Bind follows the server's setting of that name.
func (s *Splitter) Bind(ip string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ip != s.ip {
		s.ip = ip
		s.free()
	}
	return s.hold()
}

// Stop frees the port until the next Enter, so that clients of a server that has ended are refused as usual.
func (s *Splitter) Stop() { _ = s.Enter(tlsstage.Off) } // Only holding the port can fail.

func (s *Splitter) takes(secure bool) bool {
	if secure {
		return s.stage.TakesTLS()
	}
	return s.stage.TakesPlaintext()
}

func (s *Splitter) free() {
	if s.listener != nil {
		_ = s.listener.Close()
		s.listener = nil
	}
}

func (s *Splitter) hold() error {
	if s.listener != nil || !s.stage.TakesBoth() {
		return nil
	}
	listener, err := s.Machine.Listen(s.ip, s.Port)
	if err == nil {
		s.listener = listener
		go s.accept(listener)
	}
	return err
}

func (s *Splitter) accept(listener net.Listener) {
	for {
		switch caller, err := listener.Accept(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptPause)
		default:
			go s.pass(caller)
		}
	}
}

// pass can wait for the first byte, since the server never speaks first.
func (s *Splitter) pass(caller net.Conn) {
	defer s.dismiss(caller)
	first := make([]byte, 1)
	if _, err := io.ReadFull(caller, first); err != nil {
		return
	}
	secure, network, address := first[0] == tlsHandshake, "unix", s.Socket
	if secure {
		network, address = "tcp", net.JoinHostPort(agent.Loopback, strconv.Itoa(s.InnerPort))
	}
	if !s.admit(caller, secure) {
		return
	}
	server, err := s.Machine.Dial(context.Background(), network, address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	if _, err := server.Write(first); err != nil {
		return
	}
	go func() {
		_, err := io.Copy(server, caller)
		// A caller that has only finished sending still gets its answers.
		if half, can := server.(interface{ CloseWrite() error }); err != nil || !can || half.CloseWrite() != nil {
			_ = server.Close()
		}
	}()
	_, _ = io.Copy(caller, server)
}

func (s *Splitter) admit(caller net.Conn, secure bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.callers == nil {
		s.callers = map[net.Conn]bool{}
	}
	s.callers[caller] = secure
	return s.takes(secure)
}

func (s *Splitter) dismiss(caller net.Conn) {
	_ = caller.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.callers, caller)
}

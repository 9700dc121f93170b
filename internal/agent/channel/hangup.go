package channel

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"
)

// An agent gets the operator's attention by hanging up on it, as the kernel does for one that has died. That takes no port, and no connection of its own.

// settledAge keeps a stranger that hangs up on every call from being called again at once.
const settledAge = 500 * time.Millisecond

// watchers are the connections to hang up on, and whether each is idle.
type watchers struct {
	mu   sync.Mutex
	idle map[net.Conn]bool
}

type connKey struct{}

// Watch marks the caller of a verb as one that HangUp is for.
func (s *Server) Watch(ctx context.Context) {
	s.watchers.mu.Lock()
	defer s.watchers.mu.Unlock()
	if s.watchers.idle == nil {
		s.watchers.idle = map[net.Conn]bool{}
	}
	if conn, known := ctx.Value(connKey{}).(net.Conn); known {
		s.watchers.idle[conn] = false
	}
}

func (w *watchers) note(conn net.Conn, state http.ConnState) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, watches := w.idle[conn]; state == http.StateClosed {
		delete(w.idle, conn)
	} else if watches {
		w.idle[conn] = state == http.StateIdle
	}
}

// HangUp tells the watchers that there is news. It breaks no call that is under way.
func (s *Server) HangUp() {
	s.watchers.mu.Lock()
	defer s.watchers.mu.Unlock()
	for conn, idle := range s.watchers.idle {
		if idle {
			_ = conn.(*tls.Conn).NetConn().Close()
		}
	}
}

// heardConn calls news when an agent ends it.
type heardConn struct {
	net.Conn
	opened time.Time
	news   func()
}

func (c *heardConn) Read(into []byte) (int, error) {
	count, err := c.Conn.Read(into)
	if (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)) && time.Since(c.opened) > settledAge {
		c.news()
	}
	return count, err
}

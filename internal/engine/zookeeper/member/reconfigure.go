package member

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"time"

	"github.com/go-zookeeper/zk"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/zookeeper/peer"
)

const (
	sessionTimeout = 10 * time.Second
	// commitWait is for a leader that removes itself, and so drops the connection before it can answer.
	commitWait = time.Second
	// newConfigNoQuorum is all that the client library makes of that code of the server's.
	newConfigNoQuorum = "unknown error: -13"
)

// withSession does work as the super-user. The session ends with ctx, which also ends a call that waits.
func (m *Member) withSession(ctx context.Context, work func(*zk.Conn) error) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	dial := func(network, address string, _ time.Duration) (net.Conn, error) {
		return m.host.Dial(ctx, network, address)
	}
	session, _, err := zk.Connect([]string{clientAddress}, sessionTimeout, zk.WithDialer(dial), zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, session.Close) // It waits for a server that may be in an election by then.
	if err := session.AddAuth("digest", []byte(superUser+":"+m.host.Key.Password(superUser))); err != nil {
		return err
	}
	return work(session)
}

// reconfigure has the server commit one change. Closing the session is the one further write
// after which a removed server is not needed any more.
func (m *Member) reconfigure(ctx context.Context, change peer.Change) error {
	if err := m.Ready(); err != nil {
		return channel.NotDone("%w", err)
	}
	joining, leaving := []string(nil), []string{change.Server.String()}
	if change.Seat != peer.NoSeat {
		m.mu.Lock()
		joining, leaving = []string{m.serverLine(change.Server, change.Seat)}, nil
		m.mu.Unlock()
	}
	err := m.withSession(ctx, func(session *zk.Conn) error {
		_, err := session.IncrementalReconfig(joining, leaving, change.Version)
		return err
	})
	for waiting := time.Now(); ctx.Err() == nil && time.Since(waiting) < commitWait; time.Sleep(10 * time.Millisecond) {
		if now, _ := m.disk.committed(); now.Version > change.Version && now.SeatOf(change.Server) == change.Seat {
			return nil
		}
	}
	if err != nil && err.Error() == newConfigNoQuorum {
		err = errors.New("too few of the new voters are connected to the leader")
	}
	if err != nil {
		return fmt.Errorf("the server refuses the change: %w", err)
	}
	return ctx.Err()
}

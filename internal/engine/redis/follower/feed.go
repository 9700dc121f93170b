package follower

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/source"
)

// feed is the stand-ins' ports, and the one stream that runs through them.
type feed struct {
	// shut is nil while the ports are closed. Only the loop uses it.
	shut context.CancelFunc

	mu sync.Mutex
	// run is that of the primary whose stream it is, and end ends that. Fault is why the last request got none.
	run   string
	end   context.CancelFunc
	fault error
}

func (f *Follower) openFeed(ctx context.Context, state State) error {
	if f.feed.shut != nil {
		return nil
	}
	ctx, f.feed.shut = context.WithCancel(ctx)
	err := f.host.ServeLoopback(ctx, node.FeedPort, f.secured(f.serve))
	for shard := 0; err == nil && state.Sharded && shard < len(state.Order.Shards); shard++ {
		answer := pongOf(shard, state.Order.Shards[shard])
		err = f.host.ServeLoopback(ctx, node.StandInBusPort(shard), f.secured(func(_ context.Context, conn net.Conn) { answerPings(conn, answer) }))
	}
	if err != nil {
		f.feed.close()
	}
	return err
}

// secured shows the server its own certificate, if it expects one of its peers.
func (f *Follower) secured(serve func(context.Context, net.Conn)) func(context.Context, net.Conn) {
	return func(ctx context.Context, conn net.Conn) {
		if pair := f.state().Certificate; pair != nil {
			certificate, _ := pair.TLS() // The server has loaded it.
			conn = tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12})
		}
		serve(ctx, conn)
	}
}

func (d *feed) close() {
	if d.shut != nil {
		d.shut()
	}
	d.shut = nil
}

// cut ends the stream. The server asks again within a second.
func (d *feed) cut() { d.cutUnlessFrom("") }

// cutUnlessFrom spares the server the minute that it would wait for a primary that has been replaced.
func (d *feed) cutUnlessFrom(run string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.end != nil && d.run != run {
		d.end()
	}
}

func (d *feed) begin(run string, end context.CancelFunc) {
	d.cut()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.run, d.end = run, end
}

func (d *feed) noteFault(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = err
}

func (d *feed) lastFault() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.fault
}

// serve answers one connection of the server's.
func (f *Follower) serve(ctx context.Context, conn net.Conn) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	server, request, err := f.greet(conn)
	if err != nil {
		slog.Warn("cannot take the server's request for the source's stream", "error", err)
		return
	}
	upstream, err := f.request(ctx, end, server, request)
	if f.feed.noteFault(err); err != nil {
		// After any other error the server would forget how far it has got.
		_, _ = io.WriteString(server.Conn, "-NOMASTERLINK the source cannot be followed now\r\n")
		return
	}
	go func() {
		defer end()
		_, _ = io.Copy(upstream.Conn, server.Reader)
	}()
	_, _ = io.Copy(server.Conn, upstream.Reader)
}

// greet plays a primary's part of the handshake.
func (f *Follower) greet(conn net.Conn) (server dial.Wire, request source.Request, err error) {
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	server, password := dial.NewWire(conn), f.host.Key.Password(node.ReplicationUser(f.host.Group))
	for known := false; ; {
		words, err := server.Command()
		if err != nil {
			return server, request, err
		}
		switch strings.ToUpper(words[0]) {
		case "AUTH":
			known = subtle.ConstantTimeCompare([]byte(words[len(words)-1]), []byte(password)) == 1
		case "REPLCONF":
			request.Options = append(request.Options, passedOn(words)...)
		case "PSYNC":
			if request.Sync = words; !known {
				return server, request, errors.New("the caller is not this member's server")
			}
			return server, request, conn.SetDeadline(time.Time{})
		}
		if _, err := io.WriteString(conn, "+OK\r\n"); err != nil {
			return server, request, err
		}
	}
}

// passedOn leaves out the server's address, and the ways of syncing that take a second connection or skip the checksum.
func passedOn(replconf []string) (options [][]string) {
	for option := range slices.Chunk(replconf[1:], 2) {
		if text := strings.Join(option, " "); text == "capa eof" || text == "capa psync2" || option[0] == "version" {
			options = append(options, append([]string{"REPLCONF"}, option...))
		}
	}
	return options
}

// request returns the source's stream, once the server has the line that begins it.
func (f *Follower) request(running context.Context, end context.CancelFunc, server dial.Wire, request source.Request) (upstream dial.Wire, err error) {
	ctx, cancel := context.WithTimeout(running, lookTimeout)
	defer cancel()
	from, _ := f.current()
	state := f.state()
	if from == nil || !state.Order.Copies() {
		return upstream, agent.ErrStopped
	}
	primary, err := locate(ctx, from, state)
	if err != nil {
		return upstream, err
	}
	own, err := f.ownInfo(ctx)
	if err == nil {
		err = f.judge(ctx, primary, &own, state)
	}
	if err == nil {
		err = f.judgeHistory(ctx, from, primary, &own, state)
	}
	if err == nil {
		upstream, err = from.Stream(ctx, running, primary, request)
	}
	if err != nil {
		return upstream, err
	}
	f.feed.begin(primary.Run, end)
	for line := ""; line == ""; { // Empty lines come until the source has time for a snapshot.
		if line, err = upstream.Line(); err != nil {
			return upstream, primary.Explain(err)
		}
		f.feed.noteFault(nil)
		if _, err := io.WriteString(server.Conn, line+"\r\n"); err != nil {
			return upstream, err
		}
	}
	return upstream, nil
}

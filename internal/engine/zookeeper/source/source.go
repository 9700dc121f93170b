// Package source asks a ZooKeeper ensemble that Drover does not run how it is, and finds its leader.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/follow"
	"drover.dev/drover/internal/logins"
)

// Source is an ensemble's client port.
type Source struct {
	follow.Source
	Dial channel.Dialer
}

// State is one server's answer to srvr, the one command that every server allows by default.
type State struct {
	Version      string
	Zxid, Znodes int64
}

var answer = regexp.MustCompile(`(?s)version: (\d+\.\d+\.\d+).*\nZxid: (\w+)\nMode: (\S+)\nNode count: (\d+)`)

// State fails unless the server is part of a quorum.
func (s Source) State(ctx context.Context) (state State, err error) {
	text, err := s.ask(ctx, "srvr")
	parts := answer.FindStringSubmatch(text)
	switch {
	case errors.Is(err, protocol.ErrLasting):
		return state, protocol.Lasting("%s: %w", s.Address, err)
	case err != nil:
		return state, fmt.Errorf("%s does not answer: %w", s.Address, channel.RootCause(err))
	case strings.Contains(text, "whitelist"):
		return state, protocol.Lasting("%s does not allow the command srvr; add it to 4lw.commands.whitelist", s.Address)
	case parts == nil || parts[3] == "read-only":
		return state, fmt.Errorf("%s has no quorum, or is no ZooKeeper", s.Address)
	case parts[3] == "standalone":
		return state, protocol.Lasting("%s is a standalone server, which takes no observers; stop it, and restore its data folder with restore.paths", s.Address)
	}
	state.Version = parts[1]
	state.Zxid, _ = strconv.ParseInt(parts[2], 0, 64)
	state.Znodes, _ = strconv.ParseInt(parts[4], 10, 64)
	return state, nil
}

func (s Source) ask(ctx context.Context, word string) (string, error) {
	conn, err := s.Connect(ctx, s.Dial, s.Address)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := io.WriteString(conn, word); err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(conn, 64<<10))
	return string(text), err
}

// Server is one entry of the source's membership.
type Server struct {
	ID int
	// Quorum is the address at which it takes followers and observers while it leads.
	Quorum string
	Votes  bool
}

var entry = regexp.MustCompile(`(?m)^server\.(\d+)=(\[[^]]+\]|[^:]+):(\d+):[^;\n]*:(participant|observer)`)

// Servers reads the membership, which takes a session.
func (s Source) Servers(ctx context.Context) (servers []Server, err error) {
	text, err := s.read(ctx, "/zookeeper/config")
	switch {
	case errors.Is(err, zk.ErrNoAuth) || errors.Is(err, zk.ErrAuthFailed):
		return nil, protocol.Lasting("%s refuses the login (%w); check follow.user, follow.secretName and follow.key", s.Address, err)
	case err != nil:
		return nil, fmt.Errorf("%s does not tell its servers: %w", s.Address, err)
	}
	for _, parts := range entry.FindAllStringSubmatch(string(text), -1) {
		id, _ := strconv.Atoi(parts[1])
		host := strings.Trim(parts[2], "[]")
		if net.ParseIP(host).IsUnspecified() { // That is how a server may list itself.
			host = s.Host()
		}
		servers = append(servers, Server{id, net.JoinHostPort(host, parts[3]), parts[4] == "participant"})
	}
	if len(servers) == 0 {
		return nil, protocol.Lasting("%s lists no servers in /zookeeper/config, which takes ZooKeeper 3.5 or later", s.Address)
	}
	return servers, nil
}

func (s Source) read(ctx context.Context, path string) ([]byte, error) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	dial := func(string, string, time.Duration) (net.Conn, error) { return s.Connect(ctx, s.Dial, s.Address) }
	// The library would look the name up by itself.
	session, _, err := zk.Connect([]string{"127.0.0.1"}, 10*time.Second, zk.WithDialer(dial), zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, session.Close)
	if s.Password != "" {
		if err := session.AddAuth("digest", []byte(cmp.Or(s.User, logins.DefaultUser)+":"+s.Password)); err != nil {
			return nil, err
		}
	}
	text, _, err := session.Get(path)
	return text, err
}

// Leader connects to the one voter whose quorum port is open.
func (s Source) Leader(ctx context.Context, servers []Server) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type attempt struct {
		conn net.Conn
		err  error
	}
	attempts, voters := make(chan attempt), 0
	for _, server := range servers {
		if !server.Votes {
			continue
		}
		voters++
		go func() {
			conn, err := s.Dial(ctx, "tcp", server.Quorum)
			select {
			case attempts <- attempt{conn, err}:
			case <-ctx.Done():
				if err == nil {
					_ = conn.Close()
				}
			}
		}()
	}
	last := attempt{err: errors.New("none of them votes")}
	for range voters {
		select {
		case last = <-attempts:
		case <-ctx.Done():
			last.err = ctx.Err()
		}
		if last.err == nil {
			return last.conn, nil
		}
	}
	return nil, fmt.Errorf("no server of the source takes a connection at its quorum port, such as %s: %w", servers[0].Quorum, channel.RootCause(last.err))
}

package zktest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"drover.dev/drover/test/harness"
)

// Group is the one group of an ensemble.
const Group = "zk"

const (
	sessionTimeout = 10 * time.Second
	dialTimeout    = 300 * time.Millisecond
	readTimeout    = 30 * time.Second
)

// store is an ensemble as the ledger sees it.
type store struct {
	binding func() map[string]string
	writer  *zk.Conn
}

// connect follows the binding as members come and go. It does not rest for a second after each round
// of them as the library would, so that a gap in the writes is the ensemble's and not the client's.
func connect(binding func() map[string]string) (*zk.Conn, error) {
	servers := &rotation{servers: func() []string { return serversOf(binding()) }}
	session, _, err := zk.Connect([]string{"unused"}, sessionTimeout, quiet, dialing(binding), zk.WithHostProvider(servers))
	if err != nil {
		return nil, err
	}
	if err := within(context.Background(), readTimeout, func() error { return logIn(session, binding()) }); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

// logIn does nothing for a binding with no login. The library repeats one that has worked on each new connection.
func logIn(session *zk.Conn, binding map[string]string) error {
	if binding["digest"] == "" {
		return nil
	}
	return session.AddAuth("digest", []byte(binding["digest"]))
}

func secure(binding map[string]string) *tls.Config {
	return harness.BindingTLS(binding["ca.crt"], binding["host"])
}

func dialing(binding func() map[string]string) func(*zk.Conn) {
	return zk.WithDialer(func(_, address string, _ time.Duration) (net.Conn, error) {
		return harness.Dial(context.Background(), address, secure(binding()), dialTimeout)
	})
}

type rotation struct {
	servers func() []string
	turn    atomic.Int64
}

func (*rotation) Init([]string) error { return nil }
func (*rotation) Len() int            { return 1 }
func (*rotation) Connected()          {}

func (r *rotation) Next() (server string, wrapped bool) {
	time.Sleep(20 * time.Millisecond)
	servers := r.servers()
	return servers[int(r.turn.Add(1))%len(servers)], false
}

func (store) Lanes() int { return 4 }

func (store) Key(lane, n int) string { return fmt.Sprintf("/ledger-%d-%d", lane, n) }

func (store) Groups(keys []string) ([]string, error) {
	return slices.Repeat([]string{Group}, len(keys)), nil
}

func (s store) Write(ctx context.Context, key, value string) error {
	return within(ctx, sessionTimeout, func() error {
		_, err := s.writer.Create(key, []byte(value), 0, zk.WorldACL(zk.PermAll))
		if errors.Is(err, zk.ErrNodeExists) { // An earlier attempt got through.
			_, err = s.writer.Set(key, []byte(value), -1)
		}
		return err
	})
}

func (s store) Read(ctx context.Context, keys []string) ([]string, error) {
	reader, err := connect(s.binding)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	values := make([]string, len(keys))
	return values, within(ctx, readTimeout, func() error {
		if _, err := reader.Sync("/"); err != nil {
			return err
		}
		var reading errgroup.Group
		reading.SetLimit(64)
		for i, key := range keys {
			reading.Go(func() error {
				value, _, err := reader.Get(key)
				if values[i] = string(value); errors.Is(err, zk.ErrNoNode) {
					return nil
				}
				return err
			})
		}
		return reading.Wait()
	})
}

// within bounds a call of the library, which takes no context.
func within(ctx context.Context, timeout time.Duration, call func() error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func serversOf(binding map[string]string) []string {
	return strings.Split(binding["connection-string"], ",")
}

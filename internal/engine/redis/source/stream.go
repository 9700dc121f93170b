package source

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/logins"
)

// Request is what a replica has asked for in its handshake.
type Request struct {
	// Options are commands that the primary may refuse, and Sync is the PSYNC.
	Options [][]string
	Sync    []string
}

// Stream sends the request to the very run of the primary that was looked at. The reply is the next thing on the wire.
// Ctx bounds the handshake, and the connection is closed when lasting ends.
//
// It announces no port. Sentinels then cannot reach the replica, and so can neither promote it nor give it orders.
func (s *Source) Stream(ctx, lasting context.Context, from *Primary, request Request) (dial.Wire, error) {
	conn, err := s.connect(ctx, from.Address)
	if err != nil {
		return dial.Wire{}, explain(from.Address, err)
	}
	context.AfterFunc(lasting, func() { _ = conn.Close() })
	deadline, _ := ctx.Deadline()
	_ = conn.SetDeadline(deadline)
	wire := dial.NewWire(conn)
	if err := s.shakeHands(wire, from, request); err != nil {
		return dial.Wire{}, explain(from.Address, err)
	}
	return wire, conn.SetDeadline(time.Time{})
}

func (s *Source) shakeHands(wire dial.Wire, from *Primary, request Request) error {
	if s.given.Password != "" {
		if _, err := wire.Ask("AUTH", cmp.Or(s.given.User, logins.DefaultUser), s.given.Password); err != nil {
			return err
		}
	}
	text, err := wire.Ask("INFO", "server")
	if err == nil {
		text, err = wire.Text(text)
	}
	if err != nil {
		return err
	}
	if node.ParseInfo(text).Run != from.Run {
		return errors.New("another server has taken the connection")
	}
	for _, option := range request.Options {
		_, err := wire.Ask(option...)
		if _, refused := errors.AsType[redis.Error](err); err != nil && !refused {
			return err
		}
	}
	return wire.Send(request.Sync...)
}

// Explain words a failure of the stream.
func (p *Primary) Explain(err error) error { return explain(p.Address, err) }

// Holds counts how many of the keys the primary has in a database.
func (s *Source) Holds(ctx context.Context, primary *Primary, database int, keys []string) (count int, err error) {
	client := s.newClient(login{address: primary.Address}) // SELECT would spoil a shared one.
	defer func() { _ = client.Close() }()
	var info *redis.StringCmd
	var found []*redis.IntCmd
	_, err = client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		pipe.Do(ctx, "SELECT", database)
		for _, key := range keys {
			found = append(found, pipe.Exists(ctx, key))
		}
		info = pipe.Info(ctx, "server")
		return nil
	})
	if err == nil && node.ParseInfo(info.Val()).Run != primary.Run {
		err = errors.New("another server has taken the connection")
	}
	if err != nil {
		return 0, primary.Explain(err)
	}
	for _, exists := range found {
		count += int(exists.Val())
	}
	return count, nil
}

package access

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/tlsstage"
)

// Switch takes one run of a server from stage to stage, with no restart.
type Switch struct {
	Server   *redis.Client
	Splitter *Splitter
	// stage is the last that the server is known to have entered. unsure means that it may have entered a neighbour since.
	stage  tlsstage.Stage
	unsure bool
	// owned is the last stage in which the server had the port for clients to itself. Connections from then may still be open.
	owned tlsstage.Stage
}

// NewSwitch is for a server that starts in the given stage.
func NewSwitch(server *redis.Client, splitter *Splitter, stage tlsstage.Stage) *Switch {
	return &Switch{Server: server, Splitter: splitter, stage: stage, owned: stage}
}

// Stage is the one that the server is in.
func (s *Switch) Stage() tlsstage.Stage { return s.stage }

// In reports whether the server is certain to be in the stage.
func (s *Switch) In(stage tlsstage.Stage) bool { return s.stage == stage && !s.unsure }

// Reach passes through every stage on the way, also for a member that is far behind.
func (s *Switch) Reach(ctx context.Context, goal tlsstage.Stage, listener Listener) error {
	for !s.In(goal) {
		next := s.stage.Toward(goal)
		if err := s.enter(ctx, next, listener); err != nil {
			return fmt.Errorf("go to the stage %q of TLS: %w", next, errors.Join(err, s.Splitter.Enter(s.stage)))
		}
	}
	return nil
}

func (s *Switch) enter(ctx context.Context, next tlsstage.Stage, listener Listener) error {
	lines, err := listener.Lines(next)
	if err != nil {
		return err
	}
	if !next.TakesBoth() {
		if err := errors.Join(s.closeEarlierClients(ctx, next), s.Splitter.Enter(next)); err != nil {
			return err
		}
	}
	settings := map[string]string{"tls-port": "0", "tls-replication": "no"}
	for _, line := range lines {
		settings[line[0]] = line[1]
	}
	command := []any{"CONFIG", "SET"}
	for name, value := range settings {
		command = append(command, name, value)
	}
	err = s.Server.Do(ctx, command...).Err()
	if _, refused := errors.AsType[redis.Error](err); refused {
		return err
	}
	s.unsure = true
	if err == nil {
		err = s.Splitter.Enter(next)
	}
	// The server keeps the link that it has, of whichever kind. The next one goes on from the same offset.
	if err == nil && next.UsesTLS() != s.stage.UsesTLS() && listener.BusSecret == "" {
		err = s.Server.ClientKillByFilter(ctx, "TYPE", "master").Err()
	}
	if err != nil {
		return err
	}
	if s.stage, s.unsure = next, false; !next.TakesBoth() {
		s.owned = next
	}
	return nil
}

var localAddress = regexp.MustCompile(` laddr=(\S+:(\d+)) `)

// closeEarlierClients ends the connections that the server took at the port before the Splitter did, if they are of the other kind.
func (s *Switch) closeEarlierClients(ctx context.Context, next tlsstage.Stage) error {
	if s.owned.TakesSame(next) {
		return nil
	}
	clients, err := s.Server.ClientList(ctx).Result()
	closed := map[string]bool{}
	for _, found := range localAddress.FindAllStringSubmatch(clients, -1) {
		if address := found[1]; found[2] == strconv.Itoa(s.Splitter.Port) && !closed[address] {
			closed[address], err = true, errors.Join(err, s.Server.ClientKillByFilter(ctx, "LADDR", address).Err())
		}
	}
	return err
}

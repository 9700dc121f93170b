package server

import (
	"context"
	"fmt"
	"slices"
	"time"

	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/logins"
)

const (
	atomicPollInterval = 20 * time.Millisecond
	// commandTimeout ends the wait for a server that has gone dark.
	commandTimeout = 30 * time.Second
)

// task is one of a server's own migrations. Servers keep these in memory only.
type task struct{ id, state, cause string }

func (t task) ended() bool {
	return slices.Contains([]string{"success", "completed", "failed", "cancelled", "canceled"}, t.state) // Each server has its own spelling.
}

// MoveAtomically has the servers move the slots, and returns when they have stopped.
func (s *Server) MoveAtomically(ctx context.Context, set slots.Set, peer step.Peer) error {
	starting, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	if err := s.shareFunctions(starting, peer); err != nil {
		return err
	}
	target, err := Dial(starting, peer, s.options)
	if err != nil {
		return err
	}
	defer target.Close()
	// Valkey's source pushes, and Redis's target pulls.
	runner, start := target, slices.Concat([]string{"MIGRATION", "IMPORT"}, bounds(set))
	if s.valkey {
		runner, start = s, slices.Concat([]string{"MIGRATESLOTS", "SLOTSRANGE"}, bounds(set), []string{"NODE", peer.ID})
		if err := target.admit(starting, s.peer.Shard); err != nil {
			return err
		}
	}

	before, err := runner.tasks(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(before, func(t task) bool { return !t.ended() }) {
		if err := runner.cluster(starting, start...); err != nil {
			return err
		}
	}
	return runner.awaitTasks(ctx, slices.DeleteFunc(before, func(t task) bool { return !t.ended() }))
}

// admit lets another shard's primary send slots. It still cannot become this server's replica.
func (s *Server) admit(ctx context.Context, shard string) error {
	user := node.ReplicationUser(shard)
	password := "#" + logins.Hash([]byte(s.options.Key.Password(user)))
	return s.client.ACLSetUser(ctx, user, "reset", "on", password, "~*", "&*", "+@all", "-psync", "-sync").Err()
}

// awaitTasks waits for all tasks but the old ones to end, and returns the failure of any.
func (s *Server) awaitTasks(ctx context.Context, old []task) error {
	for {
		tasks, err := s.tasks(ctx)
		if err != nil {
			return err
		}
		running := false
		for _, t := range tasks {
			switch {
			case slices.Contains(old, t) || t.state == "success" || t.state == "completed":
			case t.ended():
				return fmt.Errorf("the server's migration ended as %s: %s", t.state, t.cause)
			default:
				running = true
			}
		}
		if !running {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(atomicPollInterval):
		}
	}
}

func (s *Server) tasks(ctx context.Context) ([]task, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	command, idField, causeField := []string{"CLUSTER", "MIGRATION", "STATUS", "ALL"}, "id", "last_error"
	if s.valkey {
		command, idField, causeField = []string{"CLUSTER", "GETSLOTMIGRATIONS"}, "name", "message"
	}
	entries, err := s.client.Do(ctx, arguments(command)...).Slice()
	if err != nil {
		return nil, err
	}
	tasks := make([]task, len(entries))
	for i, entry := range entries {
		pairs, _ := entry.([]any)
		fields := map[string]string{}
		for pair := range slices.Chunk(pairs, 2) {
			fields[fmt.Sprint(pair[0])] = fmt.Sprint(pair[len(pair)-1])
		}
		tasks[i] = task{fields[idField], fields["state"], fields[causeField]}
	}
	return tasks, nil
}

// CancelAtomicMoves rolls back the migrations that this server runs.
func (s *Server) CancelAtomicMoves(ctx context.Context) error {
	return dial.CancelAtomicMoves(ctx, s.client, s.valkey)
}

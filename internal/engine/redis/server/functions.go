package server

import (
	"context"
	"fmt"

	"drover.dev/drover/internal/engine/redis/step"
)

// shareFunctions gives a new shard the function libraries that calls on the moved keys will need.
// A target that has any of its own is left as it is.
func (s *Server) shareFunctions(ctx context.Context, peer step.Peer) error {
	if s.functionsShared {
		return nil
	}
	if own, err := s.client.Do(ctx, "FUNCTION", "LIST").Slice(); err != nil || len(own) == 0 {
		s.functionsShared = err == nil
		return err
	}
	target, err := Dial(ctx, peer, s.options)
	if err != nil {
		return err
	}
	defer target.Close()
	libraries, err := target.client.Do(ctx, "FUNCTION", "LIST").Slice()
	if err == nil && len(libraries) == 0 {
		var dump string
		if dump, err = s.client.FunctionDump(ctx).Result(); err == nil {
			err = target.client.Do(ctx, "FUNCTION", "RESTORE", dump, "REPLACE").Err()
		}
	}
	if err != nil {
		return fmt.Errorf("copy function libraries to %s: %w", peer.Name, err)
	}
	s.functionsShared = true
	return nil
}

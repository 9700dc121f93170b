package member

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/vfs"
)

// tryOut starts a throwaway server with config and returns the values that it gives the named settings.
// Only the server can say whether a config is valid, and what a setting that was removed returns to. It needs acting.
func (m *Member) tryOut(ctx context.Context, config map[string]string, names []string) (map[string]string, error) {
	dir := m.host.RunPath("trial")
	if err := errors.Join(vfs.RemoveAll(dir), vfs.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	socket := filepath.Join(dir, "server.sock")
	var output strings.Builder
	server, err := m.host.Start(m.serverCommand([][]string{{"dir", dir}, {"port", "0"}, {"unixsocket", socket}}, config), &output)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	context.AfterFunc(ctx, server.Kill)
	var exit agent.Exit
	ended := make(chan struct{})
	go func() {
		exit = server.Wait()
		close(ended)
	}()
	defer func() {
		stop()
		<-ended
	}()

	client := dial.Socket(m.host, socket, "", "")
	defer func() { _ = client.Close() }()
	for !vfs.Exists(socket) || client.Ping(ctx).Err() != nil {
		select {
		case <-ended:
			if exit.Clean || exit.GaveUp {
				return nil, rejectionError(m.Complaint(output.String()))
			}
			return nil, fmt.Errorf("try out the config: %s", exit.Cause)
		case <-time.After(5 * time.Millisecond):
		}
	}
	values := make(map[string]string, len(names))
	for _, name := range names {
		found, err := client.ConfigGet(ctx, name).Result()
		if err != nil {
			return nil, fmt.Errorf("try out the config: %w", err)
		}
		value, known := found[name]
		if _, wanted := config[name]; wanted && !known {
			return nil, rejectionError(name + " has no effect on this version of the server")
		}
		values[name] = value
	}
	return values, nil
}

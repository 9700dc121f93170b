package member

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"drover.dev/drover/internal/engine/redis/dial"
)

// tryOut starts a throwaway server with config and returns the values that it gives the named settings.
// Only the server can say whether a config is valid, and what a setting that was removed returns to.
func (m *Member) tryOut(ctx context.Context, config map[string]string, names []string) (map[string]string, error) {
	dir, err := os.MkdirTemp(m.host.RunDir, "trial")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	socket := filepath.Join(dir, "server.sock")

	ctx, stop := context.WithCancel(ctx)
	command := m.serverCommand(ctx, [][]string{{"dir", dir}, {"port", "0"}, {"unixsocket", socket}}, config)
	var output strings.Builder
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		stop()
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		_ = command.Wait() // ProcessState tells more.
		close(ended)
	}()
	defer func() {
		stop()
		<-ended
	}()

	client := dial.Socket(socket, "", "")
	defer func() { _ = client.Close() }()
	for !exists(socket) || client.Ping(ctx).Err() != nil {
		select {
		case <-ended:
			if command.ProcessState.Exited() {
				return nil, rejectionError(m.Complaint(output.String()))
			}
			return nil, fmt.Errorf("try out the config: %s", command.ProcessState)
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

func exists(path string) bool {
	_, err := os.Stat(path)
	return !os.IsNotExist(err)
}

package member

import (
	"context"
	"fmt"
	"maps"
	"strconv"

	"drover.dev/drover/internal/engine/redis/node"
)

const mebibyte = 1 << 20

// tuned returns the user's config over Drover's defaults.
func (m *Member) tuned(user map[string]string) map[string]string {
	config := map[string]string{
		"appendonly":                    "yes",
		"save":                          "",
		"cluster-node-timeout":          strconv.FormatInt(node.NodeTimeout.Milliseconds(), 10),
		"cluster-require-full-coverage": "no",
		"repl-diskless-sync-delay":      "0",
		"repl-backlog-size":             strconv.Itoa(16 * mebibyte),
		"min-replicas-to-write":         "0",
		"min-replicas-max-lag":          "10",
	}
	if user["appendonly"] == "no" {
		config["save"] = "3600 1 300 100 60 10000" // The server's own default.
	}
	if save, set := user["save"]; user["appendonly"] == "no" && set && save == "" {
		config["rdb-del-sync-files"] = "yes" // Or a restart would load what a full sync once left.
	}
	const bufferLimit = "client-output-buffer-limit"
	if limit := m.memoryLimit.Load(); limit > 0 {
		config["maxmemory"] = strconv.FormatInt(node.MaxMemory(limit), 10)
		config["repl-backlog-size"] = strconv.FormatInt(min(max(limit/32, mebibyte), 256*mebibyte), 10)
		config[bufferLimit] = fmt.Sprintf("replica %d 0 0", limit/4)
	}
	ours := config[bufferLimit]
	maps.Copy(config, user)
	if ours != "" && user[bufferLimit] != "" {
		config[bufferLimit] = ours + " " + user[bufferLimit] // Each class has its own limit, and the last one wins.
	}
	return config
}

// followMemoryLimit tunes the server anew when its container has been resized. It needs acting.
func (m *Member) followMemoryLimit(ctx context.Context, run *run) error {
	was, limit := m.memoryLimit.Load(), m.host.MemoryLimit()
	if limit == was || limit == 0 {
		return nil
	}
	before := m.tuned(m.stored.Get().Accepted)
	m.memoryLimit.Store(limit)
	after := m.tuned(m.stored.Get().Accepted)
	for _, name := range changedNames(before, after) {
		delete(run.expectedSettings, name)
		if err := m.server.ConfigSet(ctx, name, after[name]).Err(); err != nil {
			m.memoryLimit.Store(was)
			return fmt.Errorf("follow the memory limit: %w", err)
		}
	}
	return nil
}

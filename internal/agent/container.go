package agent

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"drover.dev/drover/internal/vfs"
)

// Install copies the running binary into dir, from where the engine's container starts it.
func Install(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	source, err := os.Open(self)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	// Renaming lets an init container that runs again replace a binary that is still in use.
	path := filepath.Join(dir, "drover-agent")
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, source)
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// MemoryLimit is the container's memory limit in bytes, or 0 when it has none. It can change while the container runs.
// The cgroup also knows of a limit that a LimitRange added, which the spec does not.
func (h Host) MemoryLimit() int64 {
	const unlimited = 1 << 60 // cgroup v1 spells "none" as a number near 2^63.
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := vfs.ReadFile(h.Root + path)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && limit < unlimited {
			return limit
		}
	}
	return 0
}

// oomKills counts the processes that the kernel has killed in this container for lack of memory.
func oomKills() int {
	for _, path := range []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"} {
		text, _ := os.ReadFile(path)
		for line := range strings.Lines(string(text)) {
			if count, found := strings.CutPrefix(line, "oom_kill "); found {
				kills, _ := strconv.Atoi(strings.TrimSpace(count))
				return kills
			}
		}
	}
	return 0
}

package member

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"drover.dev/drover/examples/memcached/server"
	"drover.dev/drover/internal/agent"
)

func (m *member) Command(ctx context.Context) (agent.Command, error) {
	if err := m.settings.Await(ctx); err != nil {
		return agent.Command{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.run = &run{options: m.trial.Pick(optionsOf(&m.settings), optionsOf(&m.proven)), silence: agent.ErrStarting}
	return agent.Command{Path: "memcached", Args: Arguments(m.host.MemoryLimit(), m.run.options)}, nil
}

func (m *member) Exited(exit agent.Exit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.run != nil && !m.run.served {
		m.trial.Failed(exit, m.run.options, optionsOf(&m.settings), optionsOf(&m.proven))
	}
	m.run = nil
}

// Complaint is the last line, since the server exits at the first thing that it objects to.
func (m *member) Complaint(output string) string {
	output = strings.TrimSpace(output)
	return output[strings.LastIndexByte(output, '\n')+1:]
}

// Arguments is the server's command line in a container with that limit, which is in bytes, and 0 for none.
func Arguments(memoryLimit int64, options map[string]string) []string {
	args := []string{fmt.Sprintf("--port=%d", server.Port)}
	if memoryLimit > 0 {
		// The option, which is -m, bounds only items. The rest is for connections, the hash table and the agent.
		args = append(args, fmt.Sprintf("--memory-limit=%d", max(memoryLimit>>20*3/4-24, 2)))
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		args = append(args, "--"+name+"="+options[name])
	}
	return args
}

func optionsOf(kept *agent.Kept[server.Settings]) map[string]string {
	if settings := kept.Get(); settings != nil {
		return settings.Options
	}
	return nil
}

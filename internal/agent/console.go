package agent

import (
	"context"
	"os"
	"os/exec"
	"syscall"
)

// Console is a Member that can give a person the engine's own client, logged in. It runs in a process beside the agent, which exec has started.
type Console interface {
	Connect(ctx context.Context, args []string) error
}

// Become replaces this process with a client, which then has the terminal to itself.
func Become(environment []string, program string, args ...string) error {
	path, err := exec.LookPath(program)
	if err != nil {
		return err
	}
	return syscall.Exec(path, append([]string{program}, args...), append(os.Environ(), environment...))
}

package harness

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const commandDeadline = 10 * time.Minute

// run returns a program's standard output. Its error carries all that the program printed.
func run(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandDeadline)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	command.WaitDelay = time.Second // a booted node outlives the command and may hold its pipes
	if err := command.Run(); err != nil && (command.ProcessState == nil || !command.ProcessState.Success()) {
		return "", fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(args, " "), err, lastLines(stdout.String(), 20), &stderr)
	}
	return stdout.String(), nil
}

func mustRun(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := run(program, args...)
	Must(t, err)
	return output
}

// Kubectl runs kubectl and returns its output.
func Kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return mustRun(t, "kubectl", args...)
}

// TryKubectl is Kubectl for a command that may fail.
func TryKubectl(args ...string) (string, error) { return run("kubectl", args...) }

// Helm runs helm and returns its output.
func Helm(t *testing.T, args ...string) string {
	t.Helper()
	return mustRun(t, "helm", args...)
}

func lab(t *testing.T, args ...string) string {
	t.Helper()
	NeedLab(t, "runs `lab "+args[0]+"`")
	return strings.TrimSpace(mustRun(t, labScript, args...))
}

func lastLines(text string, count int) string {
	lines := strings.SplitAfter(text, "\n")
	return strings.Join(lines[max(0, len(lines)-count-1):], "")
}

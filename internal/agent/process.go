package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	firstRestartDelay = 100 * time.Millisecond
	maxRestartDelay   = 10 * time.Second
	outputKept        = 16 << 10
)

// HungAfter is how long an engine may go without answering before it is killed: far longer than any one command takes.
const HungAfter = 3 * time.Minute

// ErrNotRunning is what a member says of an engine that has no process.
var ErrNotRunning = errors.New("the server is not running")

// Exit is how a run of the engine ended.
type Exit struct {
	// Clean means that it ended well, and GaveUp that it ended by itself with an error.
	Clean, GaveUp bool
	Cause         string
}

// Program is an engine's server, as a Process needs to know it.
type Program interface {
	// Command prepares one start. It may block until the engine is allowed to start.
	Command(ctx context.Context) (*exec.Cmd, error)
	// Exited is called after each Command, also when that did not start.
	Exited(exit Exit)
	// Complaint picks the cause of an exit from the end of the engine's output.
	Complaint(output string) string
}

// Process keeps the engine running. It restarts the engine inside the container, so that the agent
// stays there to say what is wrong, and a corrected setting needs no wait for the kubelet's back-off.
type Process struct {
	retry Bell
	// failed is called when a run has ended by itself. It is set before Keep.
	failed func()

	mu       sync.Mutex
	running  *os.Process
	lastExit string
	// restarting means that the present run is not to go on, and that its end is no failure.
	restarting bool
}

// NewProcess returns a Process that runs nothing yet.
func NewProcess() *Process { return &Process{retry: NewBell(), failed: func() {}} }

// Keep runs program again and again. When ctx ends it stops the engine and waits for it.
func (p *Process) Keep(ctx context.Context, program Program) {
	for delay := firstRestartDelay; ; delay = min(2*delay, maxRestartDelay) {
		started := time.Now()
		cause := p.runOnce(ctx, program)
		if ctx.Err() != nil {
			return
		}
		if p.restartAsked() {
			delay = firstRestartDelay / 2 // That was no failure, and the loop doubles it.
			continue
		}
		slog.Error("the engine ended", "cause", cause)
		p.mu.Lock()
		p.lastExit = cause
		p.mu.Unlock()
		p.failed()
		if time.Since(started) > time.Minute {
			delay = firstRestartDelay
		}
		select {
		case <-time.After(delay):
		case <-p.retry:
		case <-ctx.Done():
			return
		}
	}
}

func (p *Process) runOnce(ctx context.Context, program Program) (cause string) {
	p.setRestarting(false)
	command, err := program.Command(ctx)
	if err != nil {
		return err.Error()
	}
	output := &tail{}
	command.Stdout = io.MultiWriter(output, os.Stdout)
	command.Stderr = command.Stdout
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.WaitDelay = 100 * time.Millisecond // A forked child may hold the output open.
	killsBefore := oomKills()
	if err := command.Start(); err != nil {
		program.Exited(Exit{Cause: err.Error()})
		return err.Error()
	}
	p.setRunning(command.Process)
	ended := make(chan struct{})
	defer context.AfterFunc(ctx, func() { terminate(command.Process, ended) })()
	_ = command.Wait() // ProcessState tells more.
	close(ended)
	p.setRunning(nil)
	reapGroup(command.Process.Pid)

	state := command.ProcessState
	exit := Exit{Clean: state.Success(), GaveUp: state.ExitCode() > 0 && !p.restartAsked(), Cause: state.String()}
	if oomKills() > killsBefore {
		exit.Cause = "SIGKILL for exceeding the memory limit (OOMKilled)"
	} else if complaint := program.Complaint(string(output.text)); state.Exited() && complaint != "" {
		exit.Cause = fmt.Sprintf("%s: %s", state, complaint)
	}
	program.Exited(exit)
	return exit.Cause
}

// terminate asks more than once, since an engine may decline while it cannot save its data.
func terminate(process *os.Process, ended <-chan struct{}) {
	for {
		_ = process.Signal(syscall.SIGTERM)
		select {
		case <-ended:
			return
		case <-time.After(2 * time.Second):
		}
	}
}

// reapGroup ends the children of a dead engine, which could otherwise write beside its successor.
func reapGroup(leader int) {
	_ = syscall.Kill(-leader, syscall.SIGKILL)
	for {
		if _, err := syscall.Wait4(-leader, nil, 0, nil); err != nil && err != syscall.EINTR {
			return
		}
	}
}

func (p *Process) setRunning(process *os.Process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running = process; process != nil && p.restarting {
		_ = process.Kill()
	}
}

func (p *Process) setRestarting(restarting bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.restarting = restarting
}

func (p *Process) restartAsked() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.restarting
}

// Restart ends the run that Command has prepared last, and begins the next at once.
func (p *Process) Restart() {
	p.setRestarting(true)
	p.Kill()
}

// Running reports whether the engine's process exists.
func (p *Process) Running() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.running != nil
}

// Kill ends the engine at once. It is then started again.
func (p *Process) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running != nil {
		_ = p.running.Kill()
	}
}

// RetryNow skips the wait before the next start.
func (p *Process) RetryNow() { p.retry.Ring() }

// LastExit says why the engine last ended, until Recovered is called.
func (p *Process) LastExit() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lastExit
}

// Recovered forgets the last exit.
func (p *Process) Recovered() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastExit = ""
}

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(text []byte) (int, error) {
	t.text = append(t.text, text...)
	if extra := len(t.text) - outputKept; extra > 0 {
		t.text = append(t.text[:0], t.text[extra:]...)
	}
	return len(text), nil
}

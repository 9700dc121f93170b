package agent

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"
)

const (
	firstRestartDelay = 100 * time.Millisecond
	maxRestartDelay   = 10 * time.Second
	outputKept        = 16 << 10
	oomKilled         = "SIGKILL for exceeding the memory limit (OOMKilled)"
)

// HungAfter is how long a server may go without answering before it is killed: far longer than any one command takes.
const HungAfter = 3 * time.Minute

// What a member says of a server that gives no answer.
var (
	ErrNotRunning = errors.New("the server is not running")
	ErrStarting   = errors.New("the server is starting")
)

// Program is an engine's server, as a Process needs to know it.
type Program interface {
	// Command prepares one start. It may block until the server is allowed to start.
	Command(ctx context.Context) (Command, error)
	// Exited is called after each Command, also when that did not start.
	Exited(exit Exit)
	// Complaint picks the cause of an exit from the end of the server's output.
	Complaint(output string) string
}

// Process keeps the server running. It restarts the server inside the container, so that the agent
// stays there to say what is wrong, and a corrected setting needs no wait for the kubelet's back-off.
type Process struct {
	machine Machine
	retry   Bell
	// alert is set before Keep.
	alert func()

	mu       sync.Mutex
	child    Child
	lastExit string
	// abandoned means that the present run is not to go on, and that its end is no failure.
	abandoned bool
	// answeredAt is zero until the present run has answered.
	answeredAt time.Time
}

// NewProcess returns a Process that runs nothing yet.
func NewProcess(machine Machine) *Process {
	return &Process{machine: machine, retry: NewBell(), alert: func() {}}
}

// Keep returns a Loop that runs program again and again. As it ends, it stops the server and waits for it.
func (p *Process) Keep(program Program) Loop {
	return func(ctx context.Context) {
		for delay := firstRestartDelay; ctx.Err() == nil; {
			started := time.Now()
			cause := p.runOnce(ctx, program)
			if ctx.Err() != nil || p.wasAbandoned() {
				delay = firstRestartDelay
				continue
			}
			slog.Error("the server ended", "cause", cause)
			p.locked(func() { p.lastExit = cause })
			p.Alert()
			if time.Since(started) > time.Minute {
				delay = firstRestartDelay
			}
			p.retry.Pause(ctx, delay)
			delay = min(2*delay, maxRestartDelay)
		}
	}
}

func (p *Process) runOnce(ctx context.Context, program Program) (cause string) {
	p.locked(func() { p.abandoned, p.answeredAt = false, time.Time{} })
	command, err := program.Command(ctx)
	if err != nil {
		return err.Error()
	}
	output := &tail{}
	command.Server = true
	child, err := p.machine.Start(command, output)
	if err != nil {
		program.Exited(Exit{Cause: err.Error()})
		return err.Error()
	}
	p.locked(func() {
		if p.child = child; p.abandoned {
			child.Kill()
		}
	})
	running, ended := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() {
		// A server may decline while it cannot save its data.
		for child.Terminate(); Pause(running, 2*time.Second); {
			child.Terminate()
		}
	})()
	exit := child.Wait()
	ended()
	p.locked(func() { p.child = nil })

	byItself := (exit.Clean || exit.GaveUp) && exit.Cause != oomKilled
	if complaint := program.Complaint(string(output.text)); byItself && complaint != "" {
		exit.Cause += ": " + complaint
	}
	exit.GaveUp = exit.GaveUp && !p.wasAbandoned()
	program.Exited(exit)
	return exit.Cause
}

func (p *Process) locked(work func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	work()
}

func (p *Process) wasAbandoned() (abandoned bool) {
	p.locked(func() { abandoned = p.abandoned })
	return abandoned
}

// Restart ends the run that Command has prepared last, and begins the next at once.
func (p *Process) Restart() {
	p.locked(func() { p.abandoned = true })
	p.Kill()
}

// Running reports whether the server's process exists.
func (p *Process) Running() (running bool) {
	p.locked(func() { running = p.child != nil })
	return running
}

// PID is that of the server, or 0 while it does not run.
func (p *Process) PID() (pid int) {
	p.locked(func() {
		if p.child != nil {
			pid = p.child.PID()
		}
	})
	return pid
}

// Working reports whether the server is using a CPU, or waits for one. That tells a slow one from one that has hung.
func (p *Process) Working() bool {
	var child Child
	p.locked(func() { child = p.child })
	return child != nil && child.Runnable()
}

// Kill ends the server at once. It is then started again.
func (p *Process) Kill() {
	p.locked(func() {
		if p.child != nil {
			p.child.Kill()
		}
	})
}

// Answered notes a sign of life. A server that answers even while it loads is given its first by Command.
func (p *Process) Answered() { p.locked(func() { p.answeredAt = time.Now() }) }

// Unanswered kills a server that has hung. It reports whether this run has ever answered: loading may take any time.
func (p *Process) Unanswered() (hasAnswered bool) {
	var last time.Time
	if p.locked(func() { last = p.answeredAt }); !last.IsZero() && time.Since(last) > HungAfter {
		slog.Error("the server has hung; killing it")
		p.Kill()
	}
	return !last.IsZero()
}

// Alert has the operator ask for a report now. A run that ends by itself does so too.
func (p *Process) Alert() { p.alert() }

// RetryNow skips the wait before the next start.
func (p *Process) RetryNow() { p.retry.Ring() }

// LastExit says why the server last ended, until Recovered is called.
func (p *Process) LastExit() (cause string) {
	p.locked(func() { cause = p.lastExit })
	return cause
}

// Recovered forgets the last exit.
func (p *Process) Recovered() { p.locked(func() { p.lastExit = "" }) }

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(text []byte) (int, error) {
	t.text = append(t.text, text...)
	if extra := len(t.text) - outputKept; extra > 0 {
		t.text = append(t.text[:0], t.text[extra:]...)
	}
	return len(text), nil
}

package sim

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"drover.dev/drover/internal/agent"
)

// Process is a modelled program in a pod's container.
type Process struct {
	Pod     *Pod
	Command agent.Command
	// OnTerminate is its answer to SIGTERM, which by default is to exit.
	OnTerminate func()
	// OnEnd follows its end. Closes is false if its node has lost power, so that no peer hears of it.
	OnEnd func(closes bool)

	container *container
	output    io.Writer
	listeners map[string]func() Session
	exit      agent.Exit
	ended     chan struct{}
}

// Spawn starts a process that no agent waits for. The pod must run.
func (p *Pod) Spawn() *Process {
	process := &Process{Pod: p, container: p.container, output: io.Discard, listeners: map[string]func() Session{}, ended: make(chan struct{})}
	p.container.processes = append(p.container.processes, process)
	return process
}

// Listen takes connections at a port, such as "6379", or at the path of a socket.
func (p *Process) Listen(at string, accept func() Session) { p.listeners[at] = accept }

// Variable is one that the agent has set for the process.
func (p *Process) Variable(name string) string {
	for _, variable := range p.Command.Env {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

// Exit ends the process of its own accord.
func (p *Process) Exit(code int, lastWords string) {
	if !p.Ended() {
		_, _ = io.WriteString(p.output, lastWords)
		p.end(agent.Exit{Clean: code == 0, GaveUp: code > 0, Cause: fmt.Sprint("exit status ", code)}, true)
	}
}

// Ended reports whether it has exited, or was killed.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *Process) end(exit agent.Exit, closes bool) {
	if p.Ended() {
		return
	}
	p.exit, p.container.processes = exit, slices.DeleteFunc(p.container.processes, func(other *Process) bool { return other == p })
	if close(p.ended); p.OnEnd != nil {
		p.OnEnd(closes)
	}
}

// child is a Process as its agent sees it.
type child struct{ *Process }

func (c child) Kill() {
	c.container.Locked(func() { c.end(agent.Exit{Cause: "signal: killed"}, true) })
}

// PID names no real process.
func (child) PID() int { return -1 }

// Runnable is false, since a modelled server takes no time.
func (child) Runnable() bool { return false }

func (c child) Terminate() {
	c.container.Locked(func() {
		if c.OnTerminate == nil {
			c.Exit(0, "")
		} else if !c.Ended() {
			c.OnTerminate()
		}
	})
}

func (c child) Wait() agent.Exit {
	if <-c.ended; c.Command.Server {
		time.Sleep(c.container.delay(time.Millisecond, c.Pod.Name))
	}
	return c.exit
}

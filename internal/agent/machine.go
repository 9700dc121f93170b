package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
)

// Machine is all that an agent reaches outside itself, but for files and the clock.
type Machine interface {
	channel.Network
	// Serve begins to answer verbs. Failed is called if that ends.
	Serve(server *channel.Server, key channel.Key, failed func(error)) error
	// HangUp ends the operator's idle connections to server, which brings a pass.
	HangUp(server *channel.Server)
	// Listen takes connections at one IP, or at all of the pod's for "".
	Listen(ip string, port int) (net.Listener, error)
	LookUp(ctx context.Context, name string) (ips []string)
	Start(command Command, output io.Writer) (Child, error)
}

// Command is one start of a program.
type Command struct {
	Path string
	Args []string
	// Env is added to the agent's own.
	Env   []string
	Input string
	// As is the name by which the program is called, if that is not Path.
	As string
	// Server is set by Process.
	Server bool
}

// Child is a program that has started.
type Child interface {
	PID() int
	// Terminate asks it to stop, and Kill ends it at once.
	Terminate()
	Kill()
	// Runnable reports whether its main thread is on a CPU or waits for one. One that is frozen, or waits for a disk, is not.
	Runnable() bool
	// Wait returns once it has ended, with all that it has started.
	Wait() Exit
}

// Exit is how a program ended.
type Exit struct {
	// Clean means that it ended well, and GaveUp that it ended by itself with an error. With neither, it was killed.
	Clean, GaveUp bool
	Cause         string
}

// RunTool runs a program to its end, or until ctx ends.
func (h Host) RunTool(ctx context.Context, command Command) (output string, err error) {
	var text strings.Builder
	child, err := h.Start(command, &text)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, child.Kill)()
	if exit := child.Wait(); !exit.Clean {
		err = errors.New(exit.Cause)
	}
	return text.String(), err
}

// Container is the real Machine.
type Container struct{ channel.TCP }

// Serve answers verbs over TLS.
func (c Container) Serve(server *channel.Server, key channel.Key, failed func(error)) error {
	listener, err := c.Listen("", protocol.Port)
	if err == nil {
		go func() { failed(server.Serve(listener, key)) }()
	}
	return err
}

// HangUp closes real connections.
func (Container) HangUp(server *channel.Server) { server.HangUp() }

// Listen opens a TCP port.
func (Container) Listen(ip string, port int) (net.Listener, error) {
	return net.Listen("tcp", net.JoinHostPort(ip, strconv.Itoa(port)))
}

// LookUp asks DNS.
func (Container) LookUp(ctx context.Context, name string) []string {
	ips, _ := net.DefaultResolver.LookupHost(ctx, name)
	return ips
}

// Start runs a program in a process group of its own.
func (Container) Start(command Command, output io.Writer) (Child, error) {
	started := exec.Command(command.Path, command.Args...)
	started.Args[0], started.Env = cmp.Or(command.As, command.Path), append(os.Environ(), command.Env...)
	started.Stdin, started.Stdout = strings.NewReader(command.Input), output
	started.SysProcAttr, started.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	if command.Server {
		started.Stdout = io.MultiWriter(output, os.Stdout)
		started.WaitDelay = 100 * time.Millisecond // A forked child may hold the output open.
	}
	started.Stderr = started.Stdout
	child := process{started, oomKills()}
	return child, started.Start()
}

type process struct {
	*exec.Cmd
	oomKillsBefore int
}

func (p process) PID() int   { return p.Process.Pid }
func (p process) Terminate() { _ = p.Process.Signal(syscall.SIGTERM) }
func (p process) Kill()      { _ = syscall.Kill(-p.Process.Pid, syscall.SIGKILL) }

func (p process) Runnable() bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid)) // It may just have ended.
	return bytes.Contains(status, []byte("\nState:\tR"))
}

func (p process) Wait() Exit {
	_ = p.Cmd.Wait() // ProcessState tells more.
	// Its children could otherwise write beside its successor.
	for p.Kill(); ; {
		if _, err := syscall.Wait4(-p.Process.Pid, nil, 0, nil); err != nil && err != syscall.EINTR {
			break
		}
	}
	state := p.ProcessState
	exit := Exit{Clean: state.Success(), GaveUp: state.ExitCode() > 0, Cause: state.String()}
	if !exit.Clean && oomKills() > p.oomKillsBefore {
		exit.Cause = oomKilled
	}
	return exit
}

// Package loopback runs real agents and servers on loopback addresses, for the contract tests.
package loopback

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"sync"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
)

// Machine stands in for a pod. It moves what the agent puts at fixed ports of all addresses to the rig's ports on loopback.
// An engine's rig adds Dial, and a Start that calls Launch.
type Machine struct {
	agent.Container
	IP  string
	Log *os.File

	mu        sync.Mutex
	held      bool
	server    agent.Child
	listeners []net.Listener
}

// At is the address of one of its ports.
func (m *Machine) At(port int) string { return net.JoinHostPort(m.IP, strconv.Itoa(port)) }

func (m *Machine) listen(port int) (net.Listener, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	listener, err := net.Listen("tcp", m.At(port))
	if err == nil {
		m.listeners = append(m.listeners, listener)
	}
	return listener, err
}

// CloseListeners follows the end of the agent.
func (m *Machine) CloseListeners() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, listener := range m.listeners {
		_ = listener.Close()
	}
}

// Listen is for the probes, which nobody asks.
func (m *Machine) Listen(string, int) (net.Listener, error) { return m.listen(0) }

// Serve answers verbs at Port.
func (m *Machine) Serve(server *channel.Server, key channel.Key, failed func(error)) error {
	listener, err := m.listen(m.Port)
	if err == nil {
		go func() { failed(server.Serve(listener, key)) }()
	}
	return err
}

// LookUp knows no name.
func (*Machine) LookUp(context.Context, string) []string { return nil }

// Hold ends the server and keeps it from starting, or lets it start again.
func (m *Machine) Hold(held bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held = held; held && m.server != nil {
		m.server.Kill()
	}
}

// Launch starts the command that prepare returns, unless the machine is held.
func (m *Machine) Launch(output io.Writer, prepare func() (agent.Command, error)) (agent.Child, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held {
		return nil, errors.New("held")
	}
	command, err := prepare()
	if err != nil {
		return nil, err
	}
	child, err := m.Start(command, io.MultiWriter(output, m.Log))
	if err != nil {
		return nil, err
	}
	m.server = child
	return forgottenChild{child, m}, nil
}

// forgottenChild keeps Hold from signalling a process ID that has been freed.
type forgottenChild struct {
	agent.Child
	machine *Machine
}

func (c forgottenChild) Wait() agent.Exit {
	exit := c.Child.Wait()
	c.machine.mu.Lock()
	defer c.machine.mu.Unlock()
	c.machine.server = nil
	return exit
}

//go:build contracts

package searchsim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/search/node"
)

// nobody runs the server in place of root, which it refuses.
const nobody = "65534"

func handOver(folder string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return run("chown", "-R", nobody+":"+nobody, folder)
}

// machine stands in for a pod. It moves what the agent puts at fixed ports of all addresses to the rig's ports on loopback.
type machine struct {
	agent.Container
	rig     *realRig
	ip      string
	log     *os.File
	scratch string

	mu        sync.Mutex
	held      bool
	server    agent.Child
	listeners []net.Listener
}

func (m *machine) at(port int) string { return net.JoinHostPort(m.ip, strconv.Itoa(port)) }

func (m *machine) listen(port int) (net.Listener, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	listener, err := net.Listen("tcp", m.at(port))
	if err == nil {
		m.listeners = append(m.listeners, listener)
	}
	return listener, err
}

func (m *machine) closeListeners() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, listener := range m.listeners {
		_ = listener.Close()
	}
}

// Listen is for the probes, which nobody asks.
func (m *machine) Listen(int) (net.Listener, error) { return m.listen(0) }

func (m *machine) Serve(server *channel.Server, key channel.Key, failed func(error)) error {
	listener, err := m.listen(m.Port)
	if err == nil {
		go func() { failed(server.Serve(listener, key)) }()
	}
	return err
}

func (*machine) LookUp(context.Context, string) []string { return nil }

// Dial is only ever asked for the agent's own server.
func (m *machine) Dial(ctx context.Context, network, _ string) (net.Conn, error) {
	return m.Container.Dial(ctx, network, m.at(m.rig.ports.http))
}

func (m *machine) hold(held bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held = held; held && m.server != nil {
		m.server.Kill()
	}
}

// Start runs the server or one of its tools. With setpriv, that ends even if the test is killed.
func (m *machine) Start(command agent.Command, output io.Writer) (agent.Child, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held {
		return nil, errors.New("held")
	}
	config := filepath.Join(m.scratch, "config")
	if err := errors.Join(m.moveAddresses(filepath.Join(config, "opensearch.yml")), handOver(config)); err != nil {
		return nil, err
	}
	options := []string{"--pdeathsig", "KILL"}
	if os.Geteuid() == 0 {
		options = append(options, "--reuid", nobody, "--regid", nobody, "--clear-groups")
	}
	child, err := m.Container.Start(agent.Command{
		Path: "setpriv", Args: slices.Concat(options, []string{command.Path}, command.Args), Input: command.Input,
		Env: slices.Concat(command.Env, []string{
			"OPENSEARCH_JAVA_HOME=" + m.rig.java, "OPENSEARCH_TMPDIR=" + m.scratch,
			"OPENSEARCH_JAVA_OPTS=-XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djdk.net.hosts.file=/etc/hosts",
		}),
	}, io.MultiWriter(output, m.log))
	if err != nil {
		return nil, err
	}
	m.server = child
	return forgottenChild{child, m}, nil
}

func (m *machine) moveAddresses(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	const port = `.port: "%d"`
	moved := strings.NewReplacer(
		`network.host: "0"`, fmt.Sprintf("network.host: %q", m.ip),
		fmt.Sprintf(port, node.Port), fmt.Sprintf(port, m.rig.ports.http), fmt.Sprintf(port, node.TransportPort), fmt.Sprintf(port, m.rig.ports.transport),
	).Replace(string(text))
	if !strings.Contains(moved, fmt.Sprintf("network.host: %q", m.ip)) {
		return errors.New("the server would listen beyond loopback")
	}
	return os.WriteFile(path, []byte(moved), 0o600)
}

// forgottenChild keeps hold from signalling a process ID that has been freed.
type forgottenChild struct {
	agent.Child
	machine *machine
}

func (c forgottenChild) Wait() agent.Exit {
	exit := c.Child.Wait()
	c.machine.mu.Lock()
	defer c.machine.mu.Unlock()
	c.machine.server = nil
	return exit
}

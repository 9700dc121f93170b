//go:build contracts

package zksim

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/zookeeper/peer"
)

// machine stands in for a pod. It moves what the agent puts at fixed ports of all addresses to the rig's ports on loopback.
type machine struct {
	agent.Container
	rig      *realRig
	ip       string
	log      *os.File
	shutDown func()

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
	conn, err := m.Container.Dial(ctx, network, m.at(m.rig.ports.client))
	if err != nil {
		return nil, err
	}
	return movingConn{conn, m.rig}, nil
}

func (m *machine) hold(held bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held = held; held && m.server != nil {
		m.server.Kill()
	}
}

// Start does the work of zkServer.sh. With setpriv, the server ends even if the test is killed.
func (m *machine) Start(command agent.Command, output io.Writer) (agent.Child, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held {
		return nil, errors.New("held")
	}
	variables := map[string]string{}
	for _, variable := range command.Env {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	config := filepath.Join(variables["ZOOCFGDIR"], "zoo.cfg")
	if err := m.rig.moveFiles(config); err != nil {
		return nil, err
	}
	child, err := m.Container.Start(agent.Command{Path: "setpriv", Args: slices.Concat(
		[]string{"--pdeathsig", "KILL", m.rig.java + "/bin/java", "-Xmx96m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", m.rig.classPath},
		strings.Fields(variables["SERVER_JVMFLAGS"]), []string{"org.apache.zookeeper.server.quorum.QuorumPeerMain", config},
	)}, io.MultiWriter(output, m.log))
	if err != nil {
		return nil, err
	}
	m.server = child
	return forgottenChild{child, m}, nil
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

var agentsLine = regexp.MustCompile(fmt.Sprintf(`server\.(\d+)=([^:]+):%d:%d:(\w+);0\.0\.0\.0:%d`, peer.QuorumPort, peer.ElectionPort, peer.Port))

func (r *realRig) moveLine(line []byte) []byte {
	parts := agentsLine.FindSubmatch(line)
	id, _ := strconv.Atoi(string(parts[1]))
	return fmt.Appendf(nil, "server.%d=%s:%d:%d:%s;%s:%d", id, parts[2], r.ports.quorum, r.ports.election, parts[3], r.ips[peer.ID(id)], r.ports.client)
}

// moveFiles replaces each file whole, since the agent may be reading it.
func (r *realRig) moveFiles(config string) error {
	paths, err := filepath.Glob(config + "*")
	draft := filepath.Join(filepath.Dir(config), "draft")
	for _, path := range paths {
		text, unread := os.ReadFile(path)
		text = bytes.ReplaceAll(agentsLine.ReplaceAllFunc(text, r.moveLine), []byte("quorumListenOnAllIPs=true"), []byte("quorumListenOnAllIPs=false"))
		err = errors.Join(err, unread, os.WriteFile(draft, text, 0o600), os.Rename(draft, path))
	}
	return err
}

// movingConn moves the line in a request for a change of membership, which comes in one write.
type movingConn struct {
	net.Conn
	rig *realRig
}

func (c movingConn) Write(request []byte) (int, error) {
	at := agentsLine.FindIndex(request)
	if at == nil {
		return c.Conn.Write(request)
	}
	line := c.rig.moveLine(request[at[0]:at[1]])
	moved := slices.Concat(request[:at[0]], line, request[at[1]:])
	// The line and the request each begin with their length.
	binary.BigEndian.PutUint32(moved[at[0]-4:], uint32(len(line)))
	binary.BigEndian.PutUint32(moved, uint32(len(moved)-4))
	if _, err := c.Conn.Write(moved); err != nil {
		return 0, err
	}
	return len(request), nil
}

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

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/test/sim/loopback"
)

// machine is the pod of one server.
type machine struct {
	loopback.Machine
	rig      *realRig
	shutDown func()
}

// Dial is only ever asked for the agent's own server.
func (m *machine) Dial(ctx context.Context, network, _ string) (net.Conn, error) {
	conn, err := m.Container.Dial(ctx, network, m.At(m.rig.ports.client))
	if err != nil {
		return nil, err
	}
	return movingConn{conn, m.rig}, nil
}

// Start does the work of zkServer.sh. With setpriv, the server ends even if the test is killed.
func (m *machine) Start(command agent.Command, output io.Writer) (agent.Child, error) {
	return m.Launch(output, func() (agent.Command, error) { return m.prepare(command) })
}

func (m *machine) prepare(command agent.Command) (agent.Command, error) {
	variables := map[string]string{}
	for _, variable := range command.Env {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	config := filepath.Join(variables["ZOOCFGDIR"], "zoo.cfg")
	if err := m.rig.moveFiles(config); err != nil {
		return agent.Command{}, err
	}
	return agent.Command{Path: "setpriv", Args: slices.Concat(
		[]string{"--pdeathsig", "KILL", m.rig.java + "/bin/java", "-Xmx96m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", m.rig.classPath},
		strings.Fields(variables["SERVER_JVMFLAGS"]), []string{"org.apache.zookeeper.server.quorum.QuorumPeerMain", config},
	)}, nil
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

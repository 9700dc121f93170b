package member

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/gluster/brick"
)

// callTimeout is shorter than the operator's own deadline, so that it learns the cause of a silence.
const callTimeout = 900 * time.Millisecond

// procedure is one of the SunRPC calls that Gluster's clients make.
type procedure struct{ program, version, number uint32 }

var (
	pingProcedure = procedure{123451501, 1, 2}
	portByBrick   = procedure{34123456, 1, 1}
)

// call asks the server on a port of this pod, and returns the whole reply.
func (p procedure) call(port int, secure *tls.Config, arguments []byte) ([]byte, error) {
	return p.callAt("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)), secure, arguments)
}

func (p procedure) callAt(network, address string, secure *tls.Config, arguments []byte) ([]byte, error) {
	const lastFragment, rpcVersion, headerSize, longestReply = 1 << 31, 2, 40, 1024
	conn, err := net.DialTimeout(network, address, callTimeout)
	if err != nil {
		return nil, err
	}
	if secure != nil {
		conn = tls.Client(conn, secure)
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(callTimeout))
	header := [11]uint32{lastFragment | uint32(headerSize+len(arguments)), 1, 0, rpcVersion, p.program, p.version, p.number}
	request, _ := binary.Append(nil, binary.BigEndian, header) // It fails only for types of no fixed size.
	if _, err := conn.Write(append(request, arguments...)); err != nil {
		return nil, err
	}
	var length uint32
	if err := binary.Read(conn, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	reply := make([]byte, min(length&^lastFragment, longestReply))
	_, err = io.ReadFull(conn, reply)
	return reply, err
}

// ping is how clients tell that a brick is alive. The kernel would accept a connection for one that hangs.
func ping(port int, secure *tls.Config) error {
	if _, err := pingProcedure.call(port, secure, nil); err != nil {
		return fmt.Errorf("its brick does not answer: %w", channel.RootCause(err))
	}
	return nil
}

// advertisedPort is where glusterd sends a client that looks for the brick. It is 0 for nowhere.
func advertisedPort(path string, secure *tls.Config) (int, error) {
	const replySize = 40
	name := append(binary.BigEndian.AppendUint32(nil, uint32(len(path))), path...)
	reply, err := portByBrick.call(brick.ManagementPort, secure, append(name, make([]byte, -len(path)&3)...))
	if err != nil {
		return 0, err
	}
	if len(reply) != replySize {
		return 0, errors.New("glusterd did not take the question")
	}
	return int(binary.BigEndian.Uint32(reply[replySize-4:])), nil
}

package member

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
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
	quotadLookup  = procedure{29852134, 1, 1}
)

// call asks the server on a port of this pod, and returns the whole reply.
func (m *Member) call(p procedure, port int, arguments []byte) ([]byte, error) {
	return p.callAt(m.host, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)), m.secure.Load(), arguments)
}

func (p procedure) callAt(over channel.Network, network, address string, secure *tls.Config, arguments []byte) ([]byte, error) {
	const lastFragment, rpcVersion, headerSize, longestReply = 1 << 31, 2, 40, 1024
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	conn, err := over.Dial(ctx, network, address)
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
func (m *Member) ping(port int) error {
	if _, err := m.call(pingProcedure, port, nil); err != nil {
		return fmt.Errorf("its brick does not answer: %w", channel.RootCause(err))
	}
	return nil
}

// advertisedPort is where glusterd sends a client that looks for the brick. It is 0 for nowhere.
func (m *Member) advertisedPort(path string) (int, error) {
	const replySize = 40
	reply, err := m.call(portByBrick, brick.ManagementPort, opaque([]byte(path)))
	if err != nil {
		return 0, err
	}
	if len(reply) != replySize {
		return 0, errors.New("glusterd did not take the question")
	}
	return int(binary.BigEndian.Uint32(reply[replySize-4:])), nil
}

// lookupOfRoot is the arguments with which a brick would ask quotad about the top of a volume.
func lookupOfRoot(volume string) []byte {
	const key = "volume-uuid" // Its value is the volume's name.
	dictionary, _ := binary.Append(nil, binary.BigEndian, []uint32{1, uint32(len(key)), uint32(len(volume) + 1)})
	// Its ID is 1. It has no parent, no flags and no name.
	root := [16 + 16 + 4 + 4]byte{15: 1}
	return append(root[:], opaque(append(dictionary, key+"\x00"+volume+"\x00"...))...)
}

// opaque is XDR's form for bytes of any length.
func opaque(data []byte) []byte {
	return slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data, make([]byte, -len(data)&3))
}

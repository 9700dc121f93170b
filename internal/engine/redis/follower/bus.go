package follower

import (
	"bufio"
	"encoding/binary"
	"net"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
)

// busMessage is one of the cluster bus that has no gossip. Its form has not changed since Redis 4, in either distribution.
type busMessage struct {
	Signature                         [4]byte
	Length                            uint32
	Version, Port, Type, Gossip       uint16
	CurrentEpoch, ConfigEpoch, Offset uint64
	Sender                            [40]byte
	Slots                             [slots.Count / 8]byte
	_                                 [120]byte // Its primary, its IP, and room for more.
	BusPort, Flags                    uint16
	_                                 [4]byte // The cluster's state, which is ok, and flags for failovers.
}

const (
	ping, pong, meet = 0, 1, 2
	primaryFlag      = 1
	// typeEnd is how much of a message tells its length and its type.
	typeEnd = 14
)

func pongOf(shard int, owned slots.Set) *busMessage {
	message := &busMessage{
		Signature: [4]byte([]byte("RCmb")), Length: uint32(binary.Size(busMessage{})), Version: 1, Port: node.FeedPort, Type: pong,
		CurrentEpoch: node.StandInEpoch(shard), ConfigEpoch: node.StandInEpoch(shard), Sender: [40]byte([]byte(node.StandIn(shard))),
		BusPort: uint16(node.StandInBusPort(shard)), Flags: primaryFlag,
	}
	for slot := range owned.Each() {
		message.Slots[slot/8] |= 1 << (slot % 8)
	}
	return message
}

// answerPings keeps a stand-in alive. A server that took it for failed would call the cluster down, and go on doing so for 5 s after the cut-over.
func answerPings(conn net.Conn, answer *busMessage) {
	for from := bufio.NewReader(conn); ; {
		head, err := from.Peek(typeEnd)
		if err != nil {
			return
		}
		length, kind := binary.BigEndian.Uint32(head[4:]), binary.BigEndian.Uint16(head[typeEnd-2:])
		if _, err = from.Discard(max(int(length), typeEnd)); err == nil && (kind == ping || kind == meet) {
			err = binary.Write(conn, binary.BigEndian, answer)
		}
		if err != nil {
			return
		}
	}
}

package member

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/zookeeper/peer"
)

// A server that follows a source observes an ensemble of one made-up voter, which its agent plays on loopback. In an election that
// stand-in says that it leads, and its quorum port is passed on to the source's real leader.
//
// So the server never speaks to the source's election ports. There a voter would take any newer membership from it, and be lost to its own ensemble.
const (
	standIn                                = peer.ID(1)
	standInQuorumPort, standInElectionPort = 12888, 13888
	// highestID is the last that a server may have if znodes have a TTL.
	highestID = 254
)

// guestID is the server's number as the source's leader sees it.
func (m *Member) guestID() peer.ID { return peer.ID(highestID - m.host.Ordinal()) }

// observerSettings turn off what would let the source's membership replace the stand-in.
var observerSettings = map[string]string{"reconfigEnabled": "false", "sslQuorum": "false", "quorumListenOnAllIPs": "false", "syncEnabled": "true"}

// writeObserverConfig gives the membership the version 0, so that it never counts as one that the member was part of. It needs mu.
func (m *Member) writeObserverConfig(settings map[string]string) error {
	maps.Copy(settings, observerSettings)
	membership := peer.Membership{Voters: []peer.ID{standIn}, Observers: []peer.ID{m.guestID()}}
	return m.disk.writeConfig(m.guestID(), settings, membership, func(id peer.ID, seat peer.Seat) string {
		if id == standIn {
			return fmt.Sprintf("server.%d=%s:%d:%d:%s", id, agent.Loopback, standInQuorumPort, standInElectionPort, seat)
		}
		return formatServer(id, agent.Loopback, seat, !m.stored.Get().Settings.Stage().TakesPlaintext())
	})
}

// vote is an election's notification, in the form that has no membership.
type vote struct {
	State                                  int32
	Leader, Zxid, ElectionEpoch, PeerEpoch int64
	Form                                   int32
}

const stateLeading = 2

// answerElection tells the server that the stand-in leads, each time that it asks.
func answerElection(_ context.Context, conn net.Conn) {
	from := bufio.NewReader(conn)
	_, err := from.Discard(16) // The protocol's version and the caller's number. Its address follows as a first frame.
	for first := true; err == nil; first = false {
		var length uint32
		if err = binary.Read(from, binary.BigEndian, &length); err == nil {
			_, err = from.Discard(int(length))
		}
		if err == nil && !first {
			answer := vote{State: stateLeading, Leader: int64(standIn), Form: 1}
			err = errors.Join(binary.Write(conn, binary.BigEndian, int32(binary.Size(answer))), binary.Write(conn, binary.BigEndian, answer))
		}
	}
}

// leaderInfo is the type of a leader's first packet.
const leaderInfo = 17

// relay passes the server's connection on to a leader, until either ends.
func relay(ctx context.Context, server, leader net.Conn, greeted func(error)) {
	defer func() { _ = leader.Close() }()
	defer context.AfterFunc(ctx, func() { _ = leader.Close() })()
	go func() {
		_, _ = io.Copy(leader, server)
		_ = leader.Close()
	}()
	from := bufio.NewReader(leader)
	if first, err := from.Peek(4); err != nil || binary.BigEndian.Uint32(first) != leaderInfo {
		greeted(errors.New("the source's leader hangs up on an observer. If that lasts, its quorum port demands TLS or SASL, and cannot be followed"))
		return
	}
	greeted(nil)
	_, _ = io.Copy(server, from)
}

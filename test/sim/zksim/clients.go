package zksim

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/test/sim"
)

// The parts of the client protocol that the agent uses.
const (
	opReconfig         = 16
	connectionLoss     = -4
	badArguments       = -8
	newConfigNoQuorum  = -13
	reconfigInProgress = -14
	badVersion         = -103
)

func (s *server) accept() sim.Session {
	var connected bool
	return func(input []byte) (used int, reply []byte, hangUp bool) {
		switch {
		case !s.loaded || len(input) < 4:
			return 0, nil, false
		case string(input) == "srvr" || string(input) == "mntr":
			return len(input), s.describe(string(input)), true
		case s.mode() == peer.NotServing:
			return len(input), nil, true
		}
		for len(input)-used >= 4 {
			end := used + 4 + int(binary.BigEndian.Uint32(input[used:]))
			answer := slices.Concat(make([]byte, 4), []byte{0, 0, 0x27, 0x10, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 16}, make([]byte, 16))
			if connected {
				answer = s.answer(input[used+4 : end])
			}
			used, connected, reply = end, true, append(binary.BigEndian.AppendUint32(reply, uint32(len(answer))), answer...)
		}
		return used, reply, false
	}
}

func (s *server) describe(word string) []byte {
	switch {
	case s.mode() == peer.NotServing:
		return []byte("This ZooKeeper instance is not currently serving requests\n")
	case word == "mntr":
		return fmt.Appendf(nil, "zk_server_state\t%s\nzk_synced_followers\t%d\n", s.mode(), s.syncedVoters()-1)
	}
	return fmt.Appendf(nil, "Zookeeper version: %s-built\nZxid: %#x\nMode: %s\n", s.pod.Release.Version, s.applied.zxid(), s.mode())
}

func (s *server) answer(request []byte) []byte {
	var failure int32
	if binary.BigEndian.Uint32(request[4:]) == opReconfig {
		failure = s.reconfigure(parseChange(request[8:]))
	}
	const emptyDataAndStat = 4 + 68
	return slices.Concat(binary.BigEndian.AppendUint32(slices.Concat(request[:4], make([]byte, 8)), uint32(failure)), make([]byte, emptyDataAndStat))
}

func parseChange(body []byte) peer.Change {
	var lists [3]string
	for i := range lists {
		length := max(int32(binary.BigEndian.Uint32(body)), 0)
		lists[i], body = string(body[4:4+length]), body[4+length:]
	}
	change, id := peer.Change{Version: int64(binary.BigEndian.Uint64(body))}, lists[1]
	if joining := serverLine.FindStringSubmatch(lists[0]); joining != nil {
		id, change.Seat = joining[1], peer.Seat(joining[2])
	}
	number, _ := strconv.Atoi(id)
	change.Server = peer.ID(number)
	return change
}

// reconfigure leaves half of the changes proposed only, for the next ticks and their faults.
func (s *server) reconfigure(change peer.Change) (failure int32) {
	leader := s
	if s.term == nil {
		if leader = s.leader; !s.inTouch() {
			return connectionLoss
		}
	}
	if leader.disk.Full() {
		return badArguments
	}
	if failure = leader.propose(change); failure != 0 {
		return failure
	}
	if s.world.Roll(2) == 0 {
		leader.broadcast()
	}
	if s.save(); leader.disk.committed.Version == change.Version {
		return connectionLoss
	}
	return 0
}

package redissim

import (
	"cmp"
	"crypto/sha1"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
)

const nodesFile = "nodes.conf"

var errNodesFile = errors.New("Unrecoverable error: corrupted cluster config file") //nolint:staticcheck // These are the server's words.

func (s *server) loadTable() error {
	s.table = newTable(fmt.Sprintf("%x", sha1.Sum(fmt.Append(nil, s.world.NewID("node"), s.world.Roll(1000)))))
	if !s.model.sharded {
		s.self.slots, s.clusterOK = slots.All(), true
		if address, port, follows := strings.Cut(s.config["replicaof"], " "); follows {
			s.self.replica, s.self.slots, s.primaryIP, s.primaryPort = true, nil, address, number(port)
		}
		return nil
	}
	if text := s.disk.Text(nodesFile); text != "" {
		if err := s.parse(text); err != nil {
			return err
		}
	}
	s.self.ip, s.primaryPort = s.ip, node.Port
	s.primaryIP = s.leaderOf(s.self).ip
	return s.saveTable()
}

func (s *server) parse(text string) error {
	s.peers, s.self = nil, nil
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) == 5 && fields[0] == "vars" {
			s.currentEpoch, s.lastVote = uint64(number(fields[2])), uint64(number(fields[4]))
			continue
		}
		if len(fields) < 8 || len(fields[0]) != 40 {
			return errNodesFile
		}
		flags := strings.Split(fields[2], ",")
		p := &peer{id: fields[0], replica: slices.Contains(flags, "slave"), follows: strings.TrimPrefix(fields[3], "-"), epoch: uint64(number(fields[6]))}
		p.ip, _, _ = strings.Cut(fields[1], ":")
		_, p.hostname, _ = strings.Cut(fields[1], ",")
		p.failed, p.failedAt = slices.Contains(flags, "fail"), s.world.Now()
		for _, field := range fields[8:] {
			if slot, id, open := strings.Cut(strings.Trim(field, "[]"), "->-"); open {
				s.migrating[id] = s.migrating[id].Union(slots.Of(number(slot)))
			} else if slot, id, open := strings.Cut(strings.Trim(field, "[]"), "-<-"); open {
				s.importing[id] = s.importing[id].Union(slots.Of(number(slot)))
			} else {
				first, last, _ := strings.Cut(field, "-")
				p.slots = p.slots.Union(rangesIn([]string{first, cmp.Or(last, first)}))
			}
		}
		if s.peers = append(s.peers, p); slices.Contains(flags, "myself") {
			s.self = p
		}
	}
	if s.self == nil {
		return errNodesFile
	}
	return nil
}

// saveTables ends a server that cannot, as the real one ends.
func (m *model) saveTables() {
	for _, s := range slices.Clone(m.servers) {
		if m.sharded && s.saveTable() != nil {
			s.process.Exit(1, "Fatal: can't update cluster config file.")
		}
	}
}

func (s *server) saveTable() error {
	text := s.lines(false) + fmt.Sprintf("vars currentEpoch %d lastVoteEpoch %d\n", s.currentEpoch, s.lastVote)
	if text == s.saved {
		return nil
	}
	s.saved = text
	return s.disk.Write(nodesFile, []byte(text))
}

// nodes is CLUSTER NODES.
func (s *server) nodes() string {
	text := s.lines(true)
	for _, pending := range s.meeting {
		text += fmt.Sprintf("%040d %s:6379@16379 handshake - 0 0 0 disconnected\n", 0, pending.ip)
	}
	return text
}

// lines leaves out of the file what changes without making the server save it.
func (s *server) lines(live bool) string {
	var text []byte
	s.self.hostname = s.config[hostnameSetting]
	for _, p := range s.peers {
		flags := flag(p == s.self, "myself,", "") + flag(p.replica, "slave", "master") + flag(live && p.suspected, ",fail?", "") + flag(p.failed, ",fail", "") + flag(p.ip == "", ",noaddr", "")
		var pingSent int64
		if live && p.pingSent != 0 {
			pingSent = time.Now().Add(p.pingSent - s.world.Now()).UnixMilli()
		}
		text = append(text, p.id+" "+p.ip+":6379@16379,"+p.hostname+" "+flags+" "+cmp.Or(p.follows, "-")+" "+strconv.FormatInt(pingSent, 10)+" 0 "...)
		text = append(strconv.AppendUint(text, s.leaderOf(p).epoch, 10), flag(!live || p.linked || p == s.self, " connected", " disconnected")...)
		for _, owned := range p.slots {
			text = append(text, " "+strconv.Itoa(owned.First)+"-"+strconv.Itoa(owned.Last)...)
		}
		if p == s.self {
			text = s.importing.appendTo(s.migrating.appendTo(text, "->-"), "-<-")
		}
		text = append(text, '\n')
	}
	return string(text)
}

func (m markers) appendTo(text []byte, arrow string) []byte {
	for _, id := range slices.Sorted(maps.Keys(m)) {
		for slot := range m[id].Each() {
			text = append(append(strconv.AppendInt(append(text, " ["...), int64(slot), 10), arrow...), id+"]"...)
		}
	}
	return text
}

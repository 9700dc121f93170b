package redissim

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/engine/redis/slots"
)

// banTime is how long CLUSTER FORGET keeps gossip from bringing a node back.
const banTime = time.Minute

var errUnknownNode = errors.New("ERR Unknown node")

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func rangesIn(bounds []string) (set slots.Set) {
	for pair := range slices.Chunk(bounds, 2) {
		set = set.Union(slots.Set{{First: number(pair[0]), Last: number(pair[1])}})
	}
	return set
}

func (s *server) answerCluster(name string, args []string) reply {
	switch name {
	case "MYID":
		return bulk(s.self.id)
	case "INFO":
		return bulk("cluster_state:" + flag(s.clusterOK, "ok", "fail") + "\r\n")
	case "NODES":
		return bulk(s.nodes())
	case "COUNTKEYSINSLOT":
		return integer(len(s.data.namesIn(number(args[0]))))
	case "GETKEYSINSLOT":
		return words(s.data.namesIn(number(args[0]))...)
	case "MIGRATION":
		return s.answerMigration(args)
	}
	s.tableChanged = true
	switch name {
	case "MEET":
		if !slices.ContainsFunc(s.meeting, func(h handshake) bool { return h.ip == args[0] }) {
			s.meeting = append(s.meeting, handshake{ip: args[0], until: s.world.Now() + nodeTimeout, invites: true})
		}
	case "FORGET":
		return outcome(s.forget(args[0]))
	case "REPLICATE":
		return outcome(s.replicateNode(args[0]))
	case "FAILOVER":
		return outcome(s.failOver(strings.EqualFold(args[0], "TAKEOVER")))
	case "SET-CONFIG-EPOCH":
		return outcome(s.setEpoch(uint64(number(args[0]))))
	case "BUMPEPOCH":
		s.bumpEpoch()
	case "ADDSLOTSRANGE":
		return outcome(s.addSlots(rangesIn(args)))
	case "SETSLOT":
		return outcome(s.setSlot(number(args[0]), args[1], args[len(args)-1]))
	case "SAVECONFIG":
		s.saved = ""
	default:
		return unknown("CLUSTER "+name, args)
	}
	return ok
}

func (s *server) forget(id string) error {
	switch gone := s.find(id); {
	case gone == nil:
		return errUnknownNode
	case gone == s.self:
		return errors.New("ERR I tried hard but I can't forget myself")
	case s.self.follows == id:
		return errors.New("ERR Can't forget my master")
	default:
		s.drop(gone)
		s.banned[id] = s.world.Now() + banTime
		return nil
	}
}

func (s *server) replicateNode(id string) error {
	primary := s.find(id)
	switch {
	case primary == nil:
		return errUnknownNode
	case primary == s.self || primary.replica:
		return errors.New("ERR I can only replicate another master")
	case !s.self.replica && (!s.self.slots.Empty() || s.data.keys() > 0):
		return errors.New("ERR To set a master the node must be empty and without assigned slots")
	}
	s.follow(primary)
	return nil
}

func (s *server) failOver(withoutVote bool) error {
	switch {
	case s.self.follows == "":
		return errors.New("ERR You should send CLUSTER FAILOVER to a replica")
	case withoutVote:
		s.bumpEpoch()
		s.promote()
		s.saveAndBroadcast()
	default:
		s.canvass(true)
	}
	return nil
}

func (s *server) setEpoch(epoch uint64) error {
	if len(s.peers)+len(s.meeting) > 1 || s.self.epoch != 0 {
		return errors.New("ERR The user can assign a config epoch only once, and only when the node does not know any other node")
	}
	s.self.epoch, s.currentEpoch = epoch, max(s.currentEpoch, epoch)
	return nil
}

func (s *server) addSlots(set slots.Set) error {
	if slices.ContainsFunc(s.peers, func(p *peer) bool { return overlap(p.slots, set) }) {
		return errors.New("ERR Slot is already busy")
	}
	s.importing.clear(set)
	s.give(set, s.self)
	s.updateState()
	return nil
}

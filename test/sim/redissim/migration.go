package redissim

import (
	"errors"
	"slices"
	"strings"

	"drover.dev/drover/internal/engine/redis/slots"
)

// setSlot is CLUSTER SETSLOT.
func (s *server) setSlot(slot int, action, id string) error {
	set, named := slots.Set{{First: slot, Last: slot}}, s.find(id)
	switch {
	case s.self.replica:
		return errors.New("ERR Please use SETSLOT only with masters")
	case action == "STABLE":
		s.migrating.clear(set)
		s.importing.clear(set)
		return nil
	case named == nil:
		return errUnknownNode
	case named.replica:
		return errors.New("ERR Target node is not a master")
	case action == "NODE":
		return s.setOwner(set, named)
	case s.self.slots.Has(slot) != (action == "MIGRATING"):
		return errors.New("ERR only the owner of a slot can migrate it, and only another can import it")
	}
	open := s.importing
	if action == "MIGRATING" {
		open = s.migrating
	}
	open.clear(set)
	open[id] = open[id].Union(set)
	return nil
}

func (s *server) setOwner(slot slots.Set, owner *peer) error {
	hasKeys := len(s.data.namesIn(slot[0].First)) > 0
	if hasKeys && owner != s.self && overlap(s.self.slots, slot) {
		return errors.New("ERR Can't assign hashslot to a different node while I still hold keys for this hash slot")
	}
	if !hasKeys {
		s.migrating.clear(slot)
	}
	if s.give(slot, owner); owner == s.self && s.importing.peerOf(slot[0].First) != "" {
		s.importing.clear(slot)
		s.bumpEpoch()
		s.updateState()
		s.broadcast()
	}
	return nil
}

// migrate is MIGRATE. That and RESTORE are writes, so a closed gate refuses them.
func (s *server) migrate(ip string, names []string) error {
	for _, name := range names {
		key, target := keyNamed(name), s.peerAt(ip)
		switch slot := slotOf(key); {
		case s.data[key] == 0:
			continue
		case s.self.replica || !s.clusterOK || !s.open() || s.paused() || s.diskError():
			return errors.New("ERR the source takes no writes")
		case target == nil || !target.takesWrites() || !target.self.slots.Has(slot) && target.importing.peerOf(slot) == "":
			return errors.New("ERR Target instance replied with error")
		}
		s.world.Tally["key migrated"]++
		s.model.carry(key, s, target)
	}
	return nil
}

// answerMigration is CLUSTER MIGRATION. A move takes no time: the servers either finish it or roll it back.
func (s *server) answerMigration(args []string) reply {
	switch action := strings.ToUpper(args[0]); {
	case !s.runs("8.4"):
		return unknown("CLUSTER MIGRATION", args)
	case action == "STATUS":
		return array(s.imports...)
	case action == "CANCEL":
		return integer(0)
	}
	state, cause := "completed", ""
	if err := s.importSlots(rangesIn(args[1:])); err != nil {
		state, cause = "failed", err.Error()
	}
	s.imports, s.tableChanged = append(s.imports, words("id", s.world.NewID("task-"), "state", state, "last_error", cause)), true
	return bulk("task")
}

func (s *server) importSlots(set slots.Set) error {
	at := slices.IndexFunc(s.peers, func(p *peer) bool { return p != s.self && set.Minus(p.slots).Empty() })
	if at < 0 || !s.peers[at].linked {
		return errors.New("no one source owns the slots")
	}
	source := s.peerAt(s.peers[at].ip)
	switch {
	case source == nil || source.self.id != s.peers[at].id || source.find(s.self.id) == nil:
		return errors.New("the two do not reach each other")
	case source.self.replica || s.self.replica || !set.Minus(source.self.slots).Empty():
		return errors.New("the source does not own the slots")
	case source.paused() || s.paused() || s.diskError():
		return errors.New("one of the two takes no writes")
	}
	s.world.Tally["atomic move"]++
	s.deleteKeys(set)
	for key, held := range source.data {
		if held != 0 && set.Has(slotOf(key)) {
			s.model.carry(key, source, s)
		}
	}
	s.receive(source, false)
	s.give(set, s.self)
	s.bumpEpoch()
	s.broadcast()
	return nil
}

package redissim

import (
	"context"
	"errors"

	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/engine/redis/step"
)

var errNotPrimary = errors.New("ERR Please use SETSLOT only with masters")

// primaryNamed checks both ends of CLUSTER SETSLOT.
func (s *server) primaryNamed(id string) (*peer, error) {
	switch named := s.find(id); {
	case s.self.replica:
		return nil, errNotPrimary
	case named == nil:
		return nil, errUnknownNode
	case named.replica:
		return nil, errors.New("ERR Target node is not a master")
	default:
		return named, nil
	}
}

// Mark is a pipeline, so it marks the slots that it can even when it fails.
func (c connection) Mark(_ context.Context, set slots.Set, marker step.Marker, id string) error {
	return c.send(func(s *server) error {
		if marker == step.Stable {
			if s.self.replica {
				return errNotPrimary
			}
			s.migrating.clear(set)
			s.importing.clear(set)
			return nil
		}
		if _, err := s.primaryNamed(id); err != nil {
			return err
		}
		open, fit := s.importing, set.Minus(s.self.slots)
		if marker == step.Migrating {
			open, fit = s.migrating, set.Intersect(s.self.slots)
		}
		if open.clear(fit); !fit.Empty() {
			open[id] = open[id].Union(fit)
		}
		if !fit.Equal(set) {
			return errors.New("ERR only the owner of a slot can migrate it, and only another can import it")
		}
		return nil
	})
}

func (c connection) SetOwner(_ context.Context, set slots.Set, id string) error {
	return c.send(func(s *server) error {
		owner, err := s.primaryNamed(id)
		if err != nil {
			return err
		}
		var held slots.Set
		for slot := range s.data.count(set) {
			held = held.Union(slots.Of(slot))
		}
		s.migrating.clear(set.Minus(held))
		if owner == s.self {
			imported := overlap(s.importing.all(), set)
			s.importing.clear(set)
			s.give(set, owner)
			s.bumpEpoch()
			if s.updateState(); imported {
				s.broadcast()
			}
			return nil
		}
		kept := held.Intersect(s.self.slots)
		if s.give(set.Minus(kept), owner); !kept.Empty() {
			return errors.New("ERR Can't assign hashslot to a different node while I still hold keys for this hash slot")
		}
		return nil
	})
}

func (c connection) CountKeys(_ context.Context, set slots.Set) (counts map[int]int, err error) {
	err = c.send(func(s *server) error {
		counts = s.data.count(set)
		return nil
	})
	return counts, err
}

func (c connection) Migrate(_ context.Context, set slots.Set, to step.Peer) error {
	return c.send(func(s *server) error {
		for key, held := range s.data {
			slot := slotOf(key)
			if held == 0 || !set.Has(slot) {
				continue
			}
			// MIGRATE and RESTORE are writes, so a closed gate refuses them.
			target := s.peerAt(to.IP)
			switch {
			case s.self.replica || !s.clusterOK || !s.open:
				return errors.New("ERR the source takes no writes")
			case !target.takesWrites() || !target.self.slots.Has(slot) && target.importing.peerOf(slot) == "":
				return errors.New("ERR Target instance replied with error")
			}
			c.model.world.Tally["key migrated"]++
			c.model.carry(key, s, target)
		}
		return nil
	})
}

// MoveAtomically takes no time: the servers either finish such a move or roll it back.
func (c connection) MoveAtomically(_ context.Context, set slots.Set, to step.Peer) error {
	return c.send(func(s *server) error {
		target := s.peerAt(to.IP)
		if target == nil || target.self.id != to.ID || target.self.replica || s.self.replica {
			return errors.New("the server's migration ended as failed: the two are not primaries that reach each other")
		}
		source := target.find(s.self.id)
		if source == nil || !source.linked || s.find(to.ID) == nil || !set.Minus(source.slots).Empty() || !set.Minus(s.self.slots).Empty() {
			return errors.New("the server's migration ended as failed: the source does not own the slots")
		}
		c.model.world.Tally["atomic move"]++
		target.deleteKeys(set)
		for key, held := range s.data {
			if held != 0 && set.Has(slotOf(key)) {
				c.model.carry(key, s, target)
			}
		}
		target.receive(s, false)
		target.give(set, target.self)
		target.bumpEpoch()
		target.broadcast()
		return nil
	})
}

func (c connection) CancelAtomicMoves(context.Context) error {
	return c.send(func(*server) error { return nil })
}

// LargestKey finds none, since the model's keys have no size.
func (c connection) LargestKey(context.Context, map[int]int) (string, int64, error) {
	return "", 0, c.send(func(*server) error { return nil })
}

func (c connection) SearchIndexes(context.Context) ([]string, error) {
	return nil, c.send(func(*server) error { return nil })
}

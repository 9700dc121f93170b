package redissim

import (
	"context"
	"errors"
	"slices"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
)

// banTime is how long CLUSTER FORGET keeps gossip from bringing a node back.
const banTime = time.Minute

var errUnknownNode = errors.New("ERR Unknown node")

func (connection) Close() {}

func (c connection) Info(context.Context) (info node.Info, err error) {
	err = c.send(func(s *server) error {
		info = s.info()
		return nil
	})
	return info, err
}

func (c connection) View(context.Context) (view node.View, err error) {
	err = c.send(func(s *server) error {
		view = s.view()
		return nil
	})
	return view, err
}

func (c connection) Meet(_ context.Context, ip string) error {
	return c.send(func(s *server) error {
		if !slices.ContainsFunc(s.meeting, func(h handshake) bool { return h.ip == ip }) {
			s.meeting = append(s.meeting, handshake{ip: ip, until: s.world.Now() + nodeTimeout, invites: true})
		}
		return nil
	})
}

func (c connection) Forget(_ context.Context, id string) error {
	return c.send(func(s *server) error {
		switch gone := s.find(id); {
		case gone == s.self:
			return errors.New("ERR I tried hard but I can't forget myself")
		case s.self.follows == id:
			return errors.New("ERR Can't forget my master")
		case gone != nil:
			s.drop(gone)
			s.banned[id] = s.world.Now() + banTime
		}
		return nil
	})
}

func (c connection) Replicate(_ context.Context, id string) error {
	return c.send(func(s *server) error {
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
	})
}

func (c connection) TakeOver(context.Context) error {
	return c.send(func(s *server) error {
		if s.self.follows == "" {
			return errors.New("ERR You should send CLUSTER FAILOVER to a replica")
		}
		s.takeOver()
		return nil
	})
}

func (s *server) takeOver() {
	s.bumpEpoch()
	s.promote()
	s.broadcast()
}

func (c connection) SetEpoch(_ context.Context, epoch uint64) error {
	return c.send(func(s *server) error {
		if len(s.peers)+len(s.meeting) > 1 || s.self.epoch != 0 {
			return errors.New("ERR The user can assign a config epoch only once, and only when the node does not know any other node")
		}
		s.self.epoch, s.currentEpoch = epoch, max(s.currentEpoch, epoch)
		return nil
	})
}

func (c connection) BumpEpoch(context.Context) error {
	return c.send(func(s *server) error {
		s.bumpEpoch()
		return nil
	})
}

func (c connection) AddSlots(_ context.Context, set slots.Set) error {
	return c.send(func(s *server) error {
		if slices.ContainsFunc(s.peers, func(p *peer) bool { return overlap(p.slots, set) }) {
			return errors.New("ERR Slot is already busy")
		}
		s.importing.clear(set)
		s.give(set, s.self)
		s.updateState()
		return nil
	})
}

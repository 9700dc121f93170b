package redissim

import (
	"context"
	"errors"
	"fmt"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/pki"
)

var errTimeout = errors.New("timed out")

// fleet implements step.Fleet. As in life, an agent's verb goes to whoever has the IP.
type fleet struct{ *model }

func (f fleet) call(peer step.Peer) (*agent, error) {
	if err := f.world.Command(); err != nil {
		return nil, err
	}
	if a := f.agentOf(f.world.Ask(peer.IP)); a != nil {
		return a, nil
	}
	return nil, errTimeout
}

func (f fleet) Configure(_ context.Context, peer step.Peer, settings node.Settings) error {
	a, err := f.call(peer)
	if err == nil {
		a.configure(settings)
	}
	return err
}

func (fleet) Certify(context.Context, step.Peer, pki.Issued) error { return errors.ErrUnsupported }

func (fleet) Amend(context.Context, step.Peer, node.Amendment) error { return errors.ErrUnsupported }

func (f fleet) Grant(_ context.Context, peer step.Peer, token node.Token) error {
	a, err := f.call(peer)
	if err != nil {
		return err
	}
	return a.grant(token)
}

func (f fleet) HandOver(_ context.Context, peer step.Peer, heirID string) error {
	a, err := f.call(peer)
	if err != nil {
		return err
	}
	return a.handOver(heirID)
}

func (f fleet) Server(_ context.Context, peer step.Peer) (step.Server, error) {
	switch a, err := f.call(peer); {
	case err != nil:
		return nil, err
	case !a.server.up():
		return nil, errors.New("connection refused")
	case a.server.self.id != peer.ID:
		return nil, fmt.Errorf("another node than %s answers at %s", peer.Name, peer.IP)
	}
	return connection{f.model, peer.IP}, nil
}

// connection implements step.Server. Like the real client, it dials its address again when it has lost the server.
type connection struct {
	model *model
	ip    string
}

func (c connection) send(command func(*server) error) error {
	a, err := fleet{c.model}.call(step.Peer{IP: c.ip})
	if err != nil {
		return err
	}
	if !a.server.up() {
		return errors.New("connection refused")
	}
	return command(a.server)
}

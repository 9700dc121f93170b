package step

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
)

var errChanged = errors.New("its role has changed since it was observed")

// Meet has a server contact others. That makes them known, mends their addresses, and tells them its own state.
type Meet struct {
	Peer   Peer
	Others []Peer
	// Hurry means that gossip would soon do the same.
	Hurry bool
}

// About describes the step.
func (m Meet) About() lifecycle.About {
	names := make([]string, len(m.Others))
	for i, other := range m.Others {
		names[i] = other.Name
	}
	message := fmt.Sprintf("introducing %s to %s", m.Peer.Name, strings.Join(names, ", "))
	return lifecycle.About{Reason: "Meet", Message: message, Member: m.Peer.Name, Routine: m.Hurry}
}

// Run does the step.
func (m Meet) Run(ctx context.Context, dial Dialer) error {
	return with(ctx, dial, m.Peer, func(server Server) error {
		for _, other := range m.Others {
			if err := server.Meet(ctx, other.IP); err != nil {
				return err
			}
		}
		return nil
	})
}

// Forget drops nodes that no longer exist from a server's view.
type Forget struct {
	Peer Peer
	IDs  []string
}

// About describes the step.
func (f Forget) About() lifecycle.About {
	return lifecycle.About{Reason: "Forget", Message: fmt.Sprintf("having %s forget %d former members", f.Peer.Name, len(f.IDs)), Member: f.Peer.Name}
}

// Run does the step.
func (f Forget) Run(ctx context.Context, dial Dialer) error {
	return with(ctx, dial, f.Peer, func(server Server) error {
		for _, id := range f.IDs {
			if err := server.Forget(ctx, id); err != nil {
				return err
			}
		}
		return nil
	})
}

// Replicate makes a member a replica, which replaces whatever it holds.
type Replicate struct {
	Peer, Primary Peer
	// Follows is whom it followed when it was observed.
	Follows string
	Proof   proof.Proof
}

// About describes the step.
func (r Replicate) About() lifecycle.About {
	return lifecycle.About{Reason: "Replicate", Message: fmt.Sprintf("making %s a replica of %s", r.Peer.Name, r.Primary.Name), Member: r.Peer.Name}
}

// Run does the step. The server itself refuses it for a primary that has slots or keys.
func (r Replicate) Run(ctx context.Context, dial Dialer) error {
	if err := r.Proof.Allows(r.Peer.Name); err != nil {
		return err
	}
	return with(ctx, dial, r.Peer, func(server Server) error {
		view, err := server.View(ctx)
		switch {
		case err != nil:
			return err
		case view.Self().Follows == r.Primary.ID && r.Follows != r.Primary.ID:
			return nil
		case view.Self().Follows != r.Follows:
			return errChanged
		}
		return server.Replicate(ctx, r.Primary.ID)
	})
}

// TakeOver promotes a replica without a vote. Its primary must be known to take no more writes.
type TakeOver struct {
	Peer    Peer
	Follows string
	// Epoch is above any that is known. A server on the cluster bus picks its own.
	Epoch uint64
	// FromSource means that its primary is a stand-in.
	FromSource bool
}

// About describes the step.
func (t TakeOver) About() lifecycle.About {
	if t.FromSource {
		return lifecycle.About{Reason: "TakeOver", Message: "promoting " + t.Peer.Name + " in place of the source", Member: t.Peer.Name}
	}
	return lifecycle.About{
		Reason: "TakeOver", Message: "promoting " + t.Peer.Name + ", since its primary is down and fenced", Member: t.Peer.Name, Destructive: true,
	}
}

// Run does the step.
func (t TakeOver) Run(ctx context.Context, dial Dialer) error {
	return with(ctx, dial, t.Peer, func(server Server) error {
		view, err := server.View(ctx)
		if err != nil {
			return err
		}
		if view.Self().Follows != t.Follows {
			return errChanged
		}
		return server.TakeOver(ctx)
	})
}

// Assign gives a primary slots that no living primary owns.
type Assign struct {
	Peer  Peer
	Slots slots.Set
	// Epoch is above any that is known. It is used if the server has met nobody yet.
	Epoch uint64
	// Primaries are the node IDs from which nothing may be taken.
	Primaries []string
}

// About describes the step.
func (a Assign) About() lifecycle.About {
	if a.Peer.Shard == node.DataGroup {
		return lifecycle.About{Reason: "MakePrimary", Message: "making " + a.Peer.Name + " the primary", Member: a.Peer.Name}
	}
	return lifecycle.About{Reason: "AssignSlots", Message: fmt.Sprintf("giving %s %d slots", a.Peer.Name, a.Slots.Len()), Member: a.Peer.Name}
}

// Run does the step.
func (a Assign) Run(ctx context.Context, dial Dialer) error {
	return with(ctx, dial, a.Peer, func(server Server) error {
		view, err := server.View(ctx)
		if err != nil {
			return err
		}
		if view.Self().Follows != "" {
			return errChanged
		}
		free, held := a.Slots, slots.Set(nil)
		for _, entry := range view {
			free = free.Minus(entry.Slots)
			if !entry.Myself && !slices.Contains(a.Primaries, entry.ID) {
				held = held.Union(entry.Slots.Intersect(a.Slots))
			}
		}
		// The epoch rises first, or a member that remembers the old owner would take the slots away again.
		if len(view) == 1 && view.Self().Epoch == 0 {
			err = server.SetEpoch(ctx, a.Epoch)
		} else {
			err = server.BumpEpoch(ctx)
		}
		if err == nil && !held.Empty() {
			err = server.SetOwner(ctx, held, a.Peer.ID)
		}
		if err == nil && !free.Empty() {
			err = server.AddSlots(ctx, free)
		}
		return err
	})
}

// Outrank gives a primary the highest epoch, so that every member believes its claim.
type Outrank struct {
	Peer Peer
	// Slots are what it owned when it was observed.
	Slots slots.Set
}

// About describes the step.
func (o Outrank) About() lifecycle.About {
	return lifecycle.About{Reason: "RaiseEpoch", Message: "raising the epoch of " + o.Peer.Name + " above what other members remember", Member: o.Peer.Name}
}

// Run does the step.
func (o Outrank) Run(ctx context.Context, dial Dialer) error {
	return with(ctx, dial, o.Peer, func(server Server) error {
		view, err := server.View(ctx)
		if err != nil {
			return err
		}
		if !view.Self().Slots.Equal(o.Slots) {
			return errChanged
		}
		return server.BumpEpoch(ctx)
	})
}

// Unmark clears markers that point at no move.
type Unmark struct {
	Peer  Peer
	Slots slots.Set
}

// About describes the step.
func (u Unmark) About() lifecycle.About {
	return lifecycle.About{Reason: "CloseSlots", Message: fmt.Sprintf("closing %d slots left open on %s", u.Slots.Len(), u.Peer.Name), Member: u.Peer.Name}
}

// Run does the step.
func (u Unmark) Run(ctx context.Context, dial Dialer) error {
	return with(ctx, dial, u.Peer, func(server Server) error { return server.Mark(ctx, u.Slots, Stable, "") })
}

package member

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/engine/zookeeper/source"
	"drover.dev/drover/internal/follow"
)

const (
	sourceInterval = 500 * time.Millisecond
	sourceTimeout  = 5 * time.Second
	// builtInZnodes is how many an empty ensemble has.
	builtInZnodes = 5
	// behindLimit is how long a server of the source may be behind this one only because it is slow.
	behindLimit = 30 * time.Second
)

// follower looks at the source, and plays the stand-in.
type follower struct {
	member *Member
	notes  agent.SourceNotes
	due    agent.Bell
	// znodesOn holds the size of the copy, which a server that does not serve cannot tell.
	znodesOn agent.Note[int64]

	mu   sync.Mutex
	seen peer.Upstream
	// servers is the source's membership, and nil when it is to be read again.
	servers []source.Server
	// linkFault is why the server's last connection did not reach a leader.
	linkFault   error
	behindSince time.Time
	znodes      int64
}

func (f *follower) open(m *Member) error {
	f.member, f.due, f.znodesOn = m, agent.NewBell(), agent.NoteOn[int64](m.host, "znodes")
	return cmp.Or(f.notes.Open(m.host), f.znodesOn.ReadInto(&f.znodes))
}

func (f *follower) setSource(_ context.Context, given follow.Source) error {
	if err := f.notes.Set(given); err != nil {
		return err
	}
	f.update(func() { f.servers, f.linkFault = nil, nil })
	f.due.Ring()
	return nil
}

func (f *follower) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// upstream has no verdict on a source that has not been looked at yet.
func (f *follower) upstream() (seen peer.Upstream) {
	if given := f.notes.Given(); given != nil {
		seen.Given = given.Fingerprint(f.member.host.Key.Password)
	}
	f.update(func() {
		if f.seen.Given == seen.Given {
			seen = f.seen
		}
	})
	return seen
}

func (f *follower) run(ctx context.Context) {
	host := f.member.host
	for listening := false; ctx.Err() == nil; {
		given := f.notes.Given()
		if given == nil {
			f.due.Pause(ctx, time.Hour)
			continue
		}
		var err error
		if !listening {
			err = cmp.Or(host.ServeLoopback(ctx, standInElectionPort, answerElection), host.ServeLoopback(ctx, standInQuorumPort, f.passOn))
			listening = err == nil
		}
		seen := f.look(ctx, source.Source{Source: *given, Dial: f.member.host.Dial})
		seen.Blame(err)
		f.update(func() { f.seen = seen })
		f.due.Pause(ctx, sourceInterval)
	}
}

func (f *follower) look(ctx context.Context, from source.Source) peer.Upstream {
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	seen := peer.Upstream{Given: from.Fingerprint(f.member.host.Key.Password), Stopped: f.notes.Stopped()}
	state, err := from.State(ctx)
	if err == nil {
		_, err = f.membership(ctx, from)
	}
	if seen.Blame(err); err == nil {
		seen.Version = state.Version
	}
	own, _ := f.member.look(ctx) // A server that is silent does not observe.
	f.update(func() {
		switch {
		case own.mode != peer.Observing && err == nil:
			seen.Blame(f.linkFault)
		case own.mode == peer.Observing && err == nil && own.applied>>32 == state.Zxid>>32:
			seen.Lag = new(max(0, state.Zxid-own.applied))
		}
		if own.mode == peer.Observing && own.znodes != f.znodes {
			f.znodes = own.znodes
			_ = f.znodesOn.Jot(f.znodes) // An older count does nearly as well.
		}
	})
	return seen
}

func (f *follower) membership(ctx context.Context, from source.Source) (servers []source.Server, err error) {
	if f.update(func() { servers = f.servers }); servers != nil {
		return servers, nil
	}
	if servers, err = from.Servers(ctx); err != nil {
		return nil, err
	}
	if id := f.member.guestID(); slices.ContainsFunc(servers, func(server source.Server) bool { return server.ID == int(id) }) {
		return nil, protocol.Lasting("the source has a server with the number %d, which %s needs for itself", id, f.member.host.Name)
	}
	f.update(func() { f.servers = servers })
	return servers, nil
}

// passOn serves one connection to the stand-in's quorum port.
func (f *follower) passOn(ctx context.Context, server net.Conn) {
	greeted := func(fault error) {
		f.update(func() {
			if f.linkFault = fault; fault != nil {
				f.servers = nil
			}
		})
	}
	leader, err := f.findLeader(ctx)
	if err != nil {
		greeted(err)
		agent.Pause(ctx, sourceInterval) // The server would call again at once.
		return
	}
	relay(ctx, server, leader, greeted)
}

func (f *follower) findLeader(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	given := f.notes.Given()
	if given == nil || f.notes.Stopped() != "" {
		return nil, agent.ErrStopped
	}
	from := source.Source{Source: *given, Dial: f.member.host.Dial}
	state, err := from.State(ctx)
	if err == nil {
		err = f.judge(state)
	}
	if err != nil {
		return nil, err
	}
	servers, err := f.membership(ctx, from)
	if err != nil {
		return nil, err
	}
	return from.Leader(ctx, servers)
}

// judge comes before each sync, in which a leader cuts back or replaces the copy.
func (f *follower) judge(state source.State) error {
	logged, err := f.member.disk.lastZxid()
	f.mu.Lock()
	defer f.mu.Unlock()
	if state.Zxid >= logged {
		f.behindSince = time.Time{}
	} else if f.behindSince.IsZero() {
		f.behindSince = time.Now()
	}
	switch emptied := 2*(state.Znodes-builtInZnodes) < f.znodes-builtInZnodes; {
	case err != nil || !f.member.disk.hasData():
		return err
	case emptied || state.Zxid < logged && time.Since(f.behindSince) > behindLimit:
		return f.notes.Stop(fmt.Sprintf("the source has come back without its data: it has %d znodes and is at transaction %#x, where this member has %d and is at %#x",
			state.Znodes, state.Zxid, f.znodes, logged))
	case state.Zxid < logged:
		return fmt.Errorf("it is at transaction %#x, and this member at %#x", state.Zxid, logged)
	}
	return nil
}

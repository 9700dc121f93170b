package zksim

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/zookeeper/peer"
)

const (
	patience = 3 * time.Minute
	// watchTime is many elections long. On a slow machine a claim that is watched proves less, but does not fail.
	watchTime = 4 * time.Second
)

// rig is three real agents on empty volumes, with no operator.
type rig interface {
	agents() *channel.Client
	addresses() peer.Addresses
	// hold kills a server, and lets none start in its place until release.
	hold(id peer.ID)
	release(id peer.ID)
	// wipe gives a member that is held an empty volume and a new agent.
	wipe(id peer.ID)
	// pause lets a moment pass.
	pause() error
}

// contract stands in for the operator, and knows the servers only by their agents' reports.
type contract struct {
	*testing.T
	rig
	// membership is the last that was committed.
	membership peer.Membership
}

func call[Request, Reply any](c *contract, id peer.ID, verb protocol.Verb[Request, Reply], request Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(c.Context(), time.Minute)
	defer cancel()
	return channel.Call(ctx, c.agents(), c.addresses()[id], verb, request)
}

// tell is for verbs that may be sent twice.
func tell[Request, Reply any](c *contract, id peer.ID, verb protocol.Verb[Request, Reply], request Request) (reply Reply) {
	c.Helper()
	for began := time.Now(); ; c.rest() {
		var err error
		if reply, err = call(c, id, verb, request); err == nil {
			return reply
		}
		if time.Since(began) > patience {
			c.Fatalf("agent %d does not take %s: %v", id, verb, err)
		}
	}
}

func (c *contract) facts(id peer.ID) (facts peer.Facts) {
	c.Helper()
	report := tell(c, id, protocol.GetReport, protocol.Memo{})
	if err := json.Unmarshal(report.Facts, &facts); err != nil || report.Damage != nil {
		c.Fatalf("agent %d reports the damage %+v, or no facts: %v", id, report.Damage, err)
	}
	return facts
}

func (c *contract) start(id peer.ID) { c.startFrom(id, c.membership) }

func (c *contract) startFrom(id peer.ID, seed peer.Membership) {
	c.Helper()
	c.release(id)
	tell(c, id, peer.Locate, c.addresses())
	// A server that a busy machine has held up is not to be taken for dead.
	tell(c, id, peer.Configure, peer.Settings{Namespace: "contract", Committed: seed, Config: map[string]string{"syncLimit": "15"}})
}

func (c *contract) stop(id peer.ID) {
	c.Helper()
	c.hold(id)
	c.soon("the server has ended", func() bool { return !c.facts(id).Running })
}

// idle means that the server answers, and does not serve.
func (c *contract) idle(id peer.ID) bool {
	seen := c.facts(id)
	return seen.Running && seen.Silence == "" && seen.Mode == peer.NotServing
}

func (c *contract) leader() (leader peer.ID, seen peer.Facts) {
	c.Helper()
	c.soon("a server leads", func() bool {
		return slices.ContainsFunc(everyone, func(id peer.ID) bool {
			leader, seen = id, c.facts(id)
			return seen.Mode == peer.Leading
		})
	})
	return leader, seen
}

// agree waits until the servers that run have the membership in their files, and the modes that follow from it.
// One that is not listed follows, and the leader does not count it as a voter.
func (c *contract) agree(running ...peer.ID) {
	c.Helper()
	c.soon("each server has the membership, and serves in its seat", func() bool {
		var voters, leaders, synced int
		for _, id := range running {
			seen, seat := c.facts(id), c.membership.SeatOf(id)
			mode := peer.Following
			if seat == peer.Voter {
				voters++
			}
			if seat == peer.Observer {
				mode = peer.Observing
			} else if seat == peer.Voter && seen.Mode == peer.Leading {
				mode, leaders, synced = peer.Leading, leaders+1, seen.SyncedVoters
			}
			if seen.Mode != mode || seen.Committed.Version != c.membership.Version || !sameSeats(seen.Committed, c.membership) || seen.Proposed.Version > seen.Committed.Version {
				return false
			}
		}
		return leaders == 1 && synced == voters
	})
}

func sameSeats(a, b peer.Membership) bool {
	return slices.Equal(a.Voters, b.Voters) && slices.Equal(a.Observers, b.Observers)
}

func (c *contract) change(id peer.ID, seat peer.Seat) peer.Change {
	return peer.Change{Version: c.membership.Version, Server: id, Seat: seat}
}

// commit goes by the leader's files, since a change can take effect and still end in an error.
func (c *contract) commit(id peer.ID, seat peer.Seat) {
	c.Helper()
	var seen peer.Facts
	c.soon("the change is committed", func() bool {
		var leader peer.ID
		if leader, seen = c.leader(); seen.Committed.Version > c.membership.Version {
			return true
		}
		if _, err := call(c, leader, peer.Reconfigure, c.change(id, seat)); err != nil {
			c.Logf("seating %d as %q: %v", id, seat, err)
		}
		return false
	})
	c.that("only that seat has changed", sameSeats(seen.Committed, c.membership.With(id, seat)))
	epoch := seen.Committed.Version >> 32
	c.that("the version is a zxid of an epoch that has been led", epoch > firstEpoch && epoch <= seen.AcceptedEpoch)
	c.membership = seen.Committed
}

// refused asks again after any other error, such as that of a lost connection.
func (c *contract) refused(what string, change peer.Change, reason string) {
	c.Helper()
	c.soon("the leader refuses "+what+" with "+reason, func() bool {
		leader, _ := c.leader()
		_, err := call(c, leader, peer.Reconfigure, change)
		if err == nil {
			c.Fatalf("the leader did not refuse %s", what)
		}
		c.Logf("%s: %v", what, err)
		return strings.HasSuffix(err.Error(), reason)
	})
}

func (c *contract) that(claim string, holds bool) {
	c.Helper()
	if !holds {
		for _, id := range everyone {
			report, err := call(c, id, protocol.GetReport, protocol.Memo{})
			c.Logf("agent %d: %s, last exit %q, error %v", id, report.Facts, report.LastExit, err)
		}
		c.Fatalf("it is not true that %s; the membership is %+v", claim, c.membership)
	}
}

func (c *contract) soon(claim string, holds func() bool) {
	c.Helper()
	for began := time.Now(); !holds(); c.rest() {
		c.that("in time "+claim, time.Since(began) < patience)
	}
}

func (c *contract) stays(claim string, holds func() bool) {
	c.Helper()
	for began := time.Now(); time.Since(began) < watchTime; c.rest() {
		c.that(claim, holds())
	}
}

func (c *contract) rest() {
	c.Helper()
	if err := c.pause(); err != nil {
		c.Fatal(err)
	}
}

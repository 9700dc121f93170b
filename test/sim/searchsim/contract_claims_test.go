package searchsim

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/search/node"
)

const patience = 5 * time.Minute

// rig is two real agents on empty volumes, with no operator.
type rig interface {
	agents() *channel.Client
	name(member int) string
	ip(member int) string
	// furnish does what the model's clients do: it makes their indices, and the user's entry in the filter.
	furnish() error
	// hold kills a server, and lets no program start in its place until release.
	hold(member int)
	release(member int)
	// pause lets a moment pass.
	pause() error
}

// contract stands in for the operator, and knows the servers only by their agents' reports.
type contract struct {
	*testing.T
	rig
	era int
}

func call[Request, Reply any](c *contract, member int, verb protocol.Verb[Request, Reply], request Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(c.Context(), time.Minute)
	defer cancel()
	return channel.Call(ctx, c.agents(), c.ip(member), verb, request)
}

// tell is for verbs that may be sent twice.
func tell[Request, Reply any](c *contract, member int, verb protocol.Verb[Request, Reply], request Request) (reply Reply) {
	c.Helper()
	for began := time.Now(); ; c.rest() {
		var err error
		if reply, err = call(c, member, verb, request); err == nil {
			return reply
		}
		if time.Since(began) > patience {
			c.Fatalf("agent %d does not take %s: %v", member, verb, err)
		}
	}
}

// refused asks again after any other error, such as a timeout.
func refused[Request any](c *contract, what string, verb protocol.Verb[Request, protocol.Nothing], request Request, reason string) {
	c.Helper()
	c.soon("the master refuses "+what+" with "+reason, func() bool {
		_, err := call(c, first, verb, request)
		if err == nil {
			c.Fatalf("the master did not refuse %s", what)
		}
		c.Logf("%s: %v", what, err)
		return strings.Contains(err.Error(), reason)
	})
}

func (c *contract) facts(member int) (facts node.Facts) {
	c.Helper()
	report := tell(c, member, protocol.GetReport, protocol.Memo{})
	if err := json.Unmarshal(report.Facts, &facts); err != nil || report.Damage != nil {
		c.Fatalf("agent %d reports the damage %+v, or no facts: %v", member, report.Damage, err)
	}
	return facts
}

func (c *contract) id(member int) string { return c.facts(member).Identity.NodeID }

func (c *contract) start(member int, founder bool) {
	c.Helper()
	// Shards are to move only for the filter, however full this machine's disk is.
	config := map[string]string{"cluster.routing.rebalance.enable": "none", "cluster.routing.allocation.disk.threshold_enabled": "false"}
	// The settings come first, so that no server starts with those of an earlier era.
	tell(c, member, node.Configure, node.Settings{
		Config: config, Zone: "only", ClusterName: "contract", SeedHost: c.ip(first), Era: c.era, Founder: founder,
	})
	c.release(member)
}

func (c *contract) stop(member int) {
	c.Helper()
	c.hold(member)
	c.soon("the server has ended", func() bool { return !c.facts(member).Running })
}

func (c *contract) allocate(wanted node.Allocation) {
	c.Helper()
	tell(c, first, node.Allocate, wanted)
	c.sees("the settings read as they were written", func(view *node.View) bool { return view.Allocation.Equal(wanted) })
}

func (c *contract) follows(member, master int) {
	c.Helper()
	c.soon("both name one master and one cluster, and only the master has a view", func() bool {
		led, leading := c.facts(member), c.facts(master)
		return leading.View != nil && led.View == nil && led.MasterID == leading.Identity.NodeID && led.Identity.ClusterUUID == leading.Identity.ClusterUUID
	})
}

// sees waits for a current view of which the claim holds.
func (c *contract) sees(claim string, holds func(*node.View) bool) {
	c.Helper()
	c.soon(claim, func() bool {
		view := c.facts(first).View
		if view == nil {
			view = c.facts(second).View
		}
		return view != nil && !view.Stale && holds(view)
	})
}

func (c *contract) that(claim string, holds bool) {
	c.Helper()
	if !holds {
		for member := range 2 {
			report, err := call(c, member, protocol.GetReport, protocol.Memo{})
			c.Logf("agent %d: %s, last exit %q, error %v", member, report.Facts, report.LastExit, err)
		}
		c.Fatalf("it is not true that %s", claim)
	}
}

func (c *contract) soon(claim string, holds func() bool) {
	c.Helper()
	for began := time.Now(); !holds(); c.rest() {
		c.that("in time "+claim, time.Since(began) < patience)
	}
}

func (c *contract) rest() {
	c.Helper()
	if err := c.pause(); err != nil {
		c.Fatal(err)
	}
}

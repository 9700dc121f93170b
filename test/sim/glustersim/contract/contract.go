// Package contract holds what the Gluster model and real servers must agree on, as their agents report it.
// Real servers need the lab, so a scenario runs it too.
package contract

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/gluster/brick"
)

const cacheOption = "performance.cache-size"

// Pool has three members, is Ready and paused, and has a client that writes.
type Pool struct {
	Agents *channel.Client
	IP     func(member int) string
	// Remove takes a member out of its peers' reach, until back is called.
	Remove func(member int) (back func())
	// KillGlusterd leaves the member's other processes, and its agent starts another.
	KillGlusterd func(member int)
	// Pass lets time pass.
	Pass func(time.Duration)
}

type contract struct {
	*testing.T
	Pool
}

// Check runs the parts, each of which goes on from the one before.
func Check(t *testing.T, pool Pool) {
	c := contract{t, pool}
	c.rest()
	c.changeOptions()
	c.restartGlusterd()
	c.goOnWithoutOne()
}

func (c contract) rest() {
	for member := range brick.Copies {
		c.soon(member, "it serves a started volume with size limits, among two peers", func(seen *brick.Facts) bool {
			return serves(seen) && seen.HasFiles && seen.Volume.Limited() && len(seen.Connected) == 2 && len(seen.Rejected) == 0
		})
		c.soon(member, "clients are connected to its brick", func(seen *brick.Facts) bool { return len(seen.Clients) > 0 })
	}
	c.agree(0, 1, 2)
}

func (c contract) changeOptions() {
	before := c.agree(0, 1, 2)
	if failure := c.order(0, brick.SetOptions, "performance.no-such-option", "on"); failure == nil || !failure.Rejected {
		c.Fatalf("an unknown option gives %+v", failure)
	}
	if c.agree(0, 1, 2).Stamp != before.Stamp {
		c.Fatal("a rejected option has changed the definition")
	}
	c.change(1, brick.SetOptions, "64MB", 0, 1, 2)
	c.change(2, brick.ResetOption, "", 0, 1, 2)
}

func (c contract) restartGlusterd() {
	before := c.soon(1, "its brick has run for a while", func(seen *brick.Facts) bool { return seen.Uptime > 10*time.Second })
	c.KillGlusterd(1)
	c.Pass(time.Second)
	after := c.soon(1, "a new glusterd finds its peers", func(seen *brick.Facts) bool { return serves(seen) && len(seen.Connected) == 2 })
	if after.Uptime < before.Uptime {
		c.Fatal("the brick has not outlived its glusterd")
	}
}

func (c contract) goOnWithoutOne() {
	volume := c.agree(0, 1, 2)
	var place [brick.Copies]int
	for member := range place {
		path := c.soon(member, "it serves", serves).Path
		place[member] = slices.IndexFunc(volume.Bricks, func(listed brick.Brick) bool {
			return listed.Path == path && strings.HasSuffix(listed.Host, strconv.Itoa(member))
		})
	}
	back := c.Remove(2)
	for member := range 2 {
		c.soon(member, "it has one peer left", func(seen *brick.Facts) bool { return len(seen.Connected) == 1 })
		c.soon(member, "it takes writes, and notes that only the absent brick lacks them", func(seen *brick.Facts) bool {
			return serves(seen) && seen.Heals.Behind[place[2]] > 0 && seen.Heals.Behind[place[1-member]] == 0
		})
	}
	c.change(0, brick.SetOptions, "48MB", 0, 1)
	back()
	c.agree(0, 1, 2)
	for member := range brick.Copies {
		c.soon(member, "all is healed, with no order", func(seen *brick.Facts) bool {
			return serves(seen) && len(seen.Connected) == 2 && seen.Heals.Behind[place[2]] == 0 && seen.Heals.SplitBrain == 0
		})
	}
}

func serves(seen *brick.Facts) bool {
	return seen.Volume != nil && seen.Offline == "" && seen.Silence == ""
}

// change expects the next version of the definition on all the members that are present.
func (c contract) change(on int, action brick.Action, value string, present ...int) {
	c.Helper()
	before := c.agree(present...)
	if failure := c.order(on, action, cacheOption, value); failure != nil {
		c.Fatalf("%+v", failure)
	}
	after := c.agree(present...)
	if after.Version != before.Version+1 || after.Checksum == before.Checksum || after.Options[cacheOption] != value {
		c.Fatalf("%s has made %+v of %+v", action, after, before)
	}
}

func (c contract) order(on int, action brick.Action, name, value string) *brick.Failure {
	c.Helper()
	order := brick.Order{Action: action, Version: c.agree(on).Version, Options: map[string]string{name: value}}
	if err := channel.Tell(c.Context(), c.Agents, c.IP(on), brick.Administer, order); err != nil {
		c.Fatal(err)
	}
	return c.soon(on, "the order ends", func(seen *brick.Facts) bool { return !seen.Busy }).Failed
}

// agree returns the definition of the first member, once the others have it too.
func (c contract) agree(members ...int) *brick.Volume {
	c.Helper()
	volume := c.soon(members[0], "it serves", serves).Volume
	for _, member := range members[1:] {
		c.soon(member, "it has the same definition", func(seen *brick.Facts) bool { return seen.Volume != nil && seen.Volume.Stamp == volume.Stamp })
	}
	return volume
}

func (c contract) soon(member int, claim string, holds func(*brick.Facts) bool) *brick.Facts {
	c.Helper()
	const interval = 500 * time.Millisecond
	for waited := time.Duration(0); ; waited += interval {
		seen, err := c.facts(member)
		if err == nil && holds(seen) {
			return seen
		}
		if c.Pass(interval); waited > 2*time.Minute {
			c.Fatalf("for member %d it never became true that %s: %+v, %v", member, claim, seen, err)
		}
	}
}

func (c contract) facts(member int) (seen *brick.Facts, err error) {
	ctx, cancel := context.WithTimeout(c.Context(), 5*time.Second)
	defer cancel()
	report, err := channel.Call(ctx, c.Agents, c.IP(member), protocol.GetReport, protocol.Memo{})
	if err == nil {
		err = json.Unmarshal(report.Facts, &seen)
	}
	return seen, err
}

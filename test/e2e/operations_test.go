//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestOperations(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 1, Members: 2})

	c.Step(t, "Switchover of a primary, then of a replica", func(t *testing.T) {
		before := c.Settle(t)
		first, second := before.Primaries()[0].Pod.Name, before.Replicas()[0].Pod.Name
		expectEqual(t, "the primary", c.Switchover(t, first).Primaries()[0].Pod.Name, second)
		back := c.Operate(t, "back", "type: Switchover, member: "+first)
		back.AwaitEnd(t, harness.Ready)
		expectEqual(t, "the primary", c.Primary(t, 0).Pod.Name, first)
		expectNoRestart(t, before, c.Settle(t))
		harness.ExpectInvalid(t, back.TryEdit("member: "+second), "cannot change")
	})
	c.Step(t, "Restart of one member", func(t *testing.T) {
		before := c.Settle(t)
		c.Operate(t, "restart", "type: Restart, member: "+before[0].Pod.Name).AwaitEnd(t, harness.Ready)
		after := c.Settle(t)
		expectAllRestarted(t, before[:1], after[:1])
		expectNoRestart(t, before[1:], after[1:])
	})
	c.Step(t, "refusals", func(t *testing.T) {
		before := c.Settle(t)
		c.Operate(t, "no-such-member", "type: Switchover, member: db-shard-9-9").AwaitEnd(t, harness.Stalled)
		c.Operate(t, "wrong-token", "type: ReplaceMember, member: db-shard-0-1, confirm: wrong").AwaitEnd(t, harness.Stalled)
		c.Operate(t, "nothing-lost", "type: AcceptDataLoss, confirm: wrong").AwaitEnd(t, harness.Stalled)
		expectNoRestart(t, before, c.Settle(t))
	})
	c.Step(t, "ReplaceMember fires once", func(t *testing.T) {
		old := c.Settle(t).Replicas()[0]
		replace := c.ReplaceMember(t, old.Pod.Name)
		replace.AwaitEnd(t, harness.Ready)
		replaced := c.Settle(t)
		expectForgotten(t, replaced, old)
		replace.ApplyAgain(t)
		replace.AwaitEnd(t, harness.Stalled)
		expectNoRestart(t, replaced, c.Settle(t))
	})
}

func TestEveryCopyOfAShardLost(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 2, Members: 2})
	before := c.Settle(t)
	loseShard := func(t *testing.T) (token string) {
		t.Helper()
		harness.DeleteWithVolumes(t, c.Survey(t).Shard("shard-1").Pods()...)
		c.Ledger.WriteOff("shard-1")
		c.AwaitCondition(t, harness.Stalled, true, "shard.1", "AcceptDataLoss")
		return c.Status(t).DataLossToken
	}
	expectNothingReset := func(t *testing.T) {
		t.Helper()
		harness.Hold(t, quietPeriod, "nothing is reset", func() error {
			if owners := c.Survey(t).Primaries(); len(owners.Shard("shard-1")) > 0 {
				return fmt.Errorf("an empty member has taken the lost slots:\n%s", owners)
			}
			return errors.Join(c.Expect(harness.Stalled, true), c.Expect(harness.Available, false))
		})
	}

	token := loseShard(t)
	c.Operate(t, "wrong-token", "type: AcceptDataLoss, confirm: wrong").AwaitEnd(t, harness.Stalled)
	expectNothingReset(t)
	accept := c.Operate(t, "accept", fmt.Sprintf("type: AcceptDataLoss, confirm: %q", token))
	accept.AwaitEnd(t, harness.Ready)
	rebuilt := c.Settle(t)
	expectSameMembers(t, before.Shard("shard-0"), rebuilt.Shard("shard-0"))
	expectForgotten(t, rebuilt, before.Shard("shard-1")...)
	expectEqual(t, "dataLossToken", c.Status(t).DataLossToken, "")

	c.Step(t, "applied again to the healthy cluster", func(t *testing.T) {
		accept.ApplyAgain(t)
		accept.AwaitEnd(t, harness.Stalled)
		expectNoRestart(t, rebuilt, c.Settle(t))
	})
	c.Step(t, "applied again in a later incident", func(t *testing.T) {
		loseShard(t)
		accept.ApplyAgain(t)
		accept.AwaitEnd(t, harness.Stalled)
		expectNothingReset(t)
	})
}

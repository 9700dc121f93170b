package zksim

import (
	"slices"
	"testing"

	"drover.dev/drover/internal/engine/zookeeper/peer"
)

const (
	firstEpoch, rebuildEpoch = 1, 1000
	// The server's refusals, as the agent passes them on.
	staleVersion, lacksQuorum, senseless = "version conflict", "too few of the new voters are connected to the leader", "invalid arguments"
)

var everyone = []peer.ID{1, 2, 3}

// checkContract holds what the model and the real servers must agree on. Each part goes on from the one before.
func checkContract(t *testing.T, servers rig) {
	c := &contract{T: t, rig: servers}
	c.found()
	c.join()
	c.observe()
	c.promote()
	c.removeLeader()
	survivor, stopped := c.loseQuorum()
	c.wipeVoter(survivor, stopped)
	c.rebuild()
}

func (c *contract) found() {
	founding := peer.Founding{Epoch: firstEpoch, Empty: true}
	c.membership = founding.Membership(1)
	for _, id := range everyone {
		c.that("an agent starts with nothing", c.facts(id).Settings == nil && !c.facts(id).HasData)
	}
	c.start(1)
	c.soon("a server with no quorum answers", func() bool { return c.idle(1) })
	c.stays("an empty server does not elect itself, and writes no data", func() bool {
		seen := c.facts(1)
		return seen.Mode == peer.NotServing && !seen.HasData && seen.Position == peer.Position{}
	})
	tell(c, 1, peer.Found, founding)
	c.soon("the founder leads alone, with data, in an epoch after the founding's", func() bool {
		seen := c.facts(1)
		return seen.Mode == peer.Leading && seen.SyncedVoters == 1 && seen.HasData && seen.Position.Epoch > firstEpoch && seen.AcceptedEpoch == seen.Position.Epoch
	})
	c.soon("it tells its version", func() bool { return c.facts(1).Version == "3.8.0" })
	c.agree(1)
}

func (c *contract) join() {
	c.refused("a voter that is absent, and needed for the quorum", c.change(2, peer.Voter), lacksQuorum)
	c.refused("the removal of the only voter", c.change(1, peer.NoSeat), senseless)
	c.start(2)
	c.start(3)
	c.agree(everyone...)
	c.soon("joiners get the data and the leader's epoch", func() bool {
		joiner, leader := c.facts(2), c.facts(1)
		return joiner.HasData && joiner.Position.Epoch == leader.Position.Epoch && joiner.AcceptedEpoch == leader.AcceptedEpoch
	})
	stale := c.change(3, peer.Voter)
	c.commit(2, peer.Voter)
	c.agree(everyone...)
	c.refused("a change to a version that has passed", stale, staleVersion)
}

func (c *contract) observe() {
	c.commit(3, peer.Observer)
	c.agree(everyone...)
	c.commit(2, peer.Observer)
	c.agree(everyone...)
}

func (c *contract) promote() {
	c.refused("the promotion of an observer that the quorum would need", c.change(2, peer.Voter), lacksQuorum)
	c.commit(2, peer.NoSeat)
	c.agree(everyone...)
	c.commit(2, peer.Voter)
	c.agree(everyone...)
	// The others are a quorum without this one.
	c.commit(3, peer.Voter)
	c.agree(everyone...)
}

func (c *contract) removeLeader() {
	leader, _ := c.leader()
	c.commit(leader, peer.NoSeat)
	c.agree(everyone...)
	c.commit(leader, peer.Voter)
	c.agree(everyone...)
}

func (c *contract) loseQuorum() (survivor peer.ID, stopped []peer.ID) {
	first, before := c.leader()
	c.stop(first)
	c.agree(without(first)...)
	survivor, after := c.leader()
	c.that("the next leader has a later epoch", after.Position.Epoch > before.Position.Epoch)
	c.refused("the removal of a voter that the quorum needs", c.change(without(first, survivor)[0], peer.NoSeat), lacksQuorum)
	stopped = without(survivor)
	for _, id := range stopped {
		c.stop(id)
	}
	c.soon("a leader with no quorum stops serving, and its files tell how far it got", func() bool {
		at := c.facts(survivor).Position
		return c.idle(survivor) && at.Epoch >= after.Position.Epoch && at.Zxid >= c.membership.Version
	})
	return survivor, stopped
}

func (c *contract) wipeVoter(survivor peer.ID, stopped []peer.ID) {
	wiped := stopped[0]
	c.wipe(wiped)
	c.start(wiped)
	c.soon("the wiped voter answers", func() bool { return c.idle(wiped) })
	c.stays("an empty voter makes no quorum", func() bool {
		return c.facts(survivor).Mode == peer.NotServing && !c.facts(wiped).HasData
	})
	c.start(stopped[1])
	c.agree(everyone...)
	c.that("the wiped voter has data again", c.facts(wiped).HasData)
}

func (c *contract) rebuild() {
	founder, _ := c.leader() // It has the freshest data.
	others, old := without(founder), c.membership
	for _, id := range others {
		c.stop(id)
	}
	founding := peer.Founding{Epoch: rebuildEpoch}
	tell(c, founder, peer.Found, founding)
	c.membership = founding.Membership(founder)
	c.agree(founder)
	c.that("the founder's epoch is after the founding's", c.facts(founder).Position.Epoch > rebuildEpoch)
	c.startFrom(others[0], old)
	c.agree(founder, others[0]) // It can have the new membership only from the founder.
}

func without(ids ...peer.ID) []peer.ID {
	return slices.DeleteFunc(slices.Clone(everyone), func(id peer.ID) bool { return slices.Contains(ids, id) })
}

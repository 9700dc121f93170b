package searchsim

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/search/node"
)

// The members, by their ordinals.
const first, second = 0, 1

// The indices that the clients make.
var logs, scratch = node.Shard{Index: "logs"}, node.Shard{Index: "scratch"}

// checkContract holds what the model and the real servers must agree on. Each part goes on from the one before.
func checkContract(t *testing.T, servers rig) {
	c := &contract{T: t, rig: servers}
	c.found()
	c.drainAlone()
	c.join()
	c.drain()
	c.loseShard()
	c.moveVote()
	c.loseMaster()
	c.rebuild()
}

func (c *contract) found() {
	for member := range 2 {
		c.that("an agent starts with nothing", c.facts(member).Settings == nil)
		tell(c, member, node.Locate, []string{c.ip(first), c.ip(second)})
	}
	c.start(first, true)
	c.sees("the founder is the only node and voter", func(view *node.View) bool {
		id := c.id(first)
		return maps.Equal(view.Nodes, map[string]string{id: c.name(first)}) && slices.Equal(view.Voters, []string{id})
	})
	c.soon("it tells its version, its cluster and its state's version", func() bool {
		seen := c.facts(first)
		return seen.Version == "2.19.1" && seen.Identity.ClusterUUID != "" && seen.Identity.Version > 0
	})
	c.soon("clients make their indices", func() bool { return c.furnish() == nil })
	c.sees("a replica with no node is yellow, and not lost", func(view *node.View) bool {
		return view.Health == "yellow" && len(view.Lost) == 0 && c.placed(view, logs, 2, first) && c.placed(view, scratch, 1, first) && view.Shards[0].Alike == 2
	})
	c.sees("the filter has the user's entry, which blocks nothing", func(view *node.View) bool {
		return view.Allocation.Equal(node.Allocation{Excluded: []string{usersEntry}}) && !view.Allocation.Transient && view.Blocked == nil
	})
	refused(c, "giving up a shard that has started", node.Abandon, node.Abandonment{Shard: scratch, Node: c.name(first)}, "already assigned")
}

func (c *contract) drainAlone() {
	c.allocate(node.Allocation{Excluded: []string{usersEntry, c.name(first)}})
	c.sees("shards stay on an excluded node that is alone, and the server says why", func(view *node.View) bool {
		return c.blocked(view) && c.placed(view, logs, 2, first) && c.placed(view, scratch, 1, first)
	})
	c.endDrain()
}

// endDrain comes before a node joins, which could else get either a replica or the excluded node's primary.
func (c *contract) endDrain() {
	c.allocate(node.Allocation{Excluded: []string{usersEntry}})
	c.sees("nothing is blocked", func(view *node.View) bool { return view.Blocked == nil })
}

func (c *contract) join() {
	c.start(second, false)
	c.follows(second, first)
	c.sees("the replicas start on the new node", func(view *node.View) bool {
		return view.Health == "green" && c.placed(view, logs, 2, first, second)
	})
	c.sees("two nodes have one voter", func(view *node.View) bool {
		return view.Nodes[c.id(second)] == c.name(second) && slices.Equal(view.Voters, []string{c.id(first)})
	})
}

func (c *contract) drain() {
	c.allocate(node.Allocation{Excluded: []string{usersEntry, c.name(first)}, Awareness: new("")})
	c.sees("the filter moves the shard that has room, and not the one with a copy on each node", func(view *node.View) bool {
		return view.Health == "green" && c.placed(view, scratch, 1, second) && c.placed(view, logs, 2, first, second) && c.blocked(view)
	})
	c.endDrain()
}

func (c *contract) loseShard() {
	id := c.id(second)
	c.stop(second)
	c.sees("the shard whose only copy has left is lost, and the others serve", func(view *node.View) bool {
		return view.Health == "red" && len(view.Nodes) == 1 && c.lost(view) && c.placed(view, logs, 2, first)
	})
	c.start(second, false)
	c.sees("the node returns with its ID and its shard", func(view *node.View) bool {
		return view.Health == "green" && view.Nodes[id] == c.name(second) && len(view.Lost) == 0 && c.placed(view, scratch, 1, second)
	})
}

func (c *contract) moveVote() {
	var strangers []string
	for number := range maxExcludedVoters + 1 {
		strangers = append(strangers, fmt.Sprint("stranger-", number))
	}
	refused(c, "too many exclusions", node.ExcludeVoters, strangers, "exceed the maximum of [10]")
	tell(c, first, node.ExcludeVoters, strangers[:1])
	tell(c, first, node.ExcludeVoters, []string{c.id(first)})
	c.follows(first, second)
	c.sees("the vote has moved, and an ID that no node has takes up a place too", func(view *node.View) bool {
		excluded := view.ExcludedVoters
		return slices.Equal(view.Voters, []string{c.id(second)}) && len(excluded) == 2 && slices.Contains(excluded, c.id(first)) && slices.Contains(excluded, strangers[0])
	})
	tell(c, second, node.ReadmitVoters, protocol.Nothing{})
	c.sees("the exclusions are cleared, and the vote stays", func(view *node.View) bool {
		return len(view.ExcludedVoters) == 0 && slices.Equal(view.Voters, []string{c.id(second)})
	})
}

func (c *contract) loseMaster() {
	c.stop(second)
	c.soon("a node with no voter answers, and names no master", func() bool {
		seen := c.facts(first)
		return seen.Silence == "" && seen.MasterID == "" && seen.View == nil
	})
	_, err := call(c, first, node.Allocate, node.Allocation{Excluded: []string{usersEntry}})
	c.that("it takes no change", err != nil)
}

func (c *contract) rebuild() {
	before := c.facts(first).Identity
	c.era++
	c.start(first, true)
	c.sees("unsafe-bootstrap makes the survivor the only voter, with the indices and the filter", func(view *node.View) bool {
		return slices.Equal(view.Voters, []string{before.NodeID}) && c.placed(view, logs, 2, first) && c.lost(view) && slices.Equal(view.Allocation.Excluded, []string{usersEntry})
	})
	c.soon("it is another cluster", func() bool {
		now := c.facts(first).Identity.ClusterUUID
		return now != "" && now != before.ClusterUUID
	})
	c.start(second, false)
	c.follows(second, first)
	c.sees("after detach-cluster, the other node brings its shard along", func(view *node.View) bool {
		return view.Health == "green" && c.placed(view, scratch, 1, second)
	})
}

// placed reports whether a shard asks for so many copies, and is at rest on just these members.
func (c *contract) placed(view *node.View, shard node.Shard, copies int, members ...int) bool {
	var names []string
	for _, member := range members {
		names = append(names, c.name(member))
	}
	return slices.ContainsFunc(view.Shards, func(p node.Placement) bool {
		return p.Shard == shard && p.Copies == copies && slices.Equal(p.Started, names) && len(p.Arriving) == 0 && !p.New
	})
}

func (c *contract) blocked(view *node.View) bool {
	return view.Blocked != nil && view.Blocked.Shard == logs && view.Blocked.Node == c.name(first) && view.Blocked.Why != ""
}

func (c *contract) lost(view *node.View) bool {
	return len(view.Lost) == 1 && view.Lost[0].Shard == scratch && view.Lost[0].Since != "" && view.Lost[0].Copies != "" && c.placed(view, scratch, 1)
}

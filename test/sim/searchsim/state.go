package searchsim

import (
	"cmp"
	"slices"
	"time"

	"drover.dev/drover/internal/engine/search/node"
)

// state is the cluster state. One that has been committed never changes.
type state struct {
	uuid           string
	founding, term int
	version        int64
	nodes          []*server
	// voters and excludedVoters hold node IDs.
	voters, excludedVoters []string
	allocation             node.Allocation
	shards                 []shard
	// furnished means that the user has made their own entry in the filter.
	furnished bool
}

type shard struct {
	node.Shard
	// key differs for an index of the same name in another cluster.
	key    string
	wanted int
	// inSync holds allocation IDs. It is empty until the shard first starts.
	inSync []string
	// placed has the primary first.
	placed []placed
	// downSince is when it lost its primary, and delayedUntil how long a replica waits for its node.
	downSince, delayedUntil time.Duration
}

// placed is a copy that is assigned to a node.
type placed struct {
	on      *server
	id      string
	started bool
	readyAt time.Duration
	// from is the node that the copy is moving from, or nil.
	from *server
}

func (st *state) clone() *state {
	next := *st
	next.nodes, next.shards = slices.Clone(st.nodes), slices.Clone(st.shards)
	for i := range next.shards {
		sh := &next.shards[i]
		sh.inSync, sh.placed = slices.Clone(sh.inSync), slices.Clone(sh.placed)
	}
	return &next
}

func (st *state) equal(other *state) bool {
	return slices.Equal(st.nodes, other.nodes) && slices.Equal(st.voters, other.voters) && st.furnished == other.furnished &&
		slices.EqualFunc(st.shards, other.shards, func(a, b shard) bool { return slices.Equal(a.inSync, b.inSync) && slices.Equal(a.placed, b.placed) })
}

func (st *state) fresherThan(other *state) bool {
	return st != nil && (other == nil || cmp.Or(cmp.Compare(st.term, other.term), cmp.Compare(st.version, other.version)) > 0)
}

func (sh *shard) isNew() bool { return len(sh.inSync) == 0 }

func (sh *shard) isOn(s *server) bool {
	return slices.ContainsFunc(sh.placed, func(p placed) bool { return p.on == s })
}

// currentOn reports whether the disk has an in-sync copy.
func (sh *shard) currentOn(d *disk) bool { return slices.Contains(sh.inSync, d.copies[sh.key]) }

// serving counts the started copies whose nodes pass the test.
func (sh *shard) serving(test func(*server) bool) int {
	return count(sh.placed, func(p placed) bool { return p.started && test(p.on) })
}

func anywhere(*server) bool { return true }

func count[Item any](items []Item, test func(Item) bool) (passed int) {
	for _, item := range items {
		if test(item) {
			passed++
		}
	}
	return passed
}

// carries reports whether the nodes that pass the test are a majority of the voters.
func carries(voters []string, nodes []*server, test func(*server) bool) bool {
	return 2*count(nodes, func(s *server) bool { return slices.Contains(voters, s.disk.id) && test(s) }) > len(voters)
}

package plan

import (
	"slices"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
)

type shard struct {
	*shardMemory
	name string
	// title is what messages call it. A Redis shows its users no shards.
	title   string
	index   int
	members []*member
	// remains are retired members whose pods still exist.
	remains []*member
	// primary is the member with the recorded node ID; nil if there is none, or its volume is gone.
	primary *member
	// slots are the primary's, by its own word if it answers.
	slots slots.Set
}

type member struct {
	*lifecycle.Member
	shard *shard
	// seen is nil when the agent gave no answer.
	seen *Observed
	id   string
	self node.Entry
}

// up reports whether the server answered, and has loaded its data.
func (m *member) up() bool {
	return m != nil && m.seen != nil && m.self.ID != "" && !m.seen.Server.Loading
}

// current reports whether the member's agent has answered, and speaks today's protocol.
func (m *member) current() bool { return m != nil && m.seen != nil && m.seen.Protocol >= node.Protocol }

// busy reports whether the server is at work on one long command.
func (m *member) busy() bool { return m.seen != nil && m.seen.Busy }

// leads reports whether the server is up and a primary.
func (m *member) leads() bool { return m.up() && m.self.Follows == "" }

// serves reports whether it is a primary that clients can use, as far as its role goes.
func (m *member) serves() bool { return m.leads() && m.seen.Writable && m.seen.Server.ClusterOK }

// asOpenPrimary is the member's shard as far as it serves that, by taking writes.
func (m *member) asOpenPrimary() proof.Part {
	if m.leads() && m.seen.Writable {
		return proof.Part{m.Name}
	}
	return nil
}

// blank reports whether it is a primary with no slots and no keys.
func (m *member) blank() bool { return m.leads() && m.self.Slots.Empty() && m.seen.Server.Keys == 0 }

func (m *member) holdsCopy() bool { return m.seen.Copy.History != "" || m.seen.Server.Keys > 0 }

func (m *member) in(s *shard) bool { return m != nil && m.shard == s }

func (m *member) peer() step.Peer {
	return step.Peer{Name: m.Name, Shard: m.Group, IP: m.Pod.IP, ID: m.id}
}

// all reports whether every member of the shard passes the test.
func (s *shard) all(test func(*member) bool) bool {
	return !slices.ContainsFunc(s.members, func(m *member) bool { return !test(m) })
}

// primaryLost reports whether the recorded primary is known to be on no member's volume.
func (s *shard) primaryLost() bool {
	return s.Primary != "" && s.primary == nil && s.all(func(m *member) bool { return !s.Nodes[m.Name].Unknown })
}

package redissim

import (
	"fmt"
	"slices"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/test/sim"
)

// writers are the servers that take writes. Clients are on every side of every partition.
func (m *model) writers() (writers []*server) {
	for _, a := range m.agents {
		// Nothing fences a lone member. Whoever replaces one that still runs has given up on it.
		if a.server.takesWrites() && (!a.pod.Abandoned || !a.disk.stored.settings.Lone) {
			writers = append(writers, a.server)
		}
	}
	return writers
}

// write is the clients' part of a tick.
func (m *model) write() {
	writers := m.writers()
	m.checkWriters(writers)
	for _, s := range writers {
		if shard := s.agent.pod.Group; m.ledger.troubled[shard] && m.inStep(s) && !m.world.Partitioned() {
			delete(m.ledger.troubled, shard)
			delete(m.ledger.bereft, shard)
		}
	}
	if m.world.Roll(4) == 3 {
		return
	}
	for _, s := range writers {
		for key := range keyCount {
			if taker := s.route(key, writers); taker != nil {
				m.acknowledge(key, taker)
			}
		}
	}
}

// route returns the server that takes a write which a client sends to s, following ASK but not MOVED.
func (s *server) route(key int, writers []*server) *server {
	slot := slotOf(key)
	if !s.self.slots.Has(slot) {
		return nil
	}
	target := s.migrating.peerOf(slot)
	if target == "" || s.data[key] != 0 {
		return s
	}
	for _, other := range writers {
		if other.self.id == target && other.importing.peerOf(slot) != "" {
			return other
		}
	}
	return nil
}

func (m *model) checkWriters(writers []*server) {
	for i, a := range writers {
		for _, b := range writers[:i] {
			if !overlap(a.self.slots, b.self.slots) {
				continue
			}
			if both := a.self.slots.Intersect(b.self.slots).Minus(a.migrating.all()).Minus(b.migrating.all()); !both.Empty() {
				m.world.Failf("two primaries: %s and %s both take writes for slots %s", a.name(), b.name(), both)
			}
		}
	}
}

// checkDeposition holds even in a troubled shard: a primary is not let take writes that an earlier election has doomed.
func (m *model) checkDeposition(s *server, winnerID string, lost slots.Set) {
	at := slices.IndexFunc(m.agents, func(a *agent) bool { return a.server != nil && a.server.self.id == winnerID })
	if at < 0 || !slices.Contains(m.writers(), s) {
		return
	}
	winner := m.agents[at].server
	if winner.electedAt != 0 && m.world.Now()-winner.electedAt < node.Lease {
		return
	}
	for key, held := range s.data {
		if lost.Has(slotOf(key)) && winner.data[key] < held {
			m.world.Failf("writes lost: %s takes writes, and is deposed by %s, which has version %d of key %d and not %d",
				s.name(), winner.name(), winner.data[key], key, held)
		}
	}
}

// inStep reports whether every other volume of the primary's shard has a replica on it that keeps up.
func (m *model) inStep(primary *server) bool {
	return !slices.ContainsFunc(m.disks, func(d *disk) bool {
		return d.volume.Group == primary.agent.pod.Group && d != primary.agent.disk && !slices.ContainsFunc(primary.followers, func(f *follower) bool {
			return f.server.agent.disk == d && f.server.up() && f.server.linkUp() && f.server.self.follows == primary.self.id && f.server.reaches(primary)
		})
	})
}

func (m *model) WhyUnavailable() string {
	left := slots.All()
	for _, s := range m.writers() {
		left = left.Minus(s.self.slots)
	}
	if left.Empty() {
		return ""
	}
	return fmt.Sprintf("nobody takes writes for slots %s", left)
}

func (m *model) WhyUnready(spec sim.Spec) string {
	members := slices.DeleteFunc(slices.Clone(m.agents), func(a *agent) bool { return a.pod.Abandoned })
	for _, a := range members {
		switch {
		case !a.ready() || !a.runsWith(spec.Config):
			return a.pod.Name + " does not serve with the spec's config"
		case len(a.server.peers) != len(members):
			return fmt.Sprintf("%s knows %d nodes", a.pod.Name, len(a.server.peers))
		case len(a.server.migrating)+len(a.server.importing) > 0:
			return a.pod.Name + " has open slots"
		}
	}
	writers := m.writers()
	for index := range spec.Groups {
		shard, share := plan.ShardName(index), slots.Share(slots.Count, spec.Groups, index)
		at := slices.IndexFunc(writers, func(s *server) bool { return s.agent.pod.Group == shard && s.self.slots.Len() == share })
		if at < 0 {
			return shard + " has no primary that serves its share of the slots"
		}
		if !m.inStep(writers[at]) {
			return "a replica of " + shard + " is not in step"
		}
	}
	return m.WhyUnavailable()
}

package redissim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/test/sim"
)

// writers are the servers that take writes. Clients are on every side of every partition.
func (m *model) writers() (writers []*server) {
	for _, s := range m.servers {
		// Nothing fences a primary that needs no replica. Whoever replaces one that still runs has given up on it.
		if s.takesWrites() && (!s.pod.Abandoned || !s.lone()) {
			writers = append(writers, s)
		}
	}
	return writers
}

// lone goes by the last record that had the server as primary.
func (s *server) lone() bool {
	for _, text := range slices.Backward(s.world.Records()) {
		var record struct {
			Engine struct {
				Shards map[string]struct {
					Primary string
					Alone   bool
					Nodes   map[string]struct{ ID string }
				}
			}
		}
		_ = json.Unmarshal([]byte(text), &record) // One that a fault has garbled names nobody.
		if shard := record.Engine.Shards[s.pod.Group]; shard.Primary != "" && shard.Nodes[s.name()].ID == shard.Primary {
			if shard.Alone {
				return true
			}
			break
		}
	}
	return strings.Contains(s.disk.Text("drover/settings.json"), `"lone":true`)
}

// write is the clients' part of a tick.
func (m *model) write() {
	writers := m.writers()
	m.checkWriters(writers)
	for _, s := range writers {
		if shard := s.pod.Group; m.ledger.troubled[shard] && m.inStep(s) && !m.world.Partitioned() {
			delete(m.ledger.troubled, shard)
			delete(m.ledger.bereft, shard)
			for _, d := range m.disks {
				d.spoilt = d.spoilt && d.volume.Group != shard
			}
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
	at := slices.IndexFunc(m.servers, func(other *server) bool { return other.self.id == winnerID })
	if at < 0 || !slices.Contains(m.writers(), s) {
		return
	}
	winner := m.servers[at]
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
		if d.volume.Group != primary.pod.Group {
			return false
		}
		return d.Full() || d != primary.disk && !slices.ContainsFunc(primary.followers, func(f *follower) bool {
			replica := f.server
			follows := replica.source == primary && (!m.sharded || replica.self.follows == primary.self.id)
			return replica.disk == d && replica.up() && replica.linkUp() && follows && replica.reaches(primary) && replica.rewrittenAt == 0
		})
	})
}

func (m *model) WhyUnavailable() string {
	left := slots.All()
	for _, s := range m.servers {
		if s.serves() {
			left = left.Minus(s.self.slots)
		}
	}
	if left.Empty() {
		return ""
	}
	return fmt.Sprintf("nobody takes writes for slots %s", left)
}

func (m *model) WhyUnready(spec sim.Spec) string {
	members := slices.DeleteFunc(slices.Clone(m.servers), func(s *server) bool { return s.pod.Abandoned })
	for _, s := range members {
		switch {
		case !s.up() || !s.clusterOK || !s.runsWith(spec.Config):
			return s.name() + " does not serve with the spec's config"
		case m.sharded && len(s.peers) != len(members):
			return fmt.Sprintf("%s knows %d nodes", s.name(), len(s.peers))
		case len(s.migrating)+len(s.importing) > 0:
			return s.name() + " has open slots"
		}
	}
	writers := m.writers()
	if !m.sharded {
		return m.whyUnshardedUnready(spec, writers)
	}
	for index := range spec.Groups {
		shard, share := plan.ShardName(index), slots.Share(slots.Count, spec.Groups, index)
		at := slices.IndexFunc(writers, func(s *server) bool { return s.pod.Group == shard && s.self.slots.Len() == share })
		if at < 0 {
			return shard + " has no primary that serves its share of the slots"
		}
		if !m.inStep(writers[at]) {
			return "a replica of " + shard + " is not in step"
		}
	}
	return m.WhyUnavailable()
}

func (s *server) runsWith(config map[string]string) bool {
	for name, value := range config {
		if s.config[name] != value {
			return false
		}
	}
	return true
}

func (m *model) whyUnshardedUnready(spec sim.Spec, writers []*server) string {
	if len(writers) != 1 || !m.inStep(writers[0]) {
		return "there is no primary with all replicas in step"
	}
	naming := 0
	for _, s := range m.sentinels {
		if !s.pod.Abandoned && m.world.PodAt(s.primary) == writers[0].pod {
			naming++
		}
	}
	if naming != spec.Groups {
		return fmt.Sprintf("%d Sentinels name the primary", naming)
	}
	return ""
}

package searchsim

import (
	"slices"
)

// usersEntry is a name that a person has put in the allocation filter.
const usersEntry = "someone-elses-node"

// serveClients has them create their indices, and write.
func (s *server) serveClients(next *state) {
	if !next.furnished {
		next.furnished, next.allocation.Excluded = true, append(slices.Clone(next.allocation.Excluded), usersEntry)
	}
	if slices.ContainsFunc(next.nodes, func(other *server) bool { return other.roles.Data() }) {
		s.create(next, "logs", 2, 1)
		if s.unreplicated {
			s.create(next, "scratch", 1, 0)
		}
		if slices.ContainsFunc(next.nodes, func(other *server) bool { return other.disk.release != s.disk.release }) {
			s.create(next, "midway", 1, 1)
		}
	}
	for i := range next.shards {
		// A write takes the copies that miss it out of the in-sync set.
		if sh := &next.shards[i]; len(sh.inSync) > sh.serving(anywhere) && sh.serving(s.backedBy) > 0 && s.world.Roll(4) == 0 {
			s.world.Tally["copy gone stale"]++
			sh.trimInSync()
		}
	}
}

func (s *server) create(next *state, index string, shards, replicas int) {
	if slices.ContainsFunc(next.shards, func(sh shard) bool { return sh.Index == index }) {
		return
	}
	for number := range shards {
		next.shards = append(next.shards, shard{Index: index, Number: number, key: s.world.NewID("shard-"), wanted: 1 + replicas})
	}
}

// lowerReplicas is a person who takes the replica from the indices that cannot leave a node. The server keeps the primary.
func (s *server) lowerReplicas() bool {
	st := s.disk.state
	named := func(sh shard) bool {
		return sh.wanted > 1 && slices.ContainsFunc(st.shards, func(other shard) bool {
			return other.Index == sh.Index && slices.ContainsFunc(other.placed, func(p placed) bool {
				return slices.Contains(st.allocation.Excluded, p.on.pod.Name) && st.home(&other, p.on) == nil
			})
		})
	}
	return slices.ContainsFunc(s.disk.state.shards, named) && s.change(func(next *state) {
		for i := range next.shards {
			if sh := &next.shards[i]; named(*sh) {
				if sh.wanted, sh.placed = 1, sh.placed[:min(len(sh.placed), 1)]; sh.serving(anywhere) > 0 {
					sh.trimInSync()
				}
			}
		}
	})
}

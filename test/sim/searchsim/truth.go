package searchsim

import (
	"fmt"
	"maps"
	"slices"

	"drover.dev/drover/test/sim"
)

// rules leaves out those that a person has replaced while they still run behind a partition. Nothing can fence them.
func (s *server) rules() bool {
	return s.master == s && carries(s.disk.state.voters, s.disk.state.nodes, func(other *server) bool { return s.backedBy(other) && !other.pod.Abandoned })
}

// sovereign returns the master that can commit, or nil.
func (m *model) sovereign() *server {
	for s := range m.servers {
		if s.rules() {
			return s
		}
	}
	return nil
}

func (m *model) checkOneCluster() {
	first := m.sovereign()
	for s := range m.servers {
		if s != first && s.rules() {
			m.world.Failf("two clusters: %s and %s can both commit", first.pod.Name, s.pod.Name)
		}
	}
}

// unnoticed reports whether a link to a master has gone dark so lately that no server can know.
func (m *model) unnoticed() bool {
	if m.world.Now() >= m.darkUntil {
		return false
	}
	for s := range m.servers {
		lacks := func(other *server) bool { return !s.backedBy(other) }
		if s.master != nil && !s.reaches(s.master) || s.master == s && slices.ContainsFunc(s.disk.state.nodes, lacks) {
			return true
		}
	}
	return false
}

func (m *model) WhyUnavailable() string {
	if m.unnoticed() {
		return ""
	}
	var why string
	for s := range m.servers {
		if s.canCommit() {
			if why = s.whyRed(); why == "" {
				return ""
			}
		}
	}
	if why == "" {
		return "no master can commit"
	}
	return why
}

func (s *server) whyRed() string {
	for _, sh := range s.disk.state.shards {
		if !sh.isNew() && sh.serving(s.backedBy) == 0 && !s.hiddenByStaleView(sh.key) {
			return sh.String() + " has no started copy"
		}
	}
	return ""
}

// hiddenByStaleView reports whether a shard's trouble came after the last view, and the operator had no other sign of it.
func (s *server) hiddenByStaleView(key string) bool {
	viewed := s.viewer.of
	if viewed == nil || viewed.version == s.disk.state.version {
		return false
	}
	unsuspected := func(holder *server) bool {
		member := s.snapshot.Member(holder.pod.Name)
		return member != nil && member.Agent != nil && member.UnreadyFor == 0
	}
	at := slices.IndexFunc(viewed.shards, func(sh shard) bool { return sh.key == key })
	return at < 0 || viewed.shards[at].isNew() || viewed.shards[at].serving(unsuspected) > 0
}

func (m *model) WhyUnready(spec sim.Spec) string {
	if m.unnoticed() {
		return ""
	}
	master := m.sovereign()
	if master == nil {
		return "no master can commit"
	}
	st, masters := master.disk.state, 0
	for _, a := range m.agents {
		switch s := a.server; {
		case a.pod.Abandoned:
		case s == nil || !master.backedBy(s):
			return a.pod.Name + " is not in the cluster"
		case !maps.Equal(s.launch.Config, spec.Config) || !s.launch.Roles.Equal(rolesOf(a.pod.Group)):
			return a.pod.Name + " runs with another config"
		case s.launch.Roles.Master():
			masters++
		}
	}
	for _, sh := range st.shards {
		if sh.serving(master.backedBy) < min(sh.wanted, spec.Members) {
			return sh.String() + " lacks a copy"
		}
	}
	switch {
	case len(st.voters) < masters-1+masters%2:
		return fmt.Sprintf("the voters are %v", st.voters)
	case len(st.excludedVoters) > 0:
		return fmt.Sprintf("%v are still excluded from voting", st.excludedVoters)
	case !slices.Equal(st.allocation.Excluded, []string{usersEntry}):
		return fmt.Sprintf("the filter is %v", st.allocation.Excluded)
	case st.allocation.Awareness != nil:
		return "zone awareness is still off"
	}
	return ""
}

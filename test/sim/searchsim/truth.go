package searchsim

import (
	"fmt"
	"slices"
	"strings"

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
	if m.unnoticed() || m.world.Now() < m.staleUntil {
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
		if !sh.isNew() && sh.serving(s.backedBy) == 0 {
			return sh.String() + " has no started copy"
		}
	}
	return ""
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
	for _, s := range m.running {
		switch {
		case s.pod.Abandoned:
		case !master.backedBy(s):
			return s.pod.Name + " is not in the cluster"
		case !s.runsWith(spec.Config) || !s.roles.Equal(rolesOf(s.pod.Group)):
			return s.pod.Name + " runs with another config"
		case s.roles.Master():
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

func (s *server) runsWith(config map[string]string) bool {
	for _, settings := range configs {
		for name := range settings {
			if strings.Trim(s.config[name], `"`) != config[name] {
				return false
			}
		}
	}
	return true
}

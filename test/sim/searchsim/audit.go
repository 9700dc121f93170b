package searchsim

import (
	"slices"

	"drover.dev/drover/internal/lifecycle"
)

// Audit holds a plan's deletions, restarts and upgrades against the truth.
func (m *model) Audit(decided *lifecycle.Plan) {
	var going []*disk
	var stopping []*server
	for _, action := range decided.Steps {
		var name string
		switch action := action.(type) {
		case lifecycle.DeleteClaim:
			name = action.Member
		case lifecycle.DeletePod:
			name = action.Member
			for s := range m.servers {
				if s.pod.Name == name && !s.pod.Terminating() && !m.world.AskedToReplace(name) {
					stopping = append(stopping, s)
				}
			}
		}
		for _, d := range m.disks {
			if member := m.snapshot.Member(name); d.volume.Name == name && d.volume.Condemned() && !slices.Contains(going, d) {
				going = append(going, d)
				d.spare = m.dependsOn(d, going) == "" || d.spare && member.Pod != nil && member.Pod.Terminating
			}
		}
	}
	m.auditRestarts(stopping)
	m.auditUpgrade(&decided.Record)
}

// dependsOn names what would be lost with a disk, and with those that go beside it.
func (m *model) dependsOn(d *disk, going []*disk) string {
	st := m.latest
	if st == nil {
		return ""
	}
	remaining := func(test func(*disk) bool) int {
		return count(m.disks, func(other *disk) bool { return other != d && !slices.Contains(going, other) && test(other) })
	}
	for i := range st.shards {
		if sh := &st.shards[i]; sh.currentOn(d) && remaining(sh.currentOn) == 0 {
			return "the last in-sync copy of " + sh.String()
		}
	}
	votes := func(other *disk) bool { return slices.Contains(st.voters, other.id) }
	if votes(d) && 2*count(m.disks, votes) > len(st.voters) && 2*remaining(votes) <= len(st.voters) {
		return "the masters' quorum"
	}
	return ""
}

// checkDestruction excuses a fault that took the other copies after Drover had rightly decided.
func (m *model) checkDestruction(d *disk) {
	if what := m.dependsOn(d, nil); what != "" && !d.spare {
		m.world.Failf("last copy destroyed: %s goes with the volume of %s", what, d.volume.Name)
	}
}

func (m *model) checkAbandonment(sh *shard) {
	if m.world.LossAccepted() == "" {
		m.world.Failf("loss hidden: %s is given up, and nobody accepted that", sh.Shard)
	}
	for _, d := range m.disks {
		if sh.currentOn(d) && !d.volume.Condemned() {
			m.world.Failf("last copy destroyed: %s is given up, although %s has an in-sync copy", sh.Shard, d.volume.Name)
		}
	}
}

func (m *model) auditRestarts(stopping []*server) {
	master := m.sovereign()
	if len(stopping) == 0 || master == nil || m.unnoticed() {
		return
	}
	st, dataNodes := master.disk.state, 0
	for _, group := range m.snapshot.Desired.Groups {
		if rolesOf(group.Name).Data() {
			dataNodes += group.Members
		}
	}
	before := func(s *server) bool { return master.backedBy(s) && !s.pod.Terminating() }
	after := func(s *server) bool { return before(s) && !slices.Contains(stopping, s) }
	for i := range st.shards {
		sh := &st.shards[i]
		if replicated := sh.wanted > 1 && dataNodes > 1 || sh.serving(before) > 1; replicated && sh.serving(before) > 0 && sh.serving(after) == 0 {
			m.world.Failf("shard stopped: restarting %s takes the last started copy of %s", stopping[0].pod.Name, sh.Shard)
		}
	}
	if len(st.voters) >= 3 && carries(st.voters, st.nodes, before) && !carries(st.voters, st.nodes, after) {
		m.world.Failf("quorum given up: restarting %s leaves no majority of the voters %v", stopping[0].pod.Name, st.voters)
	}
}

// auditUpgrade looks at templates, since any pod may be evicted and made anew from one.
func (m *model) auditUpgrade(next *lifecycle.Record) {
	was := &m.snapshot.Record
	for _, group := range next.Groups {
		had, gets := was.Pods[was.Group(group.Name).Revision].Release, next.Pods[group.Revision].Release
		if had == gets || !rolesOf(group.Name).Master() || m.sovereign() == nil && had.Version == "" {
			continue
		}
		for _, d := range m.disks {
			stays := d.volume.Ordinal < m.snapshot.Desired.Group(d.volume.Group).Members && !d.volume.Condemned()
			if stays && !rolesOf(d.volume.Group).Master() && len(d.copies) > 0 && d.release.Compare(gets) < 0 {
				m.world.Failf("upgrade out of order: %s gets %s while %s is on %s", group.Name, gets, d.volume.Name, d.release)
			}
		}
	}
}

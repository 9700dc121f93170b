package searchsim

import (
	"slices"

	"drover.dev/drover/internal/lifecycle"
)

// Audit holds a plan's restarts and upgrades against the truth.
func (m *model) Audit(snapshot *lifecycle.Snapshot, decided *lifecycle.Plan) {
	var stopping []*server
	for _, action := range decided.Steps {
		for s := range m.servers {
			if deletion, deletes := action.(lifecycle.DeletePod); deletes && s.pod.Name == deletion.Member && !s.pod.Terminating() && !m.world.AskedToReplace(s.pod.Name) {
				stopping = append(stopping, s)
			}
		}
	}
	m.auditRestarts(snapshot, stopping)
	m.auditUpgrade(snapshot, &decided.Record)
}

// dependsOn names what would be lost with a disk.
func (m *model) dependsOn(d *disk) string {
	st := m.latest
	if st == nil {
		return ""
	}
	remaining := func(test func(*disk) bool) int {
		return count(m.disks, func(other *disk) bool { return other != d && test(other) })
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

func (m *model) auditRestarts(snapshot *lifecycle.Snapshot, stopping []*server) {
	master := m.sovereign()
	if len(stopping) == 0 || master == nil || m.unnoticed() {
		return
	}
	st, dataNodes := master.disk.state, 0
	for _, group := range snapshot.Desired.Groups {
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
func (m *model) auditUpgrade(snapshot *lifecycle.Snapshot, next *lifecycle.Record) {
	was := &snapshot.Record
	for _, group := range next.Groups {
		had, gets := was.Pods[was.Group(group.Name).Revision].Release, next.Pods[group.Revision].Release
		if had == gets || !rolesOf(group.Name).Master() || m.sovereign() == nil && had.Version == "" {
			continue
		}
		for _, d := range m.disks {
			stays := d.volume.Ordinal < snapshot.Desired.Group(d.volume.Group).Members && !d.volume.Condemned()
			if stays && !rolesOf(d.volume.Group).Master() && len(d.copies) > 0 && d.release.Compare(gets) < 0 {
				m.world.Failf("upgrade out of order: %s gets %s while %s is on %s", group.Name, gets, d.volume.Name, d.release)
			}
		}
	}
}

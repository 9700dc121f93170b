package plan

import (
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
)

// tlsHealth lets the membership change first. That carries the leader's idea of each server's address for clients,
// which would undo the restart of one that is ahead of it.
func (e *Ensemble) tlsHealth() lifecycle.TLSHealth {
	health, committed := lifecycle.TLSHealth{Restarts: true}, e.memory.Committed
	if len(e.missing(peer.Voter))+len(e.missing(peer.Observer))+len(e.surplus(committed.Voters))+len(e.surplus(committed.Observers)) > 0 {
		health.Hold = "the membership changes first"
	}
	return health
}

// tlsOf is for a member that has answered.
func (e *Ensemble) tlsOf(m *member) lifecycle.MemberTLS {
	if m.seen.Settings == nil {
		return lifecycle.MemberTLS{}
	}
	told := m.seen.Settings.Stage()
	listens := m.seen.ListensAs != "" && m.seen.ListensAs.TakesSame(told) && m.mode() != peer.NotServing
	certified := !e.needsCertificate(m) && !m.seen.Reloading
	return lifecycle.MemberTLS{Told: told, Reached: listens && certified, OldAgent: !m.seen.SwitchesTLS}
}

func (e *Ensemble) needsCertificate(m *member) bool {
	return e.wish.Certificate != nil && m.seen.Certificate.Outdated(e.wish.Certificate(m.Member))
}

package plan

import (
	"maps"
	"slices"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
)

// Detail is empty: every server that serves holds everything, and one that falls behind stops serving.
func (*Ensemble) Detail(*lifecycle.Member) lifecycle.Detail { return lifecycle.Detail{} }

// Foresee lists the changes of membership in the order of candidates, for members that are all well.
func (e *Ensemble) Foresee() (first, last []lifecycle.About) {
	if e.Voters() == 0 {
		return []lifecycle.About{{Reason: "Found", Message: "starting one member as the first voter, which the others join one by one"}}, nil
	}
	if slices.ContainsFunc(e.members, func(m *member) bool { return e.RestartsFor(m.Member) }) {
		first = append(first, lifecycle.AboutNewConfig("the new config"))
	}
	add := func(seat peer.Seat, id peer.ID) {
		first = append(first, e.aboutChange(peer.Change{Server: id, Seat: seat}))
	}
	for _, id := range e.surplus(e.memory.Committed.Observers) {
		add(peer.NoSeat, id)
	}
	for _, id := range e.missing(peer.Voter) {
		add(peer.Voter, id)
	}
	leaving := e.surplus(e.memory.Committed.Voters)
	if e.leader != nil && slices.Contains(leaving, e.leader.id) {
		leaving = append(slices.DeleteFunc(leaving, func(id peer.ID) bool { return id == e.leader.id }), e.leader.id)
	}
	for _, id := range leaving {
		add(e.wanted(id), id)
	}
	for _, id := range e.missing(peer.Observer) {
		if e.seat(id) == peer.NoSeat {
			add(peer.Observer, id)
		}
	}
	return first, nil
}

// RestartsFor is true for any change of config.
func (e *Ensemble) RestartsFor(from *lifecycle.Member) bool {
	m := e.member(idOf(from))
	return m != nil && m.seen != nil && m.seen.Settings != nil && !maps.Equal(m.seen.InForce, e.wish.Config)
}

// Downtime is an election, or the whole restart where the other voters make no quorum.
func (e *Ensemble) Downtime(m *lifecycle.Member) string {
	switch {
	case e.wanted(idOf(m)) == peer.Voter && e.wish.Voters < 3:
		return "with fewer than three voters, the ensemble is down until it is back"
	case e.leader != nil && e.leader.Name == m.Name:
		return "it leads, so clients wait for an election"
	}
	return ""
}

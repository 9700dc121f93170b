// Package plan is ZooKeeper's half of the planner. It is pure.
package plan

import (
	"slices"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

// Group is the one group of an ensemble. Its lowest ordinals vote, and the rest observe.
const Group = "zk"

// Wish is what the spec asks of the servers.
type Wish struct {
	Voters               int
	Config               map[string]string
	Namespace, Subdomain string
	Login                *peer.Login
	// Certificate describes the one that a member would get now. It is nil when members are to have none.
	Certificate func(*lifecycle.Member) pki.Issued
}

// memory is the engine's part of the record.
type memory struct {
	// Committed is the newest membership seen. It tells who voted when their volumes are gone.
	Committed peer.Membership `json:"committed,omitzero"`
	// Epoch is the highest seen.
	Epoch int64 `json:"epoch,omitempty"`
	// Founder is set from the choice of a founder until it has led.
	Founder *founder `json:"founder,omitempty"`
}

// Ensemble is the reading of one Snapshot. It implements lifecycle.Engine.
type Ensemble struct {
	snapshot *lifecycle.Snapshot
	wish     Wish
	memory   memory
	// members leaves out the retired ones, and is ordered by ID.
	members []*member
	// leader is nil unless one is in touch with a quorum.
	leader *member
	// change is the next change of membership, if one can be made now.
	change *peer.Change
	health *lifecycle.Health
}

type member struct {
	*lifecycle.Member
	id peer.ID
	// seen is nil when the agent gave no answer.
	seen *peer.Facts
	// astray means that it serves in another epoch than the leader, as it may for some seconds after an election.
	astray bool
}

// Read works out who votes and who leads.
func Read(s *lifecycle.Snapshot, wish Wish, seen map[string]*peer.Facts) (*Ensemble, error) {
	e := &Ensemble{snapshot: s, wish: wish}
	if err := lifecycle.Recall(&s.Record, &e.memory); err != nil {
		return nil, err
	}
	var onDisks peer.Membership
	for _, from := range s.Members {
		if s.Retired(from) {
			continue
		}
		m := &member{Member: from, id: idOf(from), seen: seen[from.Name]}
		e.members = append(e.members, m)
		if m.seen != nil {
			onDisks = onDisks.Newer(m.seen.Committed)
			e.memory.Epoch = max(e.memory.Epoch, m.seen.AcceptedEpoch, m.seen.Position.Epoch)
		}
	}
	if e.memory.Committed = e.memory.Committed.Newer(onDisks); e.neverLeft(onDisks) {
		e.memory.Committed = onDisks
	}
	e.checkFounder()
	for _, m := range e.members {
		if m.mode() == peer.Leading && e.current(m) && e.backed(m) && (e.leader == nil || m.seen.Position.Epoch > e.leader.seen.Position.Epoch) {
			e.leader = m
		}
	}
	for _, m := range e.members {
		m.astray = e.leader != nil && m.mode() != peer.NotServing && !m.servesWith(e.leader)
	}
	e.change = e.nextChange()
	e.health = e.assess()
	return e, nil
}

// neverLeft reports whether all voters of a membership serve by it. No later one can have committed then, whatever the record says.
func (e *Ensemble) neverLeft(membership peer.Membership) bool {
	servesBy := func(m *member) bool {
		return m.mode() != peer.NotServing && m.seen.Committed.Version == membership.Version
	}
	allAnswer := !slices.ContainsFunc(e.members, func(m *member) bool { return m.seen == nil })
	return allAnswer && e.memory.Founder == nil && len(membership.Voters) > 0 && e.count(membership.Voters, servesBy) == len(membership.Voters)
}

// backed reports whether a leader has its quorum. While a change is proposed, it commits nothing without one of the new membership too.
func (e *Ensemble) backed(leader *member) bool {
	committed, proposed := e.memory.Committed, leader.seen.Proposed
	backs := func(m *member) bool { return m.servesWith(leader) && m.mode() != peer.Observing }
	return leader.seen.SyncedVoters >= committed.Quorum() &&
		(proposed.Version <= committed.Version || e.count(proposed.Voters, backs) >= proposed.Quorum())
}

// Sustain keeps members in touch as their IPs change.
func (e *Ensemble) Sustain(plan *lifecycle.Plan) {
	e.locate(plan)
	lifecycle.Remember(&plan.Record, &e.memory)
}

// Converge founds the ensemble where that is needed, and then changes its membership.
func (e *Ensemble) Converge(plan *lifecycle.Plan) {
	defer lifecycle.Remember(&plan.Record, &e.memory)
	for _, m := range e.members {
		if m.seen != nil {
			plan.GiveSource(e.snapshot, m.Member, m.seen.Upstream.Sight, e.snapshot.Follows())
		}
	}
	if e.snapshot.Follows() {
		e.follow(plan)
		return
	}
	e.bootstrap(plan)
	e.rebuild(plan)
	e.configure(plan)
	e.found(plan)
	e.reconfigure(plan)
	for _, m := range e.members {
		if m.Damaged() && e.leader != nil {
			plan.SetAside(m.Member, e.Expendable(m.Member))
		}
	}
}

// Voters counts the servers that vote now.
func (e *Ensemble) Voters() int { return len(e.memory.Committed.Voters) }

// Leader names the pod that leads a quorum. It is empty when none is known to.
func (e *Ensemble) Leader() string {
	if e.leader == nil {
		return ""
	}
	return e.leader.Name
}

func idOf(m *lifecycle.Member) peer.ID { return peer.ID(m.Ordinal + 1) }

func (e *Ensemble) nameOf(id peer.ID) string {
	return lifecycle.MemberName(e.snapshot.Name, Group, int(id)-1)
}

// member returns nil for a server that has no place in the record.
func (e *Ensemble) member(id peer.ID) *member {
	if at := slices.IndexFunc(e.members, func(m *member) bool { return m.id == id }); at >= 0 {
		return e.members[at]
	}
	return nil
}

func (e *Ensemble) seat(id peer.ID) peer.Seat { return e.memory.Committed.SeatOf(id) }

// current reports whether the member has the newest membership on its disk.
func (e *Ensemble) current(m *member) bool {
	return m != nil && m.seen != nil && m.seen.Committed.Version == e.memory.Committed.Version
}

// count tells how many of the servers pass the test, which gets nil for one that has no place in the record.
func (e *Ensemble) count(ids []peer.ID, test func(*member) bool) (passed int) {
	for _, id := range ids {
		if test(e.member(id)) {
			passed++
		}
	}
	return passed
}

func (m *member) mode() peer.Mode {
	if m == nil || m.seen == nil {
		return peer.NotServing
	}
	return m.seen.Mode
}

func (m *member) servesWith(leader *member) bool {
	return m.mode() != peer.NotServing && m.seen.Position.Epoch == leader.seen.Position.Epoch
}

// steady reports whether the server has synced with the leader and is not about to stop.
func (m *member) steady() bool { return m.mode() != peer.NotServing && !m.astray && m.Staying() }

// canVote reports whether a steady server acknowledges proposals, which an observer does not.
func (m *member) canVote() bool { return m.steady() && m.mode() != peer.Observing }

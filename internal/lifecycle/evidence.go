package lifecycle

import (
	"encoding/json"
	"slices"

	"drover.dev/drover/internal/agent/protocol"
)

// The record is a note: a person or a backup tool can put back an older one. What follows holds it against the evidence.
// A record that is found out loses the engine's part, which the engine then works out from its members, as when the record is lost.

// Unaccounted reports whether m may hold data, has no place in the record, and was not removed by Drover.
func (r *Record) Unaccounted(m *Member) bool {
	if m.Ordinal < r.Group(m.Group).Members {
		return false
	}
	claim, removed := r.Removing[m.Name]
	switch {
	case m.Claim == nil:
		return !removed && m.Staying() && m.Pod.Running // Its data may be in the pod.
	case m.Claim.Terminating:
		return !removed && m.Staying() && m.Claim.Bound // The volume lasts as long as the pod.
	}
	return m.Claim.Bound && (!removed || claim != "" && claim != m.Claim.UID)
}

// TakeIn gives each unaccounted member its place back. If the spec has none for it, it is then drained like any other.
func (r *Record) TakeIn(members []*Member) {
	for _, m := range members {
		if r.Unaccounted(m) {
			group := r.Group(m.Group)
			group.Members = m.Ordinal + 1
			r.SetGroup(group)
			r.Bootstrapped = r.Bootstrapped || r.Restore == nil
			r.Engine = nil
		}
	}
}

// Memo is what members are to keep of the record.
func (r *Record) Memo() protocol.Memo {
	memo := protocol.Memo{Serial: r.Serial, Bootstrapped: r.Bootstrapped, RestoredFrom: r.RestoredFrom}
	if r.Restore != nil {
		memo.Restore, _ = json.Marshal(r.Restore) // Plain data always encodes.
	}
	if r.Following != nil {
		memo.Following, _ = json.Marshal(r.Following)
	}
	return memo
}

// CatchUp corrects a record that is older than a member's memo, and reports whether it was. Restoring means that the spec names a backup or a source.
func (r *Record) CatchUp(members []*Member, restoring bool) bool {
	var newest protocol.Memo
	silent := false
	for _, m := range members {
		if silent = silent || m.Agent == nil; m.Agent != nil && m.Agent.Memo.Serial > newest.Serial {
			newest = m.Agent.Memo
		}
	}
	if newest.Serial <= r.Serial {
		return false
	}
	r.Serial, r.RestoredFrom, r.Engine, r.AcceptedLoss, r.Restore = newest.Serial+1, newest.RestoredFrom, nil, "", nil
	// A silent member may have a later memo. A restore waits for all members, so it can take this one's word.
	r.Bootstrapped = newest.Bootstrapped || silent && !restoring
	if following := new(Following); json.Unmarshal(newest.Following, following) == nil {
		r.Following = following
	}
	if json.Unmarshal(newest.Restore, &r.Restore) == nil {
		r.Bootstrapped = false // The engine forms around the seeds again, which changes nothing that is in place.
	}
	return true
}

// Advance numbers the record that follows the snapshot's. While no member answers, the snapshot's own number is unchecked, and stays.
func (r *Record) Advance(s *Snapshot) {
	checked := slices.ContainsFunc(s.Members, func(m *Member) bool { return m.Agent != nil })
	if checked && (r.Serial == 0 || !r.Equal(&s.Record)) {
		r.Serial++
	}
}

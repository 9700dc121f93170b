package plan

import (
	"slices"

	"drover.dev/drover/internal/lifecycle"
)

// Sources spares the leader where another server keeps up with it.
func (e *Ensemble) Sources() lifecycle.Sources {
	if observers := e.observers(); e.snapshot.Follows() && len(observers) > 0 {
		return lifecycle.Sources{Pieces: []lifecycle.Source{{Group: Group, Member: e.snapshot.Member(observers[0])}}}
	}
	if e.leader == nil {
		return lifecycle.Sources{Wait: "there is no quorum"}
	}
	from := e.leader
	if at := slices.IndexFunc(e.members, func(m *member) bool { return m != e.leader && m.steady() }); at >= 0 {
		from = e.members[at]
	}
	return lifecycle.Sources{Pieces: []lifecycle.Source{{Group: Group, Member: from.Member}}}
}

// Layout never changes, since every server holds all of the data.
func (*Ensemble) Layout() string { return "" }

// foundOnSeed starts the ensemble on the member that holds a backup, in an epoch above any that the old one's clients have seen.
func (e *Ensemble) foundOnSeed(plan *lifecycle.Plan, restore *lifecycle.Restoring) {
	for _, m := range e.members {
		if m.Name == restore.Seeds[0].Member && m.seen != nil && m.Staying() {
			plan.Record.Bootstrapped = true
			plan.Do(lifecycle.Notef("Bootstrap", "forming the ensemble around %s, which holds backup %s", m.Name, restore.Name))
			e.appoint(m, max(m.seen.Position.Zxid>>32, restore.Epoch)+epochMargin)
		}
	}
}

package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/engine/gluster/step"
	"drover.dev/drover/internal/lifecycle"
)

// trackRebuilds counts a member as lost from when it is seen blank until its mates have nothing more for it.
// No pending heals would prove nothing by itself. It does here, because the brick went online only after it was marked.
func (p *Pool) trackRebuilds() {
	known := p.memory.Rebuilding
	p.memory.Rebuilding = map[string]string{}
	maps.Copy(p.memory.Rebuilding, known)
	for _, m := range p.placed() {
		switch {
		case p.blank(m):
			p.memory.Rebuilding[m.Name] = m.seen.Path
		case p.lost(m) && p.online(m) && all(p.mates(m), p.online) && p.behind(m) == 0 && p.mayRebuild(m, known):
			delete(p.memory.Rebuilding, m.Name)
		}
	}
}

// mayRebuild is false while more is gone than a person has agreed to.
func (p *Pool) mayRebuild(m *member, lost map[string]string) bool {
	others := count(p.mates(m), func(mate *member) bool { return lost[mate.Name] != "" })
	return others == 0 || !p.snapshot.Record.Bootstrapped || p.snapshot.Record.AcceptedLoss == lossToken(lost)
}

func lossToken(lost map[string]string) string {
	return lifecycle.Token(slices.Sorted(maps.Values(lost))...)
}

// loss is set when a replica set has fewer than two copies. A write is acknowledged by two, so the third may lack it.
func (p *Pool) loss() *lifecycle.Loss {
	if !p.snapshot.Record.Bootstrapped {
		return nil
	}
	if p.allDisksEmpty() {
		offers := map[string]string{}
		for _, m := range those(p.members, func(m *member) bool { return m.seen != nil }) {
			offers[m.Name] = m.seen.Path
		}
		return &lifecycle.Loss{Token: lossToken(offers), What: "every member has lost its volume, and the files of all claims are gone", Groups: []string{Group}}
	}
	var what []string
	for _, set := range p.sets {
		switch lost := those(set, p.lost); len(lost) {
		case brick.Copies:
			what = append(what, names(lost)+" have all lost their volumes, and their share of the files is gone")
		case brick.Copies - 1:
			left := those(set, func(m *member) bool { return !p.lost(m) })
			what = append(what, fmt.Sprintf("%s have lost their volumes, and %s may lack writes that only they had", names(lost), names(left)))
		}
	}
	if what == nil {
		return nil
	}
	return &lifecycle.Loss{Token: lossToken(p.memory.Rebuilding), What: strings.Join(what, "; "), Groups: []string{Group}}
}

// rebuild gives a blank member a new brick, once its mates have noted that it lacks everything.
// glusterd would note that itself, but through a mount, and where it cannot mount it reports success all the same.
func (p *Pool) rebuild(plan *lifecycle.Plan) (next *change) {
	for _, m := range those(p.placed(), p.blank) {
		if !p.mayRebuild(m, p.memory.Rebuilding) {
			continue
		}
		// Whoever is online must be marked, and no full copy may be away: it could be the only one with the last writes.
		sources := those(p.mates(m), func(mate *member) bool { return !p.blank(mate) })
		marked := func(source *member) bool { return slices.Contains(source.seen.Heals.Marked, m.index) }
		switch away := those(sources, func(source *member) bool { return !p.online(source) }); {
		case !p.volume.Started:
			// Nothing was ever written, and Gluster replaces only the bricks of a started volume.
		case len(away) > 0:
			plan.Hold(v1.ReasonRecovering, "%s is rebuilt once %s serves, which may have writes that no other has", m.Name, away[0].Name)
		case !all(sources, marked):
			plan.Run("mark-"+m.Name, step.Mark{Member: m.Name, Marking: brick.Marking{Index: m.index}})
		case next == nil:
			next = p.replacement(m, sources)
		}
	}
	return next
}

func (p *Pool) replacement(m *member, sources []*member) *change {
	next := &change{reason: v1.ReasonRecovering, via: sources, needs: append(slices.Clone(sources), m)}
	if len(sources) == 0 {
		// The set's directories are gone too, and a rebalance makes them anew.
		next.via = next.needs
		if len(p.sets) > 1 {
			next.commit = p.unbalance
		}
	}
	next.Order = brick.Order{Action: brick.ReplaceBrick, Bricks: []brick.Brick{p.volume.Bricks[m.index], m.offer()}, NeedsMark: len(sources) > 0}
	if p.rebalancing() > 0 {
		next.Order = brick.Order{Action: brick.StopRebalance}
	}
	return next
}

func names(members []*member) string {
	var all []string
	for _, m := range members {
		all = append(all, m.Name)
	}
	slices.Sort(all)
	return strings.Join(all, " and ")
}

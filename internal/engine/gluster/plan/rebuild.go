package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
)

// trackRebuilds counts a member as lost from when it is seen blank until its mates have nothing more for it.
// No pending heals would prove nothing by itself. It does here, because the brick went online only after it was marked.
func (p *Pool) trackRebuilds() {
	if p.memory.Rebuilding == nil {
		p.memory.Rebuilding = map[string]string{}
	}
	for _, m := range those(p.placed(), func(m *member) bool { return p.blank(m) || m.seen != nil && m.seen.Filling }) {
		p.memory.Rebuilding[m.Name] = m.seen.Path
	}
	// Consent is noted brick by brick, since the token changes when one is done, or another is lost. Before the start there is nothing to lose.
	if p.volume != nil && !p.volume.Started || p.snapshot.Record.AcceptedLoss == lossToken(p.unforgiven()) {
		p.memory.Forgiven = slices.AppendSeq(p.memory.Forgiven, maps.Values(p.unforgiven()))
	}
	for _, m := range those(p.placed(), p.rebuilt) {
		if !m.seen.Filling {
			delete(p.memory.Rebuilding, m.Name)
		}
	}
	bricks := slices.Sorted(maps.Values(p.memory.Rebuilding))
	p.memory.Forgiven = slices.DeleteFunc(bricks, func(path string) bool { return !slices.Contains(p.memory.Forgiven, path) })
}

func (p *Pool) rebuilt(m *member) bool {
	return p.lost(m) && p.online(m) && all(p.mates(m), p.online) && p.behind(m) == 0 && !p.needsConsent(p.sets[m.index/brick.Copies])
}

// needsConsent reports whether more of a replica set is gone than a person has agreed to.
func (p *Pool) needsConsent(set []*member) bool {
	lost := those(set, p.lost)
	return len(lost) >= brick.Copies-1 && !all(lost, func(m *member) bool { return slices.Contains(p.memory.Forgiven, p.memory.Rebuilding[m.Name]) })
}

// unforgiven holds the new bricks of the sets that need consent.
func (p *Pool) unforgiven() map[string]string {
	bricks := map[string]string{}
	for _, set := range p.sets {
		if p.needsConsent(set) {
			for _, m := range those(set, p.lost) {
				bricks[m.Name] = p.memory.Rebuilding[m.Name]
			}
		}
	}
	return bricks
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
		switch lost := those(set, p.lost); {
		case !p.needsConsent(set):
		case len(lost) == brick.Copies:
			what = append(what, names(lost)+" have all lost their volumes, and their share of the files is gone")
		default:
			left := those(set, func(m *member) bool { return !p.lost(m) })
			what = append(what, fmt.Sprintf("%s have lost their volumes, and %s may lack writes that only they had", names(lost), names(left)))
		}
	}
	if what == nil {
		return nil
	}
	return &lifecycle.Loss{Token: lossToken(p.unforgiven()), What: strings.Join(what, "; "), Groups: []string{Group}}
}

// rebuild gives a blank member a new brick, once its mates have noted that it lacks everything.
// glusterd would note that itself, but through a mount, and where it cannot mount it reports success all the same.
func (p *Pool) rebuild(plan *lifecycle.Plan) (next *change) {
	for _, m := range those(p.placed(), p.blank) {
		if p.needsConsent(p.sets[m.index/brick.Copies]) {
			continue
		}
		// Whoever is online must be marked, and no full copy may be away: it could be the only one with the last writes.
		// Waiting for the sources to heal each other would not end, since Gluster heals only with all three bricks online.
		sources := those(p.mates(m), func(mate *member) bool { return !p.blank(mate) })
		marked := func(source *member) bool { return slices.Contains(source.seen.Heals.Marked, m.index) }
		switch away := those(sources, func(source *member) bool { return !p.online(source) }); {
		case !p.volume.Started:
			// Nothing was ever written, and Gluster replaces only the bricks of a started volume.
		case len(away) > 0:
			plan.Report(v1.ReasonRecovering, "%s is rebuilt once %s serves, which may have writes that no other has", m.Name, away[0].Name)
		case !all(sources, marked):
			plan.Run("mark-"+m.Name, Mark{m.Name, brick.Marking{Index: m.index}})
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
	if p.restsOnOne(p.sets[m.index/brick.Copies]) && !p.volume.NeedsAll() {
		next.Order = brick.Order{Action: brick.SetOptions, Options: map[string]string{brick.QuorumOption: "fixed", "cluster.quorum-count": strconv.Itoa(brick.Copies)}}
	}
	if p.rebalancing() > 0 {
		next.Order = brick.Order{Action: brick.StopRebalance}
	}
	return next
}

// restsOnOne reports whether a set has lost a brick, and one of the other two may lack writes.
// A new brick would give that one a quorum whenever the third is away, and clients would go on from its stale files.
func (p *Pool) restsOnOne(set []*member) bool {
	left := those(set, func(m *member) bool { return !p.lost(m) })
	return len(left) == brick.Copies-1 && slices.ContainsFunc(left, func(m *member) bool { return !p.online(m) || p.behind(m) > 0 })
}

// relaxQuorum lets two bricks serve again, once no set rests on one.
func (p *Pool) relaxQuorum(*lifecycle.Plan) *change {
	if !p.volume.NeedsAll() || slices.ContainsFunc(p.sets, p.restsOnOne) {
		return nil
	}
	managed := those(p.peers(), (*member).managed)
	order := brick.Order{Action: brick.SetOptions, Options: map[string]string{brick.QuorumOption: "auto"}}
	return &change{Order: order, reason: v1.ReasonRecovering, via: managed, needs: those(managed, p.lost)}
}

func names(members []*member) string {
	var all []string
	for _, m := range members {
		all = append(all, m.Name)
	}
	slices.Sort(all)
	return strings.Join(all, " and ")
}

package plan

import (
	"cmp"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
)

// create makes the volume, if both the record and every disk say that there is none, or a person has accepted its loss.
func (p *Pool) create(*lifecycle.Plan) *change {
	peers := p.peers()
	if !p.allDisksEmpty() || len(peers) == 0 || len(peers)%brick.Copies != 0 || p.health.Loss != nil && !p.snapshot.Accepts(p.health.Loss) {
		return nil
	}
	return &change{
		Action: brick.Create, Bricks: arrange(peers), reason: v1.ReasonForming,
		commit: func() { p.memory = memory{Size: len(peers)} },
	}
}

func (p *Pool) allDisksEmpty() bool {
	return p.volume == nil && len(p.members) > 0 && len(p.members) >= p.memory.Size &&
		all(p.members, func(m *member) bool { return m.seen != nil && !m.seen.HasFiles || p.spare(m) })
}

// spare reports whether the spec has no place for a member that the record knows never to have had a brick.
func (p *Pool) spare(m *member) bool {
	return p.snapshot.Leaving(m.Member) && m.Ordinal >= p.memory.Size && (p.memory.Size > 0 || !p.snapshot.Record.Bootstrapped)
}

// arrange deals members out to replica sets so that those of one zone or node land in different sets.
func arrange(members []*member) []brick.Brick {
	sorted := slices.SortedStableFunc(slices.Values(members), func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.Pod.Node.Zone, b.Pod.Node.Zone), cmp.Compare(a.Pod.Node.Name, b.Pod.Node.Name))
	})
	sets, bricks := len(members)/brick.Copies, make([]brick.Brick, len(members))
	for i, m := range sorted {
		bricks[i%sets*brick.Copies+i/sets] = m.offer()
	}
	return bricks
}

// complete takes a new volume to where it serves claims. The user's options come later, so that a bad one cannot hold it up.
func (p *Pool) complete(*lifecycle.Plan) *change {
	if p.volume == nil {
		return nil
	}
	order := brick.Order{Action: brick.SetOptions, Options: p.missingDefaults()}
	switch {
	case len(order.Options) > 0:
	case !p.volume.Started:
		order = brick.Order{Action: brick.Start}
	case !p.volume.Limited():
		order = brick.Order{Action: brick.EnableQuota}
	default:
		return nil
	}
	return &change{Order: order, reason: v1.ReasonForming}
}

func (p *Pool) formed() bool { return p.volume != nil && p.complete(nil) == nil }

// whole reports whether every brick serves, with all its files.
func (p *Pool) whole() bool { return p.formed() && all(p.placed(), p.serves) }

func (p *Pool) grow(plan *lifecycle.Plan) *change {
	peers := p.peers()
	joiners := those(peers, func(m *member) bool { return m.index < 0 })
	if p.volume == nil || len(joiners) == 0 {
		return nil
	}
	if !p.whole() || p.rebalancing() > 0 || len(joiners)%brick.Copies != 0 || !all(joiners, func(m *member) bool { return m.managed() && !m.seen.HasFiles }) {
		plan.Report(v1.ReasonScaling, "new members join once all others serve and no rebalance runs")
		return nil
	}
	for _, m := range those(p.placed(), func(m *member) bool { return len(p.sets) == 1 && m.seen.Unanchored != "" }) {
		plan.Report(v1.ReasonReshardRefused, "%s cannot prepare its directories for more members: %s", m.Name, m.seen.Unanchored)
	}
	if unfit := those(p.placed(), func(m *member) bool { return !m.seen.Anchored }); len(p.sets) == 1 && len(unfit) > 0 {
		plan.Report(v1.ReasonScaling, "new members join once %s have prepared their directories", names(unfit))
		return nil
	}
	return &change{
		Action: brick.AddBricks, Bricks: arrange(joiners), reason: v1.ReasonScaling,
		commit: func() { p.memory.Size = len(peers); p.unbalance() },
	}
}

// unbalance asks for a rebalance that has not begun yet.
func (p *Pool) unbalance() {
	var stale []string
	for _, m := range p.placed() {
		if m.seen != nil && m.seen.Rebalance.ID != "" {
			stale = append(stale, m.seen.Rebalance.ID)
		}
	}
	slices.Sort(stale)
	p.memory.Unbalanced = &imbalance{Stale: slices.Compact(stale)}
}

// rebalancing counts the members that are moving files.
func (p *Pool) rebalancing() int {
	return count(p.placed(), func(m *member) bool { return m.seen != nil && m.seen.Rebalance.Running })
}

// rebalance spreads old files over new bricks. One that was cut short is begun again, and then skips what has moved.
func (p *Pool) rebalance(plan *lifecycle.Plan) *change {
	placed, running := p.placed(), p.rebalancing()
	switch {
	case running > 0:
		plan.Report(v1.ReasonRebalancing, "spreading the files over all members: %d of %d have done their part", len(placed)-running, len(placed))
	case p.memory.Unbalanced == nil || len(placed) < p.memory.Size:
	case !p.whole():
		plan.Report(v1.ReasonRebalancing, "the files are spread over all members once they all serve")
	case all(placed, p.rebalanced):
		p.memory.Unbalanced = nil
	default:
		return &change{Action: brick.StartRebalance, reason: v1.ReasonRebalancing}
	}
	return nil
}

func (p *Pool) rebalanced(m *member) bool {
	return m.seen.Rebalance.Done && !slices.Contains(p.memory.Unbalanced.Stale, m.seen.Rebalance.ID)
}

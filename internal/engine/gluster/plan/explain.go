package plan

import (
	"fmt"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
)

// Detail gives a brick's replica set, and the files that it is behind on.
func (p *Pool) Detail(from *lifecycle.Member) (detail lifecycle.Detail) {
	if m := p.member(from.Name); m != nil && m.index >= 0 {
		if detail.Holds = fmt.Sprint("set ", m.index/brick.Copies); p.behind(m) > 0 {
			detail.Lag = fmt.Sprint(p.behind(m), " files")
		}
	}
	return detail
}

// Foresee lists changed options, new bricks, and the rebalance that gives those their share.
func (p *Pool) Foresee() (first, last []lifecycle.About) {
	about := func(order brick.Order) lifecycle.About {
		return lifecycle.About{Reason: string(order.Action), Message: order.String()}
	}
	wanted, has := p.snapshot.Desired.Group(Group).Members, len(p.placed())
	var joiners []brick.Brick
	for ordinal := has; ordinal < wanted; ordinal++ {
		joiners = append(joiners, brick.Brick{Host: lifecycle.MemberName(p.snapshot.Name, Group, ordinal)})
	}
	if p.volume == nil {
		return []lifecycle.About{about(brick.Order{Action: brick.Create, Bricks: joiners})}, nil
	}
	if change := p.tune(nil); change != nil {
		first = append(first, about(change.Order))
	}
	if len(joiners) > 0 {
		rebalance := about(brick.Order{Action: brick.StartRebalance})
		rebalance.Moves.Bytes = p.newShare(wanted, has)
		first = append(first, about(brick.Order{Action: brick.AddBricks, Bricks: joiners}), rebalance)
	}
	return first, nil
}

// newShare estimates the bytes that a rebalance moves when a pool has grown.
func (p *Pool) newShare(members, before int) int64 {
	return p.mostOfEachSet(func(seen *brick.Facts) int64 { return seen.Used }) * int64(members-before) / int64(members)
}

// RestartsFor is false, since options apply live.
func (*Pool) RestartsFor(*lifecycle.Member) bool { return false }

// Downtime is none, since the other two of a set go on.
func (*Pool) Downtime(*lifecycle.Member) string { return "" }

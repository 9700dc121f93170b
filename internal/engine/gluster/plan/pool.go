// Package plan is Gluster's half of the planner. It is pure.
package plan

import (
	"cmp"
	"fmt"
	"slices"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
)

// Group is the one group of a pool. Replica sets are places in the volume, and not groups, since they are chosen by where pods landed.
const Group = "gluster"

// Wish is what the spec asks of the servers.
type Wish struct {
	// Mounters has the names of those that are to reach every brick, by IP.
	Mounters map[string]string
	// Config holds the user's options.
	Config map[string]string
	// TLS is wanted. RefusesTLS means that the spec turns it off by name.
	TLS, RefusesTLS bool
	// Volume is the volume's name, for messages.
	Volume string
}

// memory is the engine's part of the record.
type memory struct {
	// Size is how many bricks the volume has, or may have by an order that has been given.
	Size int `json:"size,omitempty"`
	// Rebuilding holds the new brick of each member that does not have all files yet.
	Rebuilding map[string]string `json:"rebuilding,omitempty"`
	// Forgiven are those of the new bricks that may be filled although writes may be missing.
	Forgiven []string `json:"forgiven,omitempty"`
	// Unbalanced is set from before bricks are added until a rebalance has run.
	Unbalanced *imbalance `json:"unbalanced,omitempty"`
}

type imbalance struct {
	// Stale are the rebalances that began too early to count.
	Stale []string `json:"stale,omitempty"`
}

// CheckSize refuses a pool that is smaller than its volume.
func CheckSize(record *lifecycle.Record, members int) error {
	var known memory
	if err := lifecycle.Recall(record, &known); err != nil || members >= known.Size {
		return err
	}
	return fmt.Errorf("members: the pool has %d and cannot shrink to %d, since Gluster can lose files that are open while it drains a brick; "+
		"copy the claims to a smaller pool", known.Size, members)
}

// Pool is the reading of one Snapshot. It implements lifecycle.Engine.
type Pool struct {
	snapshot *lifecycle.Snapshot
	wish     Wish
	memory   memory
	// members leaves out the retired ones, and is in order.
	members []*member
	// volume is the newest definition that a member has, or nil.
	volume *brick.Volume
	sets   [][]*member
	health *lifecycle.Health
	// changing means that the volume is being changed, or is about to be.
	changing bool
	// users is nil unless they are known.
	users *Users
}

type member struct {
	*lifecycle.Member
	// seen is nil when the agent gave no answer.
	seen *brick.Facts
	// index is the place of its brick in the volume, or -1.
	index int
}

// Read works out what the volume is, and who holds its files.
func Read(s *lifecycle.Snapshot, wish Wish, seen map[string]*brick.Facts) (*Pool, error) {
	p := &Pool{snapshot: s, wish: wish}
	if err := lifecycle.Recall(&s.Record, &p.memory); err != nil {
		return nil, err
	}
	for _, from := range s.Members {
		if !s.Retired(from) {
			p.members = append(p.members, &member{Member: from, seen: seen[from.Name]})
		}
	}
	p.volume = p.newestVolume()
	for _, m := range p.members {
		m.index = p.volume.IndexOf(m.Name)
	}
	if p.volume != nil {
		var placed []*member
		for index, listed := range p.volume.Bricks {
			placed = append(placed, cmp.Or(p.member(listed.Host), &member{Member: &lifecycle.Member{Name: listed.Host}, index: index}))
		}
		p.sets, p.memory.Size = slices.Collect(slices.Chunk(placed, brick.Copies)), max(p.memory.Size, len(placed))
	}
	p.checkSize()
	p.trackRebuilds()
	p.health = p.assess()
	return p, nil
}

// checkSize corrects a record that counts more bricks than it has members, where every member knows of fewer.
func (p *Pool) checkSize() {
	if p.volume != nil && p.memory.Size > len(p.members) && all(p.members, func(m *member) bool { return m.stamp() == p.volume.Stamp }) {
		p.memory.Size = len(p.volume.Bricks)
	}
}

// newestVolume takes the commonest of those with the highest version, since peers that were apart can each count to the same.
func (p *Pool) newestVolume() (newest *brick.Volume) {
	holders := func(volume *brick.Volume) int {
		return count(p.members, func(m *member) bool { return m.stamp() == volume.Stamp })
	}
	for _, m := range p.members {
		if m.seen == nil || m.seen.Volume == nil {
			continue
		}
		if own := m.seen.Volume; newest == nil || cmp.Or(cmp.Compare(own.Version, newest.Version), cmp.Compare(holders(own), holders(newest))) > 0 {
			newest = own
		}
	}
	return newest
}

// Sustain only keeps the record true. Members find each other with no operator.
func (p *Pool) Sustain(plan *lifecycle.Plan) {
	plan.Record.Bootstrapped = plan.Record.Bootstrapped || p.volume != nil && p.volume.Started
	for _, m := range those(p.placed(), p.rebuilt) {
		plan.Do(filled(m))
	}
	lifecycle.Remember(&plan.Record, &p.memory)
}

// Converge joins the peers, and then makes one change to the volume: repairs first.
func (p *Pool) Converge(plan *lifecycle.Plan) {
	p.configure(plan)
	p.watchPeers(plan)
	p.watchMounters(plan)
	p.explainHeals(plan)
	p.changing = slices.ContainsFunc(p.members, func(m *member) bool { return m.seen != nil && m.seen.Busy })
	for _, next := range []func(*lifecycle.Plan) *change{p.create, p.rebuild, p.relaxQuorum, p.complete, p.grow, p.rebalance, p.tune, p.secure} {
		if change := next(plan); change != nil {
			p.order(plan, change)
		}
	}
	lifecycle.Remember(&plan.Record, &p.memory)
}

// member returns nil for one that has no place in the record.
func (p *Pool) member(name string) *member {
	if at := slices.IndexFunc(p.members, func(m *member) bool { return m.Name == name }); at >= 0 {
		return p.members[at]
	}
	return nil
}

// mates are the other members of m's replica set.
func (p *Pool) mates(m *member) []*member {
	if m.index < 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.sets[m.index/brick.Copies]), func(other *member) bool { return other == m })
}

func (p *Pool) placed() []*member { return slices.Concat(p.sets...) }

// blank reports whether the member is known to lack the brick that the volume lists for it.
func (p *Pool) blank(m *member) bool {
	return m.seen != nil && m.index >= 0 && p.volume.Bricks[m.index].Path != m.seen.Path
}

func (p *Pool) online(m *member) bool {
	return m.seen != nil && m.index >= 0 && !p.blank(m) && m.seen.Offline == ""
}

// lost reports whether the member has lost its files, and does not have them all back.
func (p *Pool) lost(m *member) bool { return p.memory.Rebuilding[m.Name] != "" }

// serves reports whether the member counts as a copy now.
func (p *Pool) serves(m *member) bool { return p.online(m) && !p.lost(m) }

// behind counts the files of which m's mates say that it lacks changes.
func (p *Pool) behind(m *member) (files int) {
	for _, mate := range p.mates(m) {
		if mate.seen != nil {
			files = max(files, mate.seen.Heals.Behind[m.index])
		}
	}
	return files
}

func (m *member) stamp() brick.Stamp {
	if m.seen == nil || m.seen.Volume == nil {
		return brick.Stamp{}
	}
	return m.seen.Volume.Stamp
}

// managed reports whether the member's glusterd answers and is not about to stop.
func (m *member) managed() bool { return m.seen != nil && m.seen.Silence == "" && m.Staying() }

func (m *member) offer() brick.Brick { return brick.Brick{Host: m.Name, Path: m.seen.Path} }

func count(members []*member, test func(*member) bool) int { return len(those(members, test)) }

func all(members []*member, test func(*member) bool) bool {
	return count(members, test) == len(members)
}

func those(members []*member, test func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return !test(m) })
}

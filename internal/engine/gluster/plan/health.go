package plan

import (
	"cmp"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
)

// Distribution is the only one that there is.
const Distribution = "Gluster"

// Health says how the pool and each member is.
func (p *Pool) Health() *lifecycle.Health { return p.health }

// MissesAMember reports whether a brick of the volume is not known to serve.
func (p *Pool) MissesAMember() bool { return len(p.away()) > 0 }

// QuotadsWait reports whether the quotad of a brick that serves is held up, and with it that brick's writes.
func (p *Pool) QuotadsWait() bool {
	return slices.ContainsFunc(p.placed(), func(m *member) bool { return p.online(m) && m.seen.QuotadHeldUp })
}

// SetClientsWait notes that mounts or quotads are held up, as they are until they give up on a brick that has gone dark.
func (p *Pool) SetClientsWait() {
	p.health.Outage = cmp.Or(p.health.Outage, lifecycle.Findingf(v1.ReasonNotServing, "reads and writes wait until clients give up on %s", names(p.away())))
}

func (p *Pool) away() []*member {
	return those(p.placed(), func(m *member) bool { return !p.online(m) })
}

func (p *Pool) assess() *lifecycle.Health {
	health := &lifecycle.Health{
		Members: make(map[string]lifecycle.MemberHealth, len(p.members)),
		Outage:  p.outage(), Loss: p.loss(), Delicate: map[string]bool{Group: p.rebalancing() > 0 || p.volume.NeedsAll()},
	}
	for _, m := range p.members {
		member := lifecycle.MemberHealth{Unready: p.whyUnready(m), NeedsRestart: p.needsAgentForTLS(m)}
		if p.online(m) {
			member.Role, member.Contributes = "replica", member.Unready != nil
		}
		if m.seen != nil {
			member.Down = !m.seen.Running && m.seen.Offline != ""
			member.Release = lifecycle.Release{Distribution: Distribution, Version: m.seen.Version}
		}
		health.Members[m.Name] = member
	}
	return health
}

func (p *Pool) whyUnready(m *member) *lifecycle.Finding {
	switch {
	case m.seen == nil:
		return lifecycle.Unreadyf("its state is unknown")
	case p.blank(m):
		return lifecycle.Findingf(v1.ReasonRecovering, "it has lost its files, and has no brick yet")
	case m.seen.Settings == nil:
		return lifecycle.Findingf(v1.ReasonStarting, "waiting for its peers")
	case m.index < 0:
		return lifecycle.Findingf(v1.ReasonJoining, "it is not part of the volume yet")
	case m.seen.Offline != "":
		return lifecycle.Unreadyf("%s", m.seen.Offline)
	case m.seen.WritesWait:
		return lifecycle.Unreadyf("its quotad does not answer")
	case p.lost(m):
		return lifecycle.Findingf(v1.ReasonRecovering, "it is being rebuilt; its peers know of %d more files and directories for it so far", p.behind(m))
	case p.behind(m) > 0:
		return lifecycle.Findingf(v1.ReasonHealing, "it is behind on %d files and directories", p.behind(m))
	}
	return nil
}

func (p *Pool) outage() *lifecycle.Finding {
	switch {
	case p.volume == nil && p.snapshot.Record.Bootstrapped:
		return lifecycle.Findingf(v1.ReasonNotServing, "no member that answers has the volume")
	case !p.formed():
		return lifecycle.Findingf(v1.ReasonForming, "the volume has not formed yet")
	}
	for _, set := range p.sets {
		if serving := count(set, p.serves); serving < brick.Copies-1 {
			return lifecycle.Findingf(v1.ReasonNoQuorum, "there is no quorum: it takes two of %s, and %d serve with all their files", names(set), serving)
		}
	}
	if away := p.away(); p.volume.NeedsAll() && len(away) > 0 {
		return lifecycle.Findingf(v1.ReasonNoQuorum, "clients wait for %s: while a member is rebuilt and a second is behind, it takes all three of each set", names(away))
	}
	for _, set := range p.sets {
		if hidden := those(set, func(m *member) bool { return p.serves(m) && m.seen.Unfindable }); count(set, p.serves)-len(hidden) < brick.Copies-1 {
			return lifecycle.Findingf(v1.ReasonNotServing, "no new mount can reach a quorum, since glusterd does not answer on %s", names(hidden))
		}
	}
	if stalling := those(p.placed(), func(m *member) bool { return p.online(m) && m.seen.WritesWait }); len(stalling) > 0 {
		return lifecycle.Findingf(v1.ReasonNotServing, "writes wait for the quotad of %s", names(stalling))
	}
	if split := p.mostOfEachSet(func(seen *brick.Facts) int64 { return int64(seen.Heals.SplitBrain) }); split > 0 {
		return lifecycle.Findingf(v1.ReasonSplitBrain, "the copies of %d files disagree. In a member's pod, list them with `gluster volume heal %s info split-brain`, "+
			"and choose a copy of each with `gluster volume heal %[2]s split-brain source-brick HOST:BRICK FILE`", split, p.wish.Volume).
			With(v1.Remedy{Action: v1.ActionListSplitBrain, Name: p.wish.Volume, When: "List the files, then choose a copy of each as said above"})
	}
	for _, set := range p.sets {
		if serving := those(set, p.serves); outdatedOnAll(serving) {
			return lifecycle.Findingf(v1.ReasonNotServing, "some files cannot be read, since each of %s lacks writes to them", names(serving))
		}
	}
	return nil
}

// outdatedOnAll tells at once of a file with no good copy among some bricks. Gluster's own list of split brains comes later.
func outdatedOnAll(bricks []*member) bool {
	accused := map[string]map[int]bool{}
	for _, witness := range bricks {
		for _, m := range bricks {
			for _, id := range witness.seen.Heals.Outdated[m.index] {
				if accused[id] == nil {
					accused[id] = map[int]bool{}
				}
				if accused[id][m.index] = true; len(accused[id]) == len(bricks) {
					return true
				}
			}
		}
	}
	return false
}

// explainHeals covers a heal that is pending for no member in particular, or for one that gives no answer.
func (p *Pool) explainHeals(plan *lifecycle.Plan) {
	if pending := p.mostOfEachSet(pendingHeals); pending > 0 {
		plan.Report(v1.ReasonHealing, "%d files and directories wait to be healed", pending)
	}
}

func pendingHeals(seen *brick.Facts) int64 { return int64(seen.Heals.Pending) }

// mostOfEachSet adds up a figure of which each brick in a set has its own view.
func (p *Pool) mostOfEachSet(figure func(*brick.Facts) int64) (sum int64) {
	for _, set := range p.sets {
		var most int64
		for _, m := range those(set, p.online) {
			most = max(most, figure(m.seen))
		}
		sum += most
	}
	return sum
}

// Figures describe a pool. Each is nil when unknown.
type Figures struct {
	// Capacity, Used and Room are in bytes. Room is what the disks have left.
	Capacity, Used, Room     *int64
	PendingHeals, SplitBrain *int64
	Bricks                   int
}

// Figures gives no count of heals unless every brick answers, since a silent one may know of more.
func (p *Pool) Figures() Figures {
	figures := Figures{Bricks: len(p.placed())}
	if p.volume == nil || slices.ContainsFunc(p.sets, func(set []*member) bool { return count(set, p.serves) == 0 }) {
		return figures
	}
	var capacity, room int64
	for _, set := range p.sets {
		var sizes, free []int64
		for _, m := range set {
			if m.Claim != nil && m.Claim.Bound {
				sizes = append(sizes, m.Claim.Capacity)
			}
			if m.Agent != nil && m.Agent.Disk.Total > 0 {
				sizes, free = append(sizes, m.Agent.Disk.Total), append(free, m.Agent.Disk.Free)
			}
		}
		if free == nil {
			return figures
		}
		capacity, room = capacity+slices.Min(sizes), room+slices.Min(free)
	}
	figures.Capacity, figures.Room, figures.Used = &capacity, &room, new(p.mostOfEachSet(func(seen *brick.Facts) int64 { return seen.Used }))
	if all(p.placed(), p.online) {
		figures.PendingHeals = new(p.mostOfEachSet(pendingHeals))
		figures.SplitBrain = new(p.mostOfEachSet(func(seen *brick.Facts) int64 { return int64(seen.Heals.SplitBrain) }))
	}
	return figures
}

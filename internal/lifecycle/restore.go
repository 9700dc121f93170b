package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
)

// RestoreWish is what spec.restore asks of a cluster that has not formed, or is being restored.
type RestoreWish struct {
	Name string
	// Uploaded means that a person gives each member its piece.
	Uploaded bool
	// Backup is nil until its manifest has been read and found fit, and Obstacle then says why.
	Backup   *backup.Summary
	Obstacle *Finding
}

// Restoring is a restore under way. While the record has one, the cluster is not Available.
type Restoring struct {
	Name   string `json:"name"`
	Folder string `json:"folder"`
	Seeds  []Seed `json:"seeds"`
	// Placed means that every seed has had its piece, so engines may start, and the backup can no longer be changed for another.
	Placed bool `json:"placed,omitempty"`
	// Loaded means that the engine has read a piece that has no group.
	Loaded bool `json:"loaded,omitempty"`
	// Source stands in for spec.restore in a restore in place. Operation is then the UID of the one that asked, and Epoch the old data's.
	Operation string      `json:"operation,omitempty"`
	Source    *v1.Restore `json:"source,omitempty"`
	Epoch     int64       `json:"epoch,omitempty"`
	// Replaces holds the old volumes by member, until all are gone.
	Replaces map[string]string `json:"replaces,omitempty"`
}

// Seed is a piece, with the member that gets it and from which its group is formed.
type Seed struct {
	backup.Piece
	Member string `json:"member,omitempty"`
}

// Widen adds the groups that only the backup has. It is restored in its own shape, and then moves to the spec's.
func (r *Restoring) Widen(desired *Desired) {
	for _, seed := range r.Seeds {
		if group := desired.Group(seed.Group); seed.Group != "" && group.Members == 0 {
			group.Members = desired.Groups[0].Members
			desired.Groups = append(desired.Groups, group)
		}
	}
}

// AwaitsItsPieces reports whether the record has the restore that the spec asks for now, and members can still take files.
func (s *Snapshot) AwaitsItsPieces() bool {
	state, wish := s.Record.Restore, s.Restore
	return state != nil && wish != nil && wish.Backup != nil && state.Folder == wish.Backup.Folder
}

// restore plans a restore, and reports whether the engine may go on. Until then it gets no settings, so no server starts.
func (p *planner) restore() (proceed bool) {
	state := p.was.Restore
	switch {
	case p.next.Restore != state: // An Operation has just handed one on.
	case state != nil && p.was.Bootstrapped:
		return p.finishRestore(*state)
	case p.was.Bootstrapped:
		return true
	case state != nil && state.Placed:
		return p.place(*state)
	case p.Restore == nil:
		p.next.Restore = nil
		return p.clearStrays(&Restoring{}) && state == nil
	case p.Restore.Backup == nil:
		p.Add(p.Restore.Obstacle)
	case state == nil || state.Folder != p.Restore.Backup.Folder:
		if p.next.Restore = newRestoring(p.Restore); state != nil {
			p.next.Restore.Operation, p.next.Restore.Source, p.next.Restore.Epoch = state.Operation, state.Source, state.Epoch
		}
	default:
		p.place(*state)
	}
	return false
}

// restoreOutage keeps a cluster from being Available until the pass after its restore has ended.
func (p *planner) restoreOutage() *Finding {
	if p.Restore != nil {
		return Findingf(v1.ReasonRestoring, "restoring from backup %s", p.Restore.Name)
	}
	if p.was.Restore != nil {
		return Findingf(v1.ReasonRestoring, "restoring from backup %s", p.was.Restore.Name)
	}
	return nil
}

func (p *planner) place(state Restoring) (placed bool) {
	if flaw := p.whyNoFit(&state); flaw != "" {
		p.Report(v1.ReasonRestoreFailed, "%s", flaw)
		return false
	}
	state.Seeds = p.chooseSeeds(state.Seeds)
	placed = p.clearStrays(&state)
	for _, seed := range state.Seeds {
		switch m := p.Member(seed.Member); {
		case m == nil || !m.Staying(): // One that stops may take its volume along.
			placed = false
		case m.Agent == nil || !m.Agent.Restored.Holds(state.Folder):
			if placed = false; p.Restore == nil || !p.Restore.Uploaded {
				p.runOn(m, PlacePiece{Backup: state.Name, Folder: state.Folder, Group: seed.Group, Paths: seed.Paths, Cut: seed.Cut})
			} else if m.Agent != nil {
				p.Report(v1.ReasonAwaitingUpload, "%s waits for %s; send it with kubectl drover upload", m.Name, strings.Join(seed.Paths, " and "))
			}
		}
	}
	// A member that is silent may hold a piece of another backup, and an outdated one may lack the memory or the claim.
	settled := !slices.ContainsFunc(p.Members, func(m *Member) bool { return !p.Retired(m) && (m.Agent == nil || p.outdated(m)) })
	state.Placed = state.Placed || placed && settled
	p.next.Restore = &state
	return placed && p.was.Restore.Placed && slices.EqualFunc(state.Seeds, p.was.Restore.Seeds, func(a, b Seed) bool { return a.Member == b.Member })
}

func (p *planner) whyNoFit(state *Restoring) string {
	for _, seed := range state.Seeds {
		limits := p.Desired.Group(seed.Group).Pod.Resources.Limits
		if limit := limits.Memory().Value(); limit > 0 && limit < seed.MemoryLimit {
			return fmt.Sprintf("backup %s would not fit: %s is restored whole, and needs a memory limit of %s. Raise the limit; it can be lowered once the data has spread",
				state.Name, seed.Group, Bytes(seed.MemoryLimit))
		}
	}
	return ""
}

// chooseSeeds spreads them over the nodes, since they will lead.
func (p *planner) chooseSeeds(seeds []Seed) []Seed {
	seeds, onNode := slices.Clone(seeds), map[string]int{}
	for i, seed := range seeds {
		able := slices.DeleteFunc(slices.Clone(p.Members), func(m *Member) bool {
			return seed.Group != "" && m.Group != seed.Group || p.Leaving(m) || p.Retired(m) || p.health.Members[m.Name].Auxiliary
		})
		chosen := p.Member(seed.Member)
		if !slices.Contains(able, chosen) {
			if len(able) == 0 || slices.ContainsFunc(able, func(m *Member) bool { return m.Agent == nil }) {
				seeds[i].Member = ""
				continue
			}
			chosen = slices.MinFunc(able, func(a, b *Member) int { return cmp.Compare(onNode[a.Pod.Node.Name], onNode[b.Pod.Node.Name]) })
		}
		if seeds[i].Member = chosen.Name; chosen.Pod != nil {
			onNode[chosen.Pod.Node.Name]++
		}
	}
	return seeds
}

// clearStrays takes pieces from members that are not to have any, and reports whether there are none.
func (p *planner) clearStrays(state *Restoring) (none bool) {
	none = true
	for _, m := range p.Members {
		if m.Agent != nil && m.Agent.Restored.Folder != "" && !slices.ContainsFunc(state.Seeds, func(seed Seed) bool { return seed.Member == m.Name }) {
			none = false
			p.runOn(m, PlacePiece{})
		}
	}
	return none
}

// runOn does not end a job over one report that is late.
func (p *planner) runOn(m *Member, job PlacePiece) {
	if !m.Staying() || p.outdated(m) {
		return
	}
	if id := "place/" + m.Pod.UID; m.Agent != nil || p.Snapshot.Jobs[id].Running && !m.Pod.Node.Silent {
		job.Member, job.IP = m.Name, m.Pod.IP
		p.Run(id, job)
		p.Report(v1.ReasonRestoring, "%s", job.About().Message)
	}
}

// finishRestore ends a restore once the engine serves, and what it serves is known to come from the backup.
// While a seed is missing, the engine must not go on: it would put an empty member in that place.
func (p *planner) finishRestore(state Restoring) (seeded bool) {
	seeded, loaded := true, true
	for _, seed := range state.Seeds {
		switch m := p.Member(seed.Member); {
		case seed.Group == "":
			loaded = state.Loaded
			p.load(state)
		case m != nil && m.Agent == nil:
			seeded = false
		case m == nil || !m.Agent.Restored.Holds(state.Folder):
			seeded = false
			p.Report(v1.ReasonRestoreFailed, "%s lost its volume before backup %s was in place; delete the cluster with its volumes, and create it again", seed.Member, state.Name)
		}
	}
	// A cluster that was full when it was saved is full again, and only serving it lets anyone mend that.
	if outage := p.engine.Health().Outage; seeded && loaded && (outage == nil || outage.Reason == v1.ReasonMemoryFull) {
		p.next.Restore, p.next.RestoredFrom = nil, state.Name
		if p.next.RestoredAt = state.Seeds[0].Cut.Second; p.next.RestoredAt != 0 {
			p.Do(Notef("Restored", "the cluster holds every write from before %s", backup.Stamp(p.next.RestoredAt)))
		} else {
			p.Do(Notef("Restored", "the cluster holds all of backup %s", state.Name))
		}
	}
	return seeded
}

// load runs the job when all members are there to take their shards, and lets it go on for as long as its own member is.
func (p *planner) load(state Restoring) {
	at := slices.IndexFunc(p.Members, func(m *Member) bool { return !p.Leaving(m) })
	if state.Loaded || at < 0 || !p.Members[at].Staying() {
		return
	}
	m := p.Members[at]
	id, job := "load/"+m.Pod.UID, LoadPiece{PlacePiece{Member: m.Name, IP: m.Pod.IP, Backup: state.Name, Folder: state.Folder, Paths: state.Seeds[0].Paths}, map[string]string{}}
	if state.Loaded = p.Snapshot.Jobs[id].Done; state.Loaded {
		p.next.Restore = &state
		return
	}
	for _, other := range p.Members {
		if p.ready(other) {
			job.Members[other.Name] = other.Pod.IP
		} else if !p.Retired(other) && (!p.Snapshot.Jobs[id].Running || m.Pod.Node.Silent) {
			return
		}
	}
	p.Run(id, job)
	p.Report(v1.ReasonRestoring, "%s", job.About().Message)
}

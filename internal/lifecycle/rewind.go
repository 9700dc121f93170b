package lifecycle

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/proof"
)

// The Operation Restore puts a cluster back in place. It finds the backup, reads all of it, and backs up what the cluster holds now.
// Up to there nothing has changed, and deleting the Operation calls it off. Then the record gets the restore, with the volumes
// that it replaces. Those are deleted, and the rest is the restore of a new cluster, under the old names and passwords.

// The subjects of a Restore.
const (
	checkedFolder = "checked"
	handedOn      = "begun"
)

// Rewind is what the controller has found for the first Operation Restore.
type Rewind struct {
	RestoreWish
	Operation string
	Source    *v1.Restore
}

// CheckBackup is the job that reads all that a restore would.
type CheckBackup struct {
	Target
	Source *v1.Restore
	Backup *backup.Summary
}

// About describes the step.
func (c CheckBackup) About() About {
	return About{Reason: "CheckBackup", Message: "reading all of backup " + c.Backup.Name, Subject: c.Backup.Folder}
}

// RestoreToken is what a person confirms Restore with. It is tied to the present volumes, so it cannot work twice.
func (s *Snapshot) RestoreToken() string {
	volumes := s.volumes()
	if s.Backups.Rules == nil || s.Backups.Rules.ByClaim || !s.Record.MayRewind() || len(volumes) == 0 {
		return ""
	}
	return Token(append(slices.Sorted(maps.Values(volumes)), s.Record.ClusterID, "restore")...)
}

func (s *Snapshot) volumes() map[string]string {
	volumes := map[string]string{}
	for _, m := range s.Members {
		if volume := s.Volume(m); volume != "" {
			volumes[m.Name] = volume
		}
	}
	return volumes
}

// MayRewind is true for a cluster that serves, and for one whose restore in place has started no server, since that may have failed.
func (r *Record) MayRewind() bool {
	if r.Restore == nil {
		return r.Bootstrapped
	}
	return r.Restore.Source != nil && len(r.Restore.Replaces) == 0 && !r.Restore.Placed
}

// Reads reports whether the member's agent answers, and knows that kind of backup.
func (m *Member) Reads(source *v1.Restore) bool {
	return m.Agent != nil && m.Agent.Backups && (source.Time == "" || m.Agent.Streaming != nil)
}

func (r *Record) restoresFor(operation *Operation) bool {
	return r.Restore != nil && r.Restore.Operation == operation.UID
}

// AwaitsRewind reports whether the Operation has yet to hand its restore on to the record.
func (r *Record) AwaitsRewind(operation *Operation) bool {
	return operation.Type == v1.OperationRestore && r.Operations[operation.UID][handedOn] == "" && !r.restoresFor(operation)
}

func (p *planner) beginRewind(operation *Operation) (subjects, error) {
	_, isDatabase := p.engine.(Database)
	switch {
	case p.was.restoresFor(operation): // The record was lost, and members' memos have brought the restore back.
		return subjects{handedOn: p.was.Restore.Name}, nil
	case !isDatabase || p.Snapshot.Backups.Rules == nil:
		return nil, errors.New(p.Name + " has no spec.backup, which says where its backups are")
	case p.Snapshot.Backups.Rules.ByClaim:
		return nil, errors.New("a pool is restored claim by claim, so nothing was done")
	case p.Source != nil:
		return nil, errors.New("remove spec.follow first")
	case p.Rewind == nil || p.Rewind.Operation != operation.UID:
		return nil, errors.New("another restore is under way, so nothing was done")
	case operation.Confirm != p.RestoreToken():
		return nil, errors.New("confirm is not the restoreToken that status shows now, so nothing was done")
	}
	return subjects{}, nil
}

func (p *planner) rewind(operation *Operation, done subjects) (reason, message string) {
	switch wish := p.Rewind; {
	case p.was.restoresFor(operation):
		p.next.Operations[operation.UID] = subjects{handedOn: p.was.Restore.Name}
		return v1.ReasonRunning, "restoring from backup " + p.was.Restore.Name
	case done[handedOn] != "" && p.was.Restore != nil:
		return v1.ReasonRefused, "a later Operation has taken its place; what " + p.Name + " held before is in backup " + p.safetyBackup(operation)
	case done[handedOn] != "":
		return v1.ReasonSucceeded, p.Name + " holds backup " + done[handedOn]
	case wish == nil || wish.Operation != operation.UID:
		return v1.ReasonRefused, "spec.backup has been removed, or another restore has got ahead, so nothing was done"
	case wish.Backup == nil && wish.Obstacle.Reason == v1.ReasonRestoreFailed && p.Now.Sub(operation.Created) > TargetWait: // The last seconds may be on their way.
		return v1.ReasonRefused, wish.Obstacle.Message
	case wish.Backup == nil:
		return v1.ReasonRunning, wish.Obstacle.Message
	}
	state := newRestoring(&p.Rewind.RestoreWish)
	if flaw := p.whyNoFit(state); flaw != "" {
		return v1.ReasonRefused, flaw
	}
	if done[checkedFolder] != state.Folder {
		return p.checkBackup(operation)
	}
	state.Operation, state.Source = operation.UID, p.Rewind.Source
	if failed := p.was.Restore; failed != nil { // There is nothing to save or to delete.
		state.Epoch = failed.Epoch
		return p.handOn(operation, state)
	}
	if flaw := p.whyNoRoom(p.Rewind.Backup); flaw != "" {
		return v1.ReasonRefused, flaw + "; nothing was done"
	}
	// The restore will wait for every member, and must not do that with the data gone.
	if at := slices.IndexFunc(p.Members, func(m *Member) bool { return !p.Retired(m) && (m.Agent == nil || !m.Staying()) }); at >= 0 {
		return v1.ReasonRunning, "waiting for " + p.Members[at].Name + " to run, before anything is changed"
	}
	name := p.safetyBackup(operation)
	switch at := slices.IndexFunc(p.Snapshot.Backups.Requests, func(request BackupRequest) bool { return request.Name == name }); {
	case at < 0:
		p.Do(CreateBackup{Name: name, Kept: true})
	case p.Snapshot.Backups.Requests[at].Failed:
		return v1.ReasonRefused, "DataBackup " + name + " could not save what " + p.Name + " holds now, so nothing was done"
	case p.Snapshot.Backups.Requests[at].Whole:
		state.Replaces, state.Epoch = p.volumes(), p.health.Epoch
		p.Do(Notef("Restore", "what %s holds now is in backup %s", p.Name, name))
		return p.handOn(operation, state)
	}
	return v1.ReasonRunning, "first saving what " + p.Name + " holds now, as DataBackup " + name
}

// whyNoRoom finds what would otherwise show only with the present data gone: pods that cannot run, or volumes that fill.
func (p *planner) whyNoRoom(wanted *backup.Summary) string {
	for _, piece := range wanted.Pieces {
		if piece.Group != "" && p.Desired.Group(piece.Group).Members == 0 {
			return fmt.Sprintf("backup %s has %d shards, so scale %s to that many first, and back afterwards", wanted.Name, len(wanted.Pieces), p.Name)
		}
		if room := p.roomFor(piece); room > 0 && piece.Bytes > room {
			return fmt.Sprintf("backup %s needs %s where new volumes would hold %s, so raise storage.size first", wanted.Name, Bytes(piece.Bytes), Bytes(room))
		}
	}
	return ""
}

// roomFor is one new volume of the piece's group, or all if the engine spreads it. It is 0 while that is unknown.
func (p *planner) roomFor(piece backup.Piece) (room int64) {
	for _, m := range p.Members {
		if p.Retired(m) || piece.Group != "" && piece.Group != m.Group {
			continue
		}
		if m.Agent == nil {
			return 0
		}
		size := m.Agent.Disk.Total                                              // A class need not keep a volume to its size.
		if recorded := p.was.Group(m.Group).Volumes.Size; m.exceeds(recorded) { // A person has grown it.
			size = recorded
		}
		if piece.Group != "" {
			return size
		}
		room += size
	}
	return room
}

func (p *planner) handOn(operation *Operation, state *Restoring) (reason, message string) {
	p.next.Restore, p.next.Operations[operation.UID] = state, subjects{handedOn: state.Name}
	return v1.ReasonRunning, "restoring from backup " + state.Name
}

func (p *planner) safetyBackup(operation *Operation) string {
	return p.Name + "-before-restore-" + Token(operation.UID)
}

func (p *planner) checkBackup(operation *Operation) (reason, message string) {
	id, job := "check/"+operation.UID, CheckBackup{Source: p.Rewind.Source, Backup: p.Rewind.Backup}
	at := slices.IndexFunc(p.Members, func(m *Member) bool { return m.Reads(job.Source) && m.Staying() })
	switch state := p.Snapshot.Jobs[id]; {
	case state.Lasting:
		return v1.ReasonRefused, state.Err + "; nothing was done"
	case state.Done && state.Step.ID() == job.About().ID():
		p.next.Operations[operation.UID] = subjects{checkedFolder: job.Backup.Folder}
	case at >= 0:
		job.Target = p.Members[at].Target()
		p.Run(id, job)
	}
	return v1.ReasonRunning, job.About().Message + because(p.Snapshot.Jobs[id].Err)
}

// wipe plans all of a pass while volumes that a restore replaces are left. It reports whether it has.
// The engine is not asked, since it would take their loss for a fault.
func (p *planner) wipe() bool {
	if p.was.Restore == nil || len(p.was.Restore.Replaces) == 0 {
		return false
	}
	state, kept := *p.was.Restore, p.health.Keeps
	p.rest(Findingf(v1.ReasonRestoring, "deleting the volumes, to restore from backup %s", state.Name), "a restore is under way")
	if p.Desired.Paused {
		p.Report(v1.ReasonPaused, "paused, so the restore waits")
		return true
	}
	left := false
	for _, m := range p.Members {
		replaced := proof.Confirmed(m.Name, p.Volume(m), state.Replaces[m.Name])
		left = left || replaced.Holds()
		if m.Claim == nil || !m.Claim.Terminating || m.node() != "" { // A pod that has no node is the next one, and holds no claim.
			p.Discard(m, replaced, false, "backup "+state.Name+" takes its place")
		}
	}
	if !left {
		state.Replaces = nil
	}
	next := p.next
	next.Restore, next.Bootstrapped, next.Engine, next.Timeline, next.AcceptedLoss, next.Following = &state, false, kept, nil, "", nil
	for i := range next.Groups {
		next.Groups[i].Move = Move{}
	}
	return true
}

func newRestoring(wish *RestoreWish) *Restoring {
	state := &Restoring{Name: wish.Name, Folder: wish.Backup.Folder}
	for _, piece := range wish.Backup.Pieces {
		state.Seeds = append(state.Seeds, Seed{Piece: piece})
	}
	return state
}

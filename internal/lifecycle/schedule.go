package lifecycle

import (
	"slices"
	"time"
)

// failuresKept is how many failed scheduled DataBackups stay for a person to read.
const failuresKept = 3

// CreateBackup creates the DataBackup that a schedule calls for, or one that is Kept like a person's.
type CreateBackup struct {
	Name string
	Kept bool
}

// About describes the step.
func (c CreateBackup) About() About {
	return About{Reason: "CreateBackup", Message: "creating DataBackup " + c.Name, Routine: true}
}

// DropBackup deletes a scheduled DataBackup that has no backup.
type DropBackup struct{ Name, UID string }

// About describes the step.
func (d DropBackup) About() About {
	return About{Reason: "DropBackup", Message: "deleting the failed DataBackup " + d.Name, Subject: d.Name, Routine: true}
}

// scheduleBackup notes a time as done only once its DataBackup is seen, so a crash skips none.
func (p *planner) scheduleBackup() {
	switch rules := p.Snapshot.Backups.Rules; {
	case rules == nil || rules.Schedule == nil:
		p.next.ScheduledAt = 0
	case !p.was.Bootstrapped || p.was.Restore != nil:
	case p.was.ScheduledAt == 0:
		p.next.ScheduledAt = p.Now.Unix()
	default:
		if at, due := rules.Schedule.Due(time.Unix(p.was.ScheduledAt, 0), p.Now); due {
			p.createBackup(rules.NameFor(at))
		}
	}
}

func (p *planner) createBackup(name string) {
	scheduled := slices.DeleteFunc(slices.Clone(p.Snapshot.Backups.Requests), func(request BackupRequest) bool { return !request.Scheduled })
	switch {
	case slices.ContainsFunc(scheduled, func(request BackupRequest) bool { return request.Name == name }):
		p.next.ScheduledAt = p.Now.Unix()
	case !slices.ContainsFunc(scheduled, func(request BackupRequest) bool { return !request.Finished }):
		p.Do(CreateBackup{Name: name}) // First, so that a deletion which fails cannot hold it up.
		failed := slices.DeleteFunc(scheduled, func(request BackupRequest) bool { return !request.Failed })
		for _, old := range failed[:max(len(failed)-failuresKept, 0)] {
			p.Do(DropBackup{old.Name, old.UID})
		}
	}
}

package controller

import (
	"context"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/lifecycle"
)

// rewindWish finds the backup of the first Operation Restore. It is nil if there is none that needs it.
func (o *observer) rewindWish(ctx context.Context, snapshot *lifecycle.Snapshot) *lifecycle.Rewind {
	at := slices.IndexFunc(snapshot.Operations, func(operation lifecycle.Operation) bool { return snapshot.Record.AwaitsRewind(&operation) })
	if at < 0 || o.spec.database.Backup == nil || !snapshot.Record.MayRewind() {
		o.rewindLookup = lookup{}
		return nil
	}
	operation := &snapshot.Operations[at]
	source := &v1.Restore{BackupName: operation.BackupName, Time: operation.Time, Store: o.spec.database.Backup.Store}
	if source.Time != "" { // Never the logs of another cluster in the same store.
		source.Cluster = o.backupID()
	}
	if last := &o.rewindLookup; last.summary != nil { // The check reads it again, and servers need the passes.
		last.at = time.Now()
	}
	return &lifecycle.Rewind{RestoreWish: *o.findBackup(ctx, &o.rewindLookup, source, snapshot.Members), Operation: operation.UID, Source: source}
}

// checkJob returns the work of a CheckBackup.
func (p *pass) checkJob(ctx context.Context, step lifecycle.CheckBackup) func(context.Context) error {
	via := Courier{p.agents, step.Name, step.IP}
	ref, err := p.restoreRef(ctx, step.Source)
	return func(ctx context.Context) error {
		if err == nil && step.Source.Time == "" {
			_, err = Ask(ctx, via, backup.Verify, ref)
		}
		for _, piece := range step.Backup.Pieces {
			if err == nil && step.Source.Time != "" {
				_, err = Ask(ctx, via, backup.CheckPiece, backup.Placement{Ref: ref, Cut: piece.Cut})
			}
		}
		return err
	}
}

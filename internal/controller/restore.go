package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/lifecycle"
)

const (
	// lookupTimeout is long for a pass, but no server runs yet that would need one.
	lookupTimeout = 20 * time.Second
	lookupAge     = 3 * time.Second
)

// lookup is the last reading of the manifest that a spec restores from.
type lookup struct {
	spec    *checkedSpec
	summary *backup.Summary
	err     error
	at      time.Time
}

// restoring reports whether spec.restore is in force.
func (p *pass) restoring() bool {
	return p.spec.database.Restore != nil && (!p.record.Bootstrapped || p.record.Restore != nil)
}

// refuseOtherRestore keeps a restore that has passed the point at which its files could be taken back.
func (p *pass) refuseOtherRestore(spec *checkedSpec) error {
	if begun, wanted := p.record.Restore, spec.database.Restore; begun != nil && begun.Placed && (wanted == nil || wanted.BackupName != begun.Name) {
		return fmt.Errorf("restore: backup %s is being restored, which cannot be called off; to start otherwise, delete the cluster with its volumes", begun.Name)
	}
	return nil
}

// restoreStore says where the backup is.
func (p *pass) restoreStore(ctx context.Context) (v1.Store, error) {
	restore := p.spec.database.Restore
	if restore.Store != (v1.Store{}) {
		return restore.Store, nil
	}
	var source v1.DataBackup
	switch err := p.cache.Get(ctx, p.name(restore.BackupName), &source); {
	case apierrors.IsNotFound(err):
		return v1.Store{}, blocked(v1.ReasonRestoreFailed, "restore: there is no DataBackup %s in this namespace; for a backup that has none, give restore.s3 or restore.claimName", restore.BackupName)
	case err != nil || source.Whole():
		return source.Status.Store, err
	case source.Finished():
		return v1.Store{}, blocked(v1.ReasonRestoreFailed, "restore: DataBackup %s is of no use: %s", source.Name, meta.FindStatusCondition(source.Status.Conditions, v1.Ready).Message)
	}
	return v1.Store{}, blocked(v1.ReasonRestoring, "waiting for DataBackup %s to be whole", source.Name)
}

// shapeForBackups gives pods the claims that hold backups, and a cluster that is being restored the backup's groups.
func (p *pass) shapeForBackups(ctx context.Context) {
	var restoreClaim string
	if p.spec.database.Restore != nil && len(p.record.Groups) > 0 {
		// It stays for as long as the field does, so that neither the end of a restore nor one that is ignored restarts a pod.
		restoreClaim = p.record.Pods[p.record.Groups[0].Revision].RestoreClaim
	}
	if p.restoring() {
		if store, err := p.restoreStore(ctx); err == nil {
			restoreClaim = store.ClaimName
		}
	}
	for i := range p.desired.Groups {
		pod := &p.desired.Groups[i].Pod
		if pod.RestoreClaim = restoreClaim; p.spec.database.Backup != nil {
			pod.BackupClaim = p.spec.database.Backup.ClaimName
		}
	}
	if p.record.Restore != nil {
		p.record.Restore.Widen(&p.desired)
	}
}

func (p *pass) restoreWish(ctx context.Context, members []*lifecycle.Member) *lifecycle.RestoreWish {
	if !p.restoring() {
		return nil
	}
	wish := &lifecycle.RestoreWish{Name: p.spec.database.Restore.BackupName}
	if p.record.Restore != nil && p.record.Restore.Placed {
		return wish
	}
	if last := &p.lookup; last.spec != p.spec || time.Since(last.at) > lookupAge {
		summary, err := p.lookUp(ctx, members)
		// A store that is away for a moment does not end the transfers, which report for themselves.
		if last.spec != p.spec || last.summary == nil || err == nil || errors.Is(err, protocol.ErrLasting) {
			last.summary, last.err = summary, err
		}
		if last.spec = p.spec; !errors.Is(err, errNoCourier) {
			last.at = time.Now()
		}
	}
	switch wish.Backup = p.lookup.summary; {
	case errors.Is(p.lookup.err, protocol.ErrLasting):
		wish.Obstacle = lifecycle.Findingf(v1.ReasonRestoreFailed, "restore: %v", p.lookup.err)
	case p.lookup.err != nil:
		wish.Obstacle = new(findingOf(p.lookup.err))
	}
	return wish
}

var errNoCourier = blocked(v1.ReasonStarting, "waiting for a member that can read the backup")

func (p *pass) lookUp(ctx context.Context, members []*lifecycle.Member) (*backup.Summary, error) {
	ref, err := p.restoreRef(ctx)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(members, func(m *lifecycle.Member) bool { return m.Agent != nil && m.Agent.Backups })
	if at < 0 {
		return nil, errNoCourier
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	summary, err := Ask(ctx, p.courier(members[at]), backup.Find, ref)
	if err != nil {
		return nil, err
	}
	if summary == nil {
		return nil, protocol.Lasting("there is no backup %s in %s", ref.Name, ref.Location)
	}
	wrote, reads := lifecycle.Release{Distribution: summary.Distribution, Version: summary.Version}, p.desired.Groups[0].Pod.Release
	switch {
	case summary.Kind != p.site.Kind:
		return nil, protocol.Lasting("backup %s is of a %s, and this is a %s", ref.Name, summary.Kind, p.site.Kind)
	case p.spec.CheckRelease(wrote) == nil:
		return summary, nil
	case wrote.Distribution == reads.Distribution:
		return nil, protocol.Lasting("backup %s is from %s, which is newer than %s; use that version or a later one", ref.Name, wrote, reads)
	}
	return nil, protocol.Lasting("backup %s is from %s, whose files %s cannot read", ref.Name, wrote, reads)
}

func (p *pass) restoreRef(ctx context.Context) (ref backup.Ref, err error) {
	store, err := p.restoreStore(ctx)
	if err == nil {
		ref.Name = p.spec.database.Restore.BackupName
		ref.Location, err = Locate(ctx, p.live, p.site.Namespace, store)
	}
	return ref, err
}

func (p *pass) courier(m *lifecycle.Member) Courier { return Courier{p.agents, m.Name, m.Pod.IP} }

// restoreJob returns the work of a step that restores, or nil. It takes what it needs from the pass, which it outlives.
func (p *pass) restoreJob(ctx context.Context, step lifecycle.Step) func(context.Context) error {
	piece, places := step.(lifecycle.PlacePiece)
	load, loads := step.(lifecycle.LoadPiece)
	if loads {
		piece = load.PlacePiece
	} else if !places {
		return nil
	}
	request, member := backup.Placement{Folder: piece.Folder, Group: piece.Group}, Courier{p.agents, piece.Member, piece.IP}
	var failure error
	if piece.Folder != "" {
		request.Ref, failure = p.restoreRef(ctx)
	}
	verb, all := backup.Place, []Courier(nil)
	for name, ip := range load.Members {
		verb, all = backup.Load, append(all, Courier{p.agents, name, ip})
	}
	return func(ctx context.Context) error {
		if failure == nil {
			failure = prepareAll(ctx, all, request.Location)
		}
		if failure == nil {
			_, failure = Ask(ctx, member, verb, request)
		}
		return failure
	}
}

// restoreNote says what has become of spec.restore.
func (p *pass) restoreNote() string {
	switch wanted := p.spec.database.Restore; {
	case wanted != nil && !p.restoring() && wanted.BackupName != p.record.RestoredFrom:
		return "spec.restore is ignored, since the cluster had already formed"
	case p.record.RestoredFrom != "":
		return "restored from backup " + p.record.RestoredFrom
	}
	return ""
}

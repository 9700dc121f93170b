package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/engine"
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
func (o *observer) restoring() bool {
	return o.spec.database.Restore != nil && (!o.record.Bootstrapped || o.record.Restore != nil)
}

// refuseOtherRestore keeps a restore that has passed the point at which its files could be taken back.
func (o *observer) refuseOtherRestore(spec *checkedSpec) error {
	if begun, wanted := o.record.Restore, spec.database.Restore; begun != nil && begun.Placed && (wanted == nil || wanted.Name() != begun.Name) {
		return fmt.Errorf("restore: backup %s is being restored, which cannot be called off; to start otherwise, delete the cluster with its volumes", begun.Name)
	}
	return nil
}

// restoreStore says where the backup is.
func (o *observer) restoreStore(ctx context.Context) (v1.Store, error) {
	restore := o.spec.database.Restore
	if restore.Store != (v1.Store{}) || restore.Uploaded() {
		return restore.Store, nil
	}
	var source v1.DataBackup
	switch err := o.cache.Get(ctx, o.name(restore.BackupName), &source); {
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
func (o *observer) shapeForBackups(ctx context.Context) {
	var restoreClaim string
	if o.spec.database.Restore != nil && len(o.record.Groups) > 0 {
		// It stays for as long as the field does, so that neither the end of a restore nor one that is ignored restarts a pod.
		restoreClaim = o.record.Pods[o.record.Groups[0].Revision].RestoreClaim
	}
	if o.restoring() {
		if store, err := o.restoreStore(ctx); err == nil {
			restoreClaim = store.ClaimName
		}
	}
	for i := range o.desired.Groups {
		pod := &o.desired.Groups[i].Pod
		if pod.RestoreClaim = restoreClaim; o.spec.database.Backup != nil {
			pod.BackupClaim = o.spec.database.Backup.ClaimName
		}
	}
	if o.record.Restore != nil {
		o.record.Restore.Widen(&o.desired)
	}
}

func (o *observer) restoreWish(ctx context.Context, members []*lifecycle.Member) *lifecycle.RestoreWish {
	if !o.restoring() {
		return nil
	}
	wish := &lifecycle.RestoreWish{Name: o.spec.database.Restore.Name(), Uploaded: o.spec.database.Restore.Uploaded()}
	if o.record.Restore != nil && o.record.Restore.Placed {
		return wish
	}
	if wish.Backup = o.spec.foreign; wish.Backup != nil {
		return wish
	}
	if last := &o.lookup; last.spec != o.spec || time.Since(last.at) > lookupAge {
		summary, err := o.lookUp(ctx, members)
		// A store that is away for a moment does not end the transfers, which report for themselves.
		if last.spec != o.spec || last.summary == nil || err == nil || errors.Is(err, protocol.ErrLasting) {
			last.summary, last.err = summary, err
		}
		if last.spec = o.spec; !errors.Is(err, errNoCourier) {
			last.at = time.Now()
		}
	}
	switch wish.Backup = o.lookup.summary; {
	case errors.Is(o.lookup.err, protocol.ErrLasting):
		wish.Obstacle = lifecycle.Findingf(v1.ReasonRestoreFailed, "restore: %v", o.lookup.err)
	case o.lookup.err != nil:
		wish.Obstacle = new(findingOf(o.lookup.err))
	}
	return wish
}

// foreignSummary needs no look at the store. Each member checks its own files.
func foreignSummary(blueprint engine.Blueprint, given *v1.Restore) (*backup.Summary, error) {
	restore := given.DeepCopy()
	for i, at := range restore.Paths {
		if restore.Paths[i] = path.Clean(strings.TrimPrefix(at, "/")); !fs.ValidPath(restore.Paths[i]) {
			return nil, fmt.Errorf("%q leads out of the store", at)
		}
		if slices.Contains(restore.Paths[:i], restore.Paths[i]) {
			return nil, fmt.Errorf("%q is there twice", at)
		}
	}
	pieces, err := blueprint.(engine.Importer).PiecesOf(restore)
	if err == nil && restore.Snapshot != "" && pieces[0].Group != "" {
		err = errors.New("only a SearchCluster takes a snapshot")
	}
	place, _ := json.Marshal(restore.Store) // Plain data always encodes.
	return &backup.Summary{Folder: lifecycle.Token(append(restore.Paths, string(place))...), Pieces: pieces}, err
}

var errNoCourier = blocked(v1.ReasonStarting, "waiting for a member that can read the backup")

func (o *observer) lookUp(ctx context.Context, members []*lifecycle.Member) (*backup.Summary, error) {
	ref, err := o.restoreRef(ctx)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(members, func(m *lifecycle.Member) bool { return m.Agent != nil && m.Agent.Backups })
	if at < 0 {
		return nil, errNoCourier
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	summary, err := Ask(ctx, o.courier(members[at]), backup.Find, ref)
	if err != nil {
		return nil, err
	}
	if summary == nil {
		return nil, protocol.Lasting("there is no backup %s in %s", ref.Name, ref.Location)
	}
	wrote, reads := lifecycle.Release{Distribution: summary.Distribution, Version: summary.Version}, o.desired.Groups[0].Pod.Release
	switch {
	case summary.Kind != o.site.Kind:
		return nil, protocol.Lasting("backup %s is of a %s, and this is a %s", ref.Name, summary.Kind, o.site.Kind)
	case o.spec.CheckRelease(wrote) == nil:
		return summary, nil
	case wrote.Distribution == reads.Distribution:
		return nil, protocol.Lasting("backup %s is from %s, which is newer than %s; use that version or a later one", ref.Name, wrote, reads)
	}
	return nil, protocol.Lasting("backup %s is from %s, whose files %s cannot read", ref.Name, wrote, reads)
}

func (o *observer) restoreRef(ctx context.Context) (ref backup.Ref, err error) {
	store, err := o.restoreStore(ctx)
	if err == nil {
		ref.Name = o.spec.database.Restore.Name()
		ref.Location, err = Locate(ctx, o.live, o.site.Namespace, store)
	}
	return ref, err
}

func (o *observer) courier(m *lifecycle.Member) Courier { return Courier{o.agents, m.Name, m.Pod.IP} }

// restoreJob returns the work of a step that restores, or nil. It takes what it needs from the pass, which it outlives.
func (p *pass) restoreJob(ctx context.Context, step lifecycle.Step) func(context.Context) error {
	piece, places := step.(lifecycle.PlacePiece)
	load, loads := step.(lifecycle.LoadPiece)
	if loads {
		piece = load.PlacePiece
	} else if !places {
		return nil
	}
	request, member := backup.Placement{Folder: piece.Folder, Group: piece.Group, Paths: piece.Paths}, Courier{p.agents, piece.Member, piece.IP}
	var failure error
	if piece.Folder != "" {
		request.Ref, failure = p.restoreRef(ctx)
		request.Snapshot = p.spec.database.Restore.Snapshot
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
	case wanted != nil && !p.restoring() && wanted.Name() != p.record.RestoredFrom:
		return "spec.restore is ignored, since the cluster had already formed"
	case p.record.RestoredFrom != "":
		return "restored from backup " + p.record.RestoredFrom
	}
	return ""
}

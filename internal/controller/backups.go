package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

const (
	// With these, a backup fails for good after some four minutes of trouble.
	backupAttempts = 8
	longestRest    = time.Minute
	// backupPatience is how long a backup waits for its cluster. Failing then is what raises the alarm.
	backupPatience = time.Hour
)

// backups is what a cluster's passes remember of the DataBackup whose turn it is.
type backups struct {
	request  types.UID
	since    time.Time
	run      *backupRun
	failures int
	failure  string
	restsTo  time.Time
	// ended holds requests whose end has been written, and which the cache may still show as running.
	ended map[types.UID]time.Time
}

func (b *backups) running() bool { return b.run != nil && !b.run.ended() }

func (b *backups) stop() {
	if b.run != nil {
		b.run.cancel(nil)
	}
}

// backupsOf lists a cluster's DataBackups, oldest first. They are the cache's own, and must not be changed.
func (r *reconciler) backupsOf(ctx context.Context, owner workload.Owner) ([]v1.DataBackup, error) {
	var all v1.DataBackupList
	target := client.MatchingFields{byTarget: targetKey(v1.Target{Kind: owner.Kind, Name: owner.Name})}
	err := r.cache.List(ctx, &all, client.InNamespace(owner.Namespace), target, client.UnsafeDisableDeepCopy)
	for i := range all.Items {
		logUnwritten(ctx, r.markOriginal(ctx, &all.Items[i]))
	}
	slices.SortFunc(all.Items, func(a, b v1.DataBackup) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return all.Items, err
}

// tendBackups runs the oldest unfinished DataBackup. Begin starts an attempt, or says why it waits.
func (p *pass) tendBackups(ctx context.Context, begin func(*v1.DataBackup) (wait string, err error)) (err error) {
	state := &p.backups
	maps.DeleteFunc(state.ended, func(_ types.UID, at time.Time) bool { return time.Since(at) > time.Minute })
	queue := slices.DeleteFunc(slices.Clone(p.requests), func(b v1.DataBackup) bool { return b.Finished() || !state.ended[b.UID].IsZero() })
	at := slices.IndexFunc(queue, func(b v1.DataBackup) bool { return b.UID == state.request })
	if at < 0 {
		if state.stop(); len(queue) == 0 || state.running() {
			return nil
		}
		at, *state = 0, backups{request: queue[0].UID, since: time.Now(), ended: state.ended}
	}
	for i := range queue {
		if i != at {
			err = errors.Join(err, p.reportBackup(ctx, &queue[i], v1.ReasonRunning, "waiting for "+queue[at].Name, nil))
		}
	}
	return errors.Join(err, p.tendBackup(ctx, &queue[at], begin))
}

func (p *pass) tendBackup(ctx context.Context, request *v1.DataBackup, begin func(*v1.DataBackup) (string, error)) error {
	state := &p.backups
	if run := state.run; run != nil && run.ended() {
		switch {
		case run.err == nil:
			return p.completeBackup(ctx, request, run)
		case errors.Is(run.err, protocol.ErrLasting):
			return p.endBackup(ctx, request, v1.ReasonFailed, run.err.Error(), nil)
		case state.failures+1 == backupAttempts:
			return p.endBackup(ctx, request, v1.ReasonFailed, fmt.Sprintf("gave up after %d attempts: %v", backupAttempts, run.err), nil)
		}
		state.run, state.failures, state.failure, state.since = nil, state.failures+1, run.err.Error(), time.Now()
		state.restsTo = time.Now().Add(min(time.Second<<state.failures, longestRest))
	}
	doing := "waiting to try again"
	if state.run == nil && time.Now().After(state.restsTo) {
		wait, err := begin(request)
		switch doing = "waiting, because " + wait; {
		case err != nil:
			return p.endBackup(ctx, request, v1.ReasonFailed, err.Error(), nil)
		case wait != "" && time.Since(state.since) > backupPatience:
			return p.endBackup(ctx, request, v1.ReasonFailed, "could not begin within an hour, because "+wait, nil)
		}
	}
	if state.run != nil {
		doing = "saving from " + strings.Join(slices.Sorted(maps.Keys(state.run.pods)), ", ")
	}
	if state.failures > 0 {
		doing += fmt.Sprintf("; attempt %d failed: %s", state.failures, state.failure)
	}
	return p.reportBackup(ctx, request, v1.ReasonRunning, doing, nil)
}

// backUp is tendBackups for a cluster that has been observed.
func (p *pass) backUp(ctx context.Context, snapshot *lifecycle.Snapshot, database lifecycle.Database, plan *lifecycle.Plan) error {
	if run := p.backups.run; p.backups.running() {
		if why := run.whyVoid(snapshot, database.Layout()); why != "" {
			run.cancel(errors.New(why))
		}
	}
	return p.tendBackups(ctx, func(request *v1.DataBackup) (string, error) {
		rules := p.spec.database.Backup
		if rules == nil && time.Since(p.backups.since) > targetWait && p.spec == p.specs.offered {
			return "", errors.New(p.site.Kind + " " + p.site.Name + " has no spec.backup, which says where backups go")
		} else if rules == nil {
			return "no spec.backup is in force", nil
		}
		sources := plan.Sources(snapshot, database)
		if sources.Wait != "" {
			return sources.Wait, nil
		}
		for _, m := range snapshot.Members {
			if m.Pod != nil && rules.ClaimName != "" && p.record.Pods[m.Pod.Revision].BackupClaim != rules.ClaimName {
				return m.Name + " does not mount the claim yet", nil
			}
		}
		at, err := Locate(ctx, p.live, p.site.Namespace, rules.Store)
		if err != nil {
			return err.Error(), nil //nolint:nilerr // The Secret may be on its way.
		}
		p.startBackup(request, at, snapshot, sources.Pieces, database.Layout())
		return "", nil
	})
}

// completeBackup first retires the objects of what retention has removed, since nothing is done again after the last write.
func (p *pass) completeBackup(ctx context.Context, request *v1.DataBackup, run *backupRun) error {
	message := fmt.Sprintf("the backup is whole, and has %s", lifecycle.Size(run.summary.Bytes))
	if run.pruneErr != nil {
		message += "; older ones could not be removed: " + run.pruneErr.Error()
	}
	for i := range p.requests {
		if old := &p.requests[i]; run.pruneErr == nil && run.left != nil && old.Whole() && SameStore(old.Status.Store, run.store) && !slices.Contains(run.left, old.Name) {
			if err := p.retireBackup(ctx, old); err != nil {
				return err
			}
		}
	}
	return p.endBackup(ctx, request, v1.ReasonSucceeded, message, func(status *v1.DataBackupStatus) {
		status.Store, status.ClusterID, status.Version = run.store, run.summary.ClusterID, run.summary.Version
		status.StartTime, status.Bytes = &metav1.Time{Time: run.summary.Began}, run.summary.Bytes
	})
}

// SameStore reports whether both are one place, whatever the keys to it.
func SameStore(a, b v1.Store) bool {
	if a.S3 == nil || b.S3 == nil {
		return a.S3 == b.S3 && a.ClaimName == b.ClaimName
	}
	return a.S3.Endpoint == b.S3.Endpoint && a.S3.Bucket == b.S3.Bucket && a.S3.Prefix == b.S3.Prefix
}

// retireBackup leaves a person's object, which a GitOps tool would only create again.
func (p *pass) retireBackup(ctx context.Context, old *v1.DataBackup) error {
	if scheduled(old) {
		return p.remove(ctx, old.DeepCopy())
	}
	return p.reportBackup(ctx, old, v1.ReasonExpired, "the backup is no longer in the store", nil)
}

func (p *pass) endBackup(ctx context.Context, request *v1.DataBackup, reason, message string, fill func(*v1.DataBackupStatus)) error {
	if err := p.reportBackup(ctx, request, reason, message, fill); err != nil {
		return err
	}
	if p.backups.ended == nil {
		p.backups.ended = map[types.UID]time.Time{}
	}
	p.backups.ended[request.UID] = time.Now()
	if p.poke(p.name(p.site.Name)); reason == v1.ReasonSucceeded {
		p.announce(ctx, corev1.EventTypeNormal, "BackedUp", "backup "+request.Name+": "+message)
	} else {
		p.announce(ctx, corev1.EventTypeWarning, "BackupFailed", "backup "+request.Name+": "+message)
	}
	return nil
}

// reportBackup fails on a stale copy, so that a DataBackup that has ended is never shown running again.
func (r *reconciler) reportBackup(ctx context.Context, request *v1.DataBackup, reason, message string, fill func(*v1.DataBackupStatus)) error {
	next, outcome := request.DeepCopy(), lifecycle.Outcome{Reason: reason, Message: message}
	if outcome.Status(request.Generation, metav1.Now(), &next.Status.OperationStatus); fill != nil {
		fill(&next.Status)
	}
	if equality.Semantic.DeepEqual(next.Status, request.Status) {
		return nil
	}
	return client.IgnoreNotFound(r.cache.Status().Patch(ctx, next, client.MergeFromWithOptions(request, client.MergeFromWithOptimisticLock{})))
}

// refuseBackups ends the DataBackups of a cluster that does not exist. It returns how long some may still wait for it.
func (r *reconciler) refuseBackups(ctx context.Context, owner workload.Owner) (wait time.Duration, err error) {
	requests, err := r.backupsOf(ctx, owner)
	for i := range requests {
		if left := targetWait - time.Since(requests[i].CreationTimestamp.Time); left > 0 {
			wait = left
		} else if !requests[i].Finished() {
			err = errors.Join(err, r.reportBackup(ctx, &requests[i], v1.ReasonTargetNotFound, noTarget(owner), nil))
		}
	}
	return wait, err
}

package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

// backups is what a cluster's passes remember of its backups.
type backups struct {
	turn lifecycle.BackupTurn
	run  *backupRun
	// ended holds requests whose end has been written, and which the cache may still show as running.
	ended map[types.UID]time.Time
}

func scheduled(request *v1.DataBackup) bool { return request.Labels[v1.LabelScheduled] == "true" }

func (b *backups) stop() {
	if b.run != nil {
		b.run.cancel(nil)
	}
}

// backupsOf lists a cluster's DataBackups, oldest first. They are the cache's own, and must not be changed.
func (w *writer) backupsOf(ctx context.Context, owner workload.Owner) ([]v1.DataBackup, error) {
	var all v1.DataBackupList
	err := w.kube.List(ctx, &all, client.InNamespace(owner.Namespace), aimedAt(owner), client.UnsafeDisableDeepCopy)
	for i := range all.Items {
		logUnwritten(ctx, w.markOriginal(ctx, &all.Items[i]))
	}
	slices.SortFunc(all.Items, func(a, b v1.DataBackup) int { return byAge(&a.ObjectMeta, &b.ObjectMeta) })
	return all.Items, err
}

// backupRequests needs no spec.
func (p *pass) backupRequests() *lifecycle.Backups {
	maps.DeleteFunc(p.backups.ended, func(_ types.UID, at time.Time) bool { return time.Since(at) > time.Minute })
	known := &lifecycle.Backups{Turn: p.backups.turn, Attempt: p.backups.run.state()}
	for i := range p.requests {
		request := &p.requests[i]
		_, ended := p.backups.ended[request.UID]
		known.Requests = append(known.Requests, lifecycle.BackupRequest{
			UID: string(request.UID), Name: request.Name, Scheduled: scheduled(request),
			// One whose end the cache does not show yet must not be taken for a failure.
			Finished: request.Finished() || ended, Failed: request.Finished() && !request.Whole(), Whole: request.Whole(),
		})
	}
	return known
}

func (p *pass) backupWish(ctx context.Context) lifecycle.Backups {
	known, spec := p.backupRequests(), p.spec.database.Backup
	due := slices.ContainsFunc(known.Requests, func(request lifecycle.BackupRequest) bool { return !request.Finished })
	if due {
		known.Claims, known.Mounters = boundClaims(p.served.volumes), p.askMounters(ctx, p.served.mounters, known.Attempt)
	}
	if known.Pending = p.spec != p.specs.offered; spec == nil {
		return *known
	}
	// The cluster's ID lets namesakes share a prefix.
	known.Rules = &lifecycle.BackupRules{Claim: spec.ClaimName, Schedule: p.spec.schedule, NameFor: func(at time.Time) string {
		return p.site.BaseName() + at.UTC().Format("-20060102-150405-") + p.backupID()[:min(len(p.backupID()), 4)]
	}}
	known.Rules.ByClaim = p.driver.Serves != nil
	s3 := spec.S3
	known.Rules.NeedsOptions = spec.Compression != "" || s3 != nil && (s3.SecretName == "" || s3.Addressing != "" || s3.Encryption != "")
	if due && !known.Saving() {
		ctx, cancel := context.WithTimeout(ctx, time.Second) // A slow API server must not delay a failover.
		defer cancel()
		var err error
		if p.store, err = Locate(ctx, p.live, p.site.Namespace, spec.Store); err != nil {
			known.Rules.StoreFault = err.Error()
		}
	}
	return *known
}

// backUp carries out a plan. The snapshot is needed only by one that begins an attempt.
func (p *pass) backUp(ctx context.Context, plan lifecycle.BackupPlan, snapshot *lifecycle.Snapshot) (err error) {
	if p.backups.turn = plan.Turn; plan.Stop != "" {
		p.backups.run.cancel(errors.New(plan.Stop))
	}
	for _, outcome := range plan.Outcomes {
		request := &p.requests[slices.IndexFunc(p.requests, func(b v1.DataBackup) bool { return string(b.UID) == outcome.Request })]
		if plan.Begin != nil && plan.Begin.Request == outcome.Request {
			p.startBackup(request, plan.Begin, snapshot)
		}
		switch outcome.Reason {
		case v1.ReasonSucceeded:
			err = errors.Join(err, p.completeBackup(ctx, request, p.backups.run))
		case v1.ReasonFailed:
			err = errors.Join(err, p.endBackup(ctx, request, outcome.Reason, outcome.Message, nil))
		default:
			err = errors.Join(err, p.reportBackup(ctx, request, outcome.Reason, outcome.Message, nil))
		}
	}
	return err
}

// completeBackup first retires the objects of what retention has removed, since nothing is done again after the last write.
func (p *pass) completeBackup(ctx context.Context, request *v1.DataBackup, run *backupRun) error {
	message := fmt.Sprintf("the backup is whole, and has %s", lifecycle.Size(run.summary.Bytes))
	if err := cmp.Or(run.pruneErr, run.tidyErr); err != nil {
		message += "; older ones could not be removed: " + err.Error()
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
func (w *writer) reportBackup(ctx context.Context, request *v1.DataBackup, reason, message string, fill func(*v1.DataBackupStatus)) error {
	next, outcome := request.DeepCopy(), lifecycle.Outcome{Reason: reason, Message: message}
	if outcome.Status(request.Generation, metav1.Now(), &next.Status.OperationStatus); fill != nil {
		fill(&next.Status)
	}
	if equality.Semantic.DeepEqual(next.Status, request.Status) {
		return nil
	}
	return client.IgnoreNotFound(w.kube.Status().Patch(ctx, next, client.MergeFromWithOptions(request, client.MergeFromWithOptimisticLock{})))
}

// refuseBackups ends the DataBackups of a cluster that does not exist. It returns how long some may still wait for it.
func (r *reconciler) refuseBackups(ctx context.Context, owner workload.Owner) (wait time.Duration, err error) {
	requests, err := r.backupsOf(ctx, owner)
	for i := range requests {
		if left := lifecycle.TargetWait - time.Since(requests[i].CreationTimestamp.Time); left > 0 {
			wait = left
		} else if !requests[i].Finished() {
			err = errors.Join(err, r.reportBackup(ctx, &requests[i], v1.ReasonTargetNotFound, noTarget(owner), nil))
		}
	}
	return wait, err
}

// backupSummary comes from the DataBackups alone, so a backup that has been deleted is not shown as the last good one.
func (p *pass) backupSummary() *v1.BackupSummary {
	var summary v1.BackupSummary
	for _, request := range p.requests {
		switch end := meta.FindStatusCondition(request.Status.Conditions, v1.Ready); {
		case request.Whole() && request.Status.ClusterID == p.backupID():
			summary = v1.BackupSummary{LastName: request.Name, LastTime: request.Status.StartTime}
		case end != nil && end.Reason == v1.ReasonFailed:
			summary.Failure = request.Name + ": " + end.Message
		}
	}
	if summary.LastName == "" && summary.Failure == "" {
		return nil
	}
	return &summary
}

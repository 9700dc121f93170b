package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
)

// failuresKept is how many failed scheduled DataBackups stay for a person to read.
const failuresKept = 3

func scheduled(request *v1.DataBackup) bool { return request.Labels[v1.LabelScheduled] == "true" }

// schedule creates the DataBackup that is due. Its name follows from the time, so doing this twice makes one,
// and from the cluster's ID, so that namesakes may share a prefix.
func (p *pass) schedule(ctx context.Context) error {
	record, now := p.record.Clone(), time.Now()
	switch busy := slices.ContainsFunc(p.requests, func(b v1.DataBackup) bool { return scheduled(&b) && !b.Finished() }); {
	case p.desired.Paused:
		return nil
	case p.spec.schedule == nil:
		record.ScheduledAt = 0
	case !record.Bootstrapped || record.Restore != nil:
		return nil
	case record.ScheduledAt == 0:
		record.ScheduledAt = now.Unix()
	case !busy:
		at, due := p.spec.schedule.Due(time.Unix(record.ScheduledAt, 0), now)
		if !due {
			return nil
		}
		request := &v1.DataBackup{Spec: v1.DataBackupSpec{Target: v1.Target{Kind: p.site.Kind, Name: p.site.Name}}, ObjectMeta: metav1.ObjectMeta{
			Namespace: p.site.Namespace, Name: p.scheduledName(at),
			Labels: map[string]string{v1.LabelKind: p.site.Kind, v1.LabelCluster: p.site.Name, v1.LabelScheduled: "true"},
		}}
		if err := errors.Join(client.IgnoreAlreadyExists(p.cache.Create(ctx, request)), p.dropOldFailures(ctx)); err != nil {
			return err
		}
		record.ScheduledAt = now.Unix()
	}
	_, err := p.saveRecord(ctx, &record)
	return err
}

func (p *pass) scheduledName(at time.Time) string {
	return p.site.BaseName() + at.UTC().Format("-20060102-150405-") + p.backupID()[:min(len(p.backupID()), 4)]
}

func (p *pass) dropOldFailures(ctx context.Context) (err error) {
	failed := slices.DeleteFunc(slices.Clone(p.requests), func(b v1.DataBackup) bool { return !scheduled(&b) || !b.Finished() || b.Whole() })
	for _, request := range failed[:max(len(failed)-failuresKept, 0)] {
		err = errors.Join(err, p.remove(ctx, request.DeepCopy()))
	}
	return err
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
	if summary == (v1.BackupSummary{}) {
		return nil
	}
	return &summary
}

package controller

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/lifecycle"
)

// cacheLag is how long the cache may show an older status than the one written, before it is believed.
const cacheLag = 2 * time.Second

type writtenStatus struct {
	text         json.RawMessage
	conditions   []metav1.Condition
	troubleSince *metav1.Time
	formed       bool
	at           time.Time
	// confirmed is the status that the object was seen to have at a resource version, which spares an idle pass the encoding.
	confirmed   v1.Cluster
	confirmedAt string
}

func (p *pass) report(ctx context.Context, snapshot *lifecycle.Snapshot, reading engine.Reading, plan *lifecycle.Plan) error {
	next := p.blankStatus()
	status := next.CommonStatus()
	plan.Status(snapshot, p.cluster.GetGeneration(), status)
	if p.driver.Serves == nil {
		status.Binding = &v1.Binding{Name: p.site.BaseName()}
	}
	if status.Restore = p.restoreNote(); len(plan.Windows) > 0 {
		status.Backup = cmp.Or(status.Backup, &v1.BackupSummary{})
		status.Backup.Windows = windowsOf(plan)
	}
	reading.Status(next)
	return p.writeStatus(ctx, next)
}

// reportBlocked claims nothing, since nothing was observed.
func (p *pass) reportBlocked(ctx context.Context, why lifecycle.Finding) error {
	next := p.blankStatus()
	status := next.CommonStatus()
	status.Replicas, status.Binding = p.cluster.CommonStatus().Replicas, p.cluster.CommonStatus().Binding
	lifecycle.SetConditions(status, p.cluster.GetGeneration(), metav1.Now(), &why, nil, p.cluster.CommonSpec().Paused)
	return p.writeStatus(ctx, next)
}

// blankStatus has what needs no look at the members, and the times at which the conditions last changed.
func (p *pass) blankStatus() v1.Cluster {
	next := p.driver.New()
	next.CommonStatus().Selector = labels.FormatLabels(p.site.Selector(""))
	next.CommonStatus().Conditions = slices.Clone(p.lastConditions())
	next.CommonStatus().TroubleSince = p.cluster.CommonStatus().TroubleSince
	if p.written.text != nil {
		next.CommonStatus().TroubleSince = p.written.troubleSince
	}
	next.CommonStatus().Formed = p.hasFormed()
	next.CommonStatus().Backup = p.backupSummary()
	return next
}

func (o *observer) hasFormed() bool { return o.cluster.CommonStatus().Formed || o.written.formed }

func (p *pass) lastConditions() []metav1.Condition {
	if p.written.text != nil {
		return p.written.conditions
	}
	return p.cluster.CommonStatus().Conditions
}

func (p *pass) writeStatus(ctx context.Context, next v1.Cluster) error {
	p.measureStatus(next.CommonStatus())
	if p.written.confirmedAt == p.cluster.GetResourceVersion() && reflect.DeepEqual(next, p.written.confirmed) {
		return nil
	}
	wanted, err := partsOf(next)
	cached, cachedErr := partsOf(p.cluster)
	if err = errors.Join(err, cachedErr); err != nil {
		return err
	}
	shown := cached.Status
	if time.Since(p.written.at) < cacheLag {
		shown = p.written.text
	}
	if bytes.Equal(wanted.Status, shown) && (p.written.text == nil || bytes.Equal(wanted.Status, p.written.text)) {
		if bytes.Equal(wanted.Status, cached.Status) {
			p.written.confirmed, p.written.confirmedAt = next, p.cluster.GetResourceVersion()
		}
		return nil
	}
	if err := p.replaceStatus(ctx, p.cluster.DeepCopyObject().(client.Object), wanted.Status); err != nil {
		return err
	}
	conditions := next.CommonStatus().Conditions
	p.announceChanges(ctx, p.lastConditions(), conditions)
	p.written, p.stirred = writtenStatus{text: wanted.Status, conditions: conditions, at: time.Now()}, time.Now()
	p.written.troubleSince, p.written.formed = next.CommonStatus().TroubleSince, next.CommonStatus().Formed
	return nil
}

func (p *pass) announceChanges(ctx context.Context, before, after []metav1.Condition) {
	for _, now := range after {
		was, holds := meta.IsStatusConditionTrue(before, now.Type), now.Status == metav1.ConditionTrue
		switch {
		case was == holds:
		case now.Type == v1.Ready && holds:
			p.announce(ctx, corev1.EventTypeNormal, now.Reason, now.Message)
		case now.Type == v1.Stalled && holds, now.Type == v1.Available && !holds:
			p.announce(ctx, corev1.EventTypeWarning, now.Reason, now.Message)
		}
	}
}

// replaceStatus writes the status whole, whatever else has changed in the object, unless it is another by now.
func (w *writer) replaceStatus(ctx context.Context, object client.Object, status json.RawMessage) error {
	type operation struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value"`
	}
	patch, err := json.Marshal([]operation{{"test", "/metadata/uid", json.RawMessage(`"` + object.GetUID() + `"`)}, {"add", "/status", status}})
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(w.kube.Status().Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch)))
}

func (p *pass) reportOutcomes(ctx context.Context, outcomes []lifecycle.Outcome) (err error) {
	for i := range outcomes {
		err = errors.Join(err, p.reportOutcome(ctx, p.operations[outcomes[i].Operation.UID], &outcomes[i]))
	}
	return err
}

// reportOutcome fails on a stale copy, so that an Operation that has ended is never shown running again.
func (w *writer) reportOutcome(ctx context.Context, operation *v1.Operation, outcome *lifecycle.Outcome) error {
	next := operation.DeepCopy()
	outcome.Status(operation.Generation, metav1.Now(), &next.Status)
	if equality.Semantic.DeepEqual(next.Status, operation.Status) {
		return nil
	}
	err := w.kube.Status().Patch(ctx, next, client.MergeFromWithOptions(operation, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) {
		return nil // The next pass has the newer copy.
	}
	return client.IgnoreNotFound(err)
}

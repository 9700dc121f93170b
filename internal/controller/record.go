package controller

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

const recordKey = "record.json"

// storedRecord is the record with the ConfigMap that it was read from, which is nil when there is none.
type storedRecord struct {
	lifecycle.Record
	object *corev1.ConfigMap
}

// loadRecord never leaves the pass with a stale record: the cache only tells whether someone else has changed it.
func (p *pass) loadRecord(ctx context.Context) (err error) {
	defer func() {
		if p.site.ClusterID = p.record.ClusterID; p.record.object != nil {
			p.site.Production = hasProductionDefaults(p.record.object)
		}
	}()
	var cached corev1.ConfigMap
	if known := p.record.object; known != nil && p.cache.Get(ctx, p.name(known.Name), &cached) == nil && cached.ResourceVersion == known.ResourceVersion {
		return nil
	}
	stored, err := p.readRecord(ctx, p.site.Owner)
	if err != nil {
		return err
	}
	if stored.object != nil && stored.Owner != string(p.site.UID) {
		if stored, err = p.settleLegacy(ctx, p.site.Owner, stored); err != nil {
			return err
		}
	}
	if stored.object == nil {
		if p.cluster.CommonSpec().Paused {
			return blocked(v1.ReasonPaused, "paused, so nothing is created")
		}
		if stored.Record, err = p.recoverRecord(ctx); err != nil {
			return err
		}
	}
	p.record = stored
	owned := stored.Clone()
	owned.Owner, owned.Purging, owned.PurgingIn = string(p.site.UID), false, ""
	if _, err = p.saveRecord(ctx, &owned); err != nil {
		p.record = storedRecord{}
	}
	return err
}

func (r *reconciler) readRecord(ctx context.Context, owner workload.Owner) (storedRecord, error) {
	object := &corev1.ConfigMap{}
	err := r.live.Get(ctx, types.NamespacedName{Namespace: owner.Namespace, Name: owner.RecordName()}, object)
	if err != nil {
		return storedRecord{}, client.IgnoreNotFound(err)
	}
	if !madeFor(owner, object) {
		return storedRecord{}, nameTaken("ConfigMap", object.Name)
	}
	record, err := lifecycle.ParseRecord(object.Data[recordKey])
	if err != nil {
		return storedRecord{}, recordUnusable(object.Name, "cannot be used: "+err.Error()+". Restore it, or delete it to have it rebuilt from the volumes")
	}
	return storedRecord{record, object}, nil
}

// recoverRecord starts a record. If volumes of this cluster exist, it takes their ID and shape, and assumes that they hold data.
func (p *pass) recoverRecord(ctx context.Context) (lifecycle.Record, error) {
	record := lifecycle.Record{Format: lifecycle.RecordFormat, ClusterID: strings.ToLower(rand.Text())}
	p.site.Production = true
	var keys corev1.Secret
	if err := p.live.Get(ctx, p.name(p.site.KeysName()), &keys); err == nil && madeFor(p.site.Owner, &keys) {
		record.ClusterID, p.site.Production = keys.Labels[v1.LabelClusterID], hasProductionDefaults(&keys)
	} else if err != nil && !apierrors.IsNotFound(err) {
		return record, err
	}
	remains, err := p.remainsOf(ctx, p.site.Owner)
	for _, object := range remains {
		place, found := placeOf(p.site.Name, object)
		if !found {
			continue
		}
		record.ClusterID, record.Bootstrapped = object.GetLabels()[v1.LabelClusterID], true
		p.site.Production = hasProductionDefaults(object)
		group := record.Group(place.Group)
		group.Members = max(group.Members, place.Ordinal+1)
		record.SetGroup(group)
	}
	return record, err
}

// accountFor comes before anything is rendered from the record, which would stop the members that it does not name.
func (p *pass) accountFor(ctx context.Context, found *objects) (_ *objects, err error) {
	unaccounted := func() bool {
		return slices.ContainsFunc(found.members(p.site.Name, &p.record.Record), p.record.Unaccounted)
	}
	if !unaccounted() {
		return found, nil
	}
	if found, err = p.list(ctx, true); err != nil || !unaccounted() {
		return found, err
	}
	record := p.record.Clone()
	record.TakeIn(found.members(p.site.Name, &record))
	return found, p.correctRecord(ctx, &record, "the record lacks members that have volumes")
}

// catchUp holds the record against the members' memos.
func (p *pass) catchUp(ctx context.Context, snapshot *lifecycle.Snapshot) error {
	record := p.record.Clone()
	if !record.CatchUp(snapshot.Members, p.spec.database.Restore != nil) {
		return nil
	}
	if snapshot.Record = record; record.Restore != nil {
		record.Restore.Widen(&snapshot.Desired)
	}
	return p.correctRecord(ctx, &record, "the record is older than what the members have seen")
}

func (p *pass) correctRecord(ctx context.Context, record *lifecycle.Record, why string) error {
	_, err := p.saveRecord(ctx, record)
	if err == nil {
		p.announce(ctx, corev1.EventTypeWarning, "RebuildRecord", why+", and is rebuilt from them")
	}
	return err
}

// saveRecord writes the record if it has changed, and fails if anyone else has changed it meanwhile.
func (p *pass) saveRecord(ctx context.Context, record *lifecycle.Record) (changed bool, err error) {
	if p.record.object != nil && record.Equal(&p.record.Record) {
		return false, nil
	}
	stored, err := p.writeRecord(ctx, p.site.Owner, storedRecord{*record, p.record.object})
	if err != nil {
		p.record = storedRecord{} // The write may have landed.
		return false, err
	}
	p.record = stored
	return true, nil
}

func (r *reconciler) writeRecord(ctx context.Context, owner workload.Owner, stored storedRecord) (storedRecord, error) {
	var earlier string
	if stored.object != nil {
		earlier = stored.object.Data[recordKey]
	}
	text, err := stored.Encode(earlier)
	if err != nil {
		return stored, err
	}
	owner.ClusterID = stored.ClusterID
	object := &corev1.ConfigMap{ObjectMeta: owner.Lasting(owner.RecordName()), Data: map[string]string{recordKey: text}}
	if stored.object == nil {
		err = r.cache.Create(ctx, object)
	} else {
		stored.object.ObjectMeta.DeepCopyInto(&object.ObjectMeta)
		err = r.cache.Update(ctx, object)
	}
	if err != nil {
		return stored, fmt.Errorf("write the record: %w", err)
	}
	object.ManagedFields = nil
	return storedRecord{stored.Record, object}, nil
}

// madeFor reports whether Drover made the object for a cluster of this kind and name.
func madeFor(owner workload.Owner, object client.Object) bool {
	labels := object.GetLabels()
	return labels[v1.LabelKind] == owner.Kind && labels[v1.LabelCluster] == owner.Name && labels[v1.LabelClusterID] != ""
}

func nameTaken(kind, name string) error {
	return lifecycle.Findingf(v1.ReasonNameTaken, "%s %s exists, and Drover did not make it for this cluster; delete it, or give the cluster another name", kind, name).
		With(v1.Remedy{Action: v1.ActionDeleteObject, Kind: kind, Name: name, When: "If nothing needs that object"}).Err()
}

func recordUnusable(name, why string) error {
	return lifecycle.Findingf(v1.ReasonRecordUnusable, "ConfigMap %s %s", name, why).
		With(v1.Remedy{Action: v1.ActionDeleteObject, Kind: "ConfigMap", Name: name, When: "If you cannot restore it, have it rebuilt from the volumes"}).Err()
}

package controller

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

// checkedSpec is a spec with the verdict of the checks that need no look at the cluster.
type checkedSpec struct {
	engine.Blueprint
	text     json.RawMessage
	refusal  error
	given    givenSecrets
	stopped  bool
	database *v1.DatabaseSpec
	follow   *v1.Follow
	// foreign stands in for the manifest of a restore from files.
	foreign *backup.Summary
	// schedule is nil unless backups have one.
	schedule *backup.Schedule
}

// specCache spares an idle pass the parsing and checking.
type specCache struct {
	generation        int64
	offered, accepted *checkedSpec
}

// specAndStatus picks the two out of any kind.
type specAndStatus struct {
	Spec   json.RawMessage `json:"spec,omitempty"`
	Status json.RawMessage `json:"status,omitempty"`
}

func partsOf(cluster v1.Cluster) (parts specAndStatus, err error) {
	text, err := json.Marshal(cluster)
	if err != nil {
		return parts, err
	}
	return parts, json.Unmarshal(text, &parts)
}

// accept settles the spec in force: the object's, or the last accepted one while that is refused or paused.
func (o *observer) accept(ctx context.Context, found *objects) error {
	if err := o.checkSpecs(); err != nil {
		return err
	}
	offered, accepted, paused := o.specs.offered, o.specs.accepted, o.cluster.CommonSpec().Paused
	refusal := o.judge(ctx, offered, found)
	switch {
	case refusal != nil && (accepted == nil || accepted.refusal != nil):
		return refusal
	case refusal != nil:
		o.spec, o.findings = accepted, append(o.findings, findingOf(refusal))
	case paused && accepted != nil && accepted.refusal == nil && accepted != offered:
		o.spec, o.findings = accepted, append(o.findings, *lifecycle.Findingf(v1.ReasonConfiguring, "a change of the spec is waiting"))
	default:
		o.spec = offered
	}

	if o.spec != offered { // Its Secrets may still be edited.
		if err := o.loadSecrets(ctx, o.spec); err != nil && findingOf(err) != o.findings[len(o.findings)-1] {
			o.findings = append(o.findings, findingOf(err))
		}
	}

	if o.desired = o.spec.Desired(); o.site.Production {
		reserve(&o.desired)
	}
	o.site.TLS = cmp.Or(o.record.TLS.Stage, o.desired.TLS)
	o.desired.Paused, o.desired.Stopped = paused, o.spec.stopped
	for i := range o.desired.Groups {
		group, storage := &o.desired.Groups[i], o.spec.Storage(o.desired.Groups[i].Name)
		if group.VolumeClass = storage.ClassName; storage.AutoGrow != nil {
			group.VolumeLimit = storage.AutoGrow.Limit.Value()
		}
	}
	// A spec that was accepted before a higher release was seen running must not now roll the pods back.
	if o.spec.CheckRelease(o.record.Ran) != nil {
		for i, wanted := range o.desired.Groups {
			if inputs, known := o.record.Pods[o.record.Group(wanted.Name).Revision]; known {
				o.desired.Groups[i].Pod = inputs
			}
		}
	}
	o.shapeForBackups(ctx)
	o.recordSpec()
	return nil
}

// recordSpec stages the spec, which is written down before anything is rendered from it.
func (o *observer) recordSpec() {
	record := o.record.Clone()
	record.Spec, record.Domain, record.Images = o.spec.text, o.Domain, o.Images
	for i, group := range record.Groups {
		if group.Revision == "" { // The record was rebuilt from the volumes.
			record.Groups[i].Revision = record.UsePod(o.desired.Group(group.Name).Pod)
		}
	}
	o.record.Record = record
}

func (o *observer) checkSpecs() error {
	specs := &o.specs
	if specs.offered == nil || specs.generation != o.cluster.GetGeneration() {
		// These two act at once and by themselves, so they are no part of what is accepted.
		plain := o.cluster.DeepCopyObject().(v1.Cluster)
		plain.CommonSpec().Paused, plain.CommonSpec().DeletionPolicy = false, ""
		parts, err := partsOf(plain)
		if err != nil {
			return err
		}
		specs.offered, specs.generation = o.check(parts.Spec), o.cluster.GetGeneration()
	}
	switch text := o.record.Spec; {
	case text == nil:
		specs.accepted = nil
	case bytes.Equal(text, specs.offered.text):
		specs.accepted = specs.offered
	case specs.accepted == nil || !bytes.Equal(text, specs.accepted.text):
		specs.accepted = o.check(text)
	}
	return nil
}

func (o *observer) check(text json.RawMessage) *checkedSpec {
	spec, cluster := &checkedSpec{text: text}, o.driver.New()
	whole, err := json.Marshal(specAndStatus{Spec: text})
	if spec.refusal = errors.Join(err, json.Unmarshal(whole, cluster)); spec.refusal != nil {
		return spec
	}
	cluster.SetNamespace(o.site.Namespace)
	if spec.Blueprint, spec.refusal = o.driver.Blueprint(cluster, o.Images); spec.refusal != nil {
		return spec
	}
	spec.follow, spec.stopped = v1.FollowOf(cluster), cluster.CommonSpec().Stopped
	if spec.database = v1.DatabaseSpecOf(cluster); spec.database.Backup != nil && spec.database.Backup.Schedule != "" {
		if spec.schedule, err = backup.ParseSchedule(spec.database.Backup.Schedule); err != nil {
			spec.refusal = fmt.Errorf("backup.schedule: %w", err)
		}
	}
	if err := checkContinuous(spec.database, &o.driver); err != nil {
		spec.refusal = err
	}
	if restore := spec.database.Restore; restore != nil && len(restore.Paths) > 0 {
		if spec.foreign, err = foreignSummary(spec.Blueprint, restore); err != nil {
			spec.refusal = fmt.Errorf("restore.paths: %w", err)
		}
	}
	tried := map[string]bool{}
	for _, wanted := range spec.Desired().Groups {
		if revision := wanted.Pod.Revision(); !tried[revision] && spec.refusal == nil {
			tried[revision] = true
			_, spec.refusal = o.site.PodTemplate(groupOf(spec, lifecycle.Group{Name: wanted.Name, Revision: revision}, wanted.Pod), o.Agent)
		}
	}
	return spec
}

func groupOf(spec engine.Blueprint, group lifecycle.Group, inputs lifecycle.PodInputs) *workload.Group {
	storage := spec.Storage(group.Name)
	if storage.Ephemeral = storage.Ephemeral || group.Ephemeral; group.Volumes.Size > 0 {
		storage.Size = resource.NewQuantity(group.Volumes.Size, resource.BinarySI)
	}
	return &workload.Group{Group: group, Inputs: inputs, Engine: spec.Pod(group.Name, &inputs), Storage: storage}
}

package controller

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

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
	database *v1.DatabaseSpec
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
func (p *pass) accept(ctx context.Context, found *objects) error {
	if err := p.checkSpecs(); err != nil {
		return err
	}
	offered, accepted, paused := p.specs.offered, p.specs.accepted, p.cluster.CommonSpec().Paused
	refusal := p.judge(ctx, offered, found)
	switch {
	case refusal != nil && (accepted == nil || accepted.refusal != nil):
		return refusal
	case refusal != nil:
		p.spec, p.findings = accepted, append(p.findings, findingOf(refusal))
	case paused && accepted != nil && accepted.refusal == nil && accepted != offered:
		p.spec, p.findings = accepted, append(p.findings, *lifecycle.Findingf(v1.ReasonConfiguring, "a change of the spec is waiting"))
	default:
		p.spec = offered
	}

	if p.spec != offered { // Its Secrets may still be edited.
		if err := p.loadSecrets(ctx, p.spec); err != nil && findingOf(err) != p.findings[len(p.findings)-1] {
			p.findings = append(p.findings, findingOf(err))
		}
	}

	if p.desired = p.spec.Desired(); p.site.Production {
		reserve(&p.desired)
	}
	p.desired.Paused = paused
	// A spec that was accepted before a higher release was seen running must not now roll the pods back.
	if p.spec.CheckRelease(p.record.Ran) != nil {
		for i, wanted := range p.desired.Groups {
			if inputs, known := p.record.Pods[p.record.Group(wanted.Name).Revision]; known {
				p.desired.Groups[i].Pod = inputs
			}
		}
	}
	p.shapeForBackups(ctx)
	return p.recordSpec(ctx)
}

// recordSpec writes the spec down before anything is rendered from it.
func (p *pass) recordSpec(ctx context.Context) error {
	record := p.record.Clone()
	record.Spec, record.Domain, record.Images = p.spec.text, p.Domain, p.Images
	for i, group := range record.Groups {
		if group.Revision == "" { // The record was rebuilt from the volumes.
			record.Groups[i].Revision = record.UsePod(p.desired.Group(group.Name).Pod)
		}
	}
	_, err := p.saveRecord(ctx, &record)
	return err
}

func (p *pass) checkSpecs() error {
	specs := &p.specs
	if specs.offered == nil || specs.generation != p.cluster.GetGeneration() {
		// These two act at once and by themselves, so they are no part of what is accepted.
		plain := p.cluster.DeepCopyObject().(v1.Cluster)
		plain.CommonSpec().Paused, plain.CommonSpec().DeletionPolicy = false, ""
		parts, err := partsOf(plain)
		if err != nil {
			return err
		}
		specs.offered, specs.generation = p.check(parts.Spec), p.cluster.GetGeneration()
	}
	switch text := p.record.Spec; {
	case text == nil:
		specs.accepted = nil
	case bytes.Equal(text, specs.offered.text):
		specs.accepted = specs.offered
	case specs.accepted == nil || !bytes.Equal(text, specs.accepted.text):
		specs.accepted = p.check(text)
	}
	return nil
}

func (p *pass) check(text json.RawMessage) *checkedSpec {
	spec, cluster := &checkedSpec{text: text}, p.driver.New()
	whole, err := json.Marshal(specAndStatus{Spec: text})
	if spec.refusal = errors.Join(err, json.Unmarshal(whole, cluster)); spec.refusal != nil {
		return spec
	}
	cluster.SetNamespace(p.site.Namespace)
	if spec.Blueprint, spec.refusal = p.driver.Blueprint(cluster, p.Images); spec.refusal != nil {
		return spec
	}
	if spec.database = v1.DatabaseSpecOf(cluster); spec.database.Backup != nil && spec.database.Backup.Schedule != "" {
		if spec.schedule, err = backup.ParseSchedule(spec.database.Backup.Schedule); err != nil {
			spec.refusal = fmt.Errorf("backup.schedule: %w", err)
		}
	}
	tried := map[string]bool{}
	for _, wanted := range spec.Desired().Groups {
		if revision := wanted.Pod.Revision(); !tried[revision] && spec.refusal == nil {
			tried[revision] = true
			_, spec.refusal = p.site.PodTemplate(groupOf(spec, lifecycle.Group{Name: wanted.Name, Revision: revision}, wanted.Pod), p.Agent)
		}
	}
	return spec
}

func groupOf(spec engine.Blueprint, group lifecycle.Group, inputs lifecycle.PodInputs) *workload.Group {
	storage := spec.Storage(group.Name)
	storage.Ephemeral = storage.Ephemeral || group.Ephemeral
	return &workload.Group{Group: group, Inputs: inputs, Engine: spec.Pod(group.Name, &inputs), Storage: storage}
}

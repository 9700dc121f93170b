package convert

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

const maxPodParts = 1024

// template is a PodTemplateSpec that leaves out what is empty. In a patch, "containers: null" would remove Drover's.
type template struct {
	Metadata struct {
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata,omitzero"`
	Spec struct {
		corev1.PodSpec
		Containers     []container `json:"containers,omitempty"`
		InitContainers []container `json:"initContainers,omitempty"`
	} `json:"spec,omitzero"`
}

type container struct {
	corev1.Container
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
}

// pod gathers a podTemplate.
type pod struct {
	template
	engine container
	draft  *draft
	into   **runtime.RawExtension
}

func (d *draft) pod(into **runtime.RawExtension) *pod {
	p := &pod{draft: d, into: into}
	d.pods = append(d.pods, p)
	return p
}

func (p *pod) store() error {
	if !reflect.ValueOf(p.engine).IsZero() {
		p.engine.Name = workload.EngineContainer
		p.Spec.Containers = slices.Insert(p.Spec.Containers, 0, p.engine)
	}
	raw, err := json.Marshal(p.template)
	if string(raw) != "{}" {
		*p.into = &runtime.RawExtension{Raw: raw}
	}
	return err
}

// allows asks the operator's check about one part of a template, and drops the field if that refuses.
func (p *pod) allows(from *field, build func(*template)) bool {
	if p.draft.podParts++; p.draft.podParts > maxPodParts {
		from.fail(fmt.Sprintf("the cluster passes the limit of %d labels, variables, volumes, mounts and containers", maxPodParts))
		return false
	}
	var part template
	build(&part)
	raw, err := json.Marshal(part)
	if err == nil {
		err = p.draft.checkPod(lifecycle.PodInputs{Image: "engine", Template: raw, Secrets: []string{"any"}}, workload.Engine{})
	}
	if err != nil {
		from.drop(strings.TrimPrefix(err.Error(), "podTemplate: "))
	}
	return err == nil
}

func (p *pod) metadata(from *field) {
	p.labels(from.at("labels"))
	p.Metadata.Annotations = annotations(from.at("annotations"))
}

// labels adds to those that the pod has.
func (p *pod) labels(from *field) {
	kept := labels(from)
	for _, entry := range from.entries() {
		value, valid := kept[entry.key]
		if !valid || !p.allows(entry, func(t *template) { t.Metadata.Labels = map[string]string{entry.key: value} }) {
			continue
		}
		if p.Metadata.Labels == nil {
			p.Metadata.Labels = map[string]string{}
		}
		p.Metadata.Labels[entry.key] = value
	}
}

// placement reads the fields that all sources name as a PodSpec does, each from the first mapping that has it.
func (p *pod) placement(specs ...*field) {
	pick := func(key string) *field {
		found := make([]*field, len(specs))
		for i, spec := range specs {
			found[i] = spec.at(key)
		}
		chosen := first(found...)
		for _, other := range found {
			if string(other.raw) == string(chosen.raw) {
				other.take()
			}
		}
		return chosen
	}
	spec := &p.Spec
	spec.NodeSelector = pairs(pick("nodeSelector"), func(_, _ string) string { return "" })
	p.tolerations(pick("tolerations"))
	spec.ImagePullSecrets = decode[[]corev1.LocalObjectReference](pick("imagePullSecrets"))
	spec.PriorityClassName, spec.SchedulerName = pick("priorityClassName").reference(), pick("schedulerName").word()
	spec.Affinity = p.draft.affinity(pick("affinity"))
	spec.TopologySpreadConstraints = p.draft.spread(pick("topologySpreadConstraints"))

	const handOver = 120
	if grace := pick("terminationGracePeriodSeconds"); grace.count(0) > handOver {
		spec.TerminationGracePeriodSeconds = new(int64(grace.count(0)))
	} else {
		grace.drop("Drover's pods have 120 s to hand over")
	}
}

func (p *pod) tolerations(from *field) { p.Spec.Tolerations = decode[[]corev1.Toleration](from) }

func (p *pod) account(from *field) { p.Spec.ServiceAccountName = from.reference() }

// chartAccount keeps only one that is the user's, since the chart's own goes with the release.
func (p *pod) chartAccount(account *field) {
	if account.at("name").filled && !account.at("create").flag(true) {
		p.account(account.at("name"))
	}
}

func (p *pod) pullPolicy(from *field) {
	if policy := corev1.PullPolicy(from.choice("Always", "Never", "IfNotPresent")); policy != corev1.PullIfNotPresent {
		p.engine.ImagePullPolicy = policy
	}
}

// volumes must be read before the containers that mount them.
func (p *pod) volumes(items []*field) {
	for _, item := range items {
		if item.holdsSecret() {
			item.drop(withheld)
			continue
		}
		volume := decode[corev1.Volume](item)
		if p.allows(item, func(t *template) { t.Spec.Volumes = []corev1.Volume{volume} }) {
			p.Spec.Volumes = append(p.Spec.Volumes, volume)
			p.draft.noteNeeds(item)
		}
	}
}

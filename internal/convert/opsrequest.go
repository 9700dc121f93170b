package convert

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

func opsTarget(s *source) *field {
	return first(s.root.at("spec", "clusterName"), s.root.at("spec", "clusterRef"))
}

func (c *conversion) loneOpsRequest(s *source) {
	s.root.at("metadata").take()
	s.root.at("spec").drop("its Cluster is not in the input; convert both together")
}

// foldOpsRequests applies requests in the order of the input. A component may be nil.
func (c *conversion) foldOpsRequests(d *draft, components ...*component) {
	for _, s := range c.fold(kindOpsRequest, d, func(s *source) bool { return opsTarget(s).value == d.sourceName }) {
		spec := s.root.at("spec")
		if phase := s.root.at("status", "phase").value; phase != "" && phase != "Pending" {
			spec.drop("has begun or ended, so the Cluster already shows what came of it")
			continue
		}
		opsTarget(s).take()
		var changes *field
		var apply func(*component, *field)
		switch spec.at("type").word() {
		case "HorizontalScaling":
			changes, apply = spec.at("horizontalScaling"), (*component).scale
		case "VerticalScaling":
			changes, apply = spec.at("verticalScaling"), (*component).resize
		case "VolumeExpansion":
			changes, apply = spec.at("volumeExpansion"), (*component).expand
		default:
			spec.drop("only HorizontalScaling, VerticalScaling and VolumeExpansion are folded in")
			continue
		}
		for _, change := range changes.items() {
			name := change.at("componentName")
			if at := slices.IndexFunc(components, func(c *component) bool { return c != nil && c.name == name.value }); at >= 0 {
				name.take()
				apply(components[at], change)
			} else {
				change.drop("its component is not in the result")
			}
		}
	}
}

func (c *component) scale(change *field) {
	if shards := change.at("shards"); shards.filled && c.shards.from != nil {
		c.shards = counted{shards.count(0), shards}
	}
	out, in := change.at("scaleOut", "replicaChanges"), change.at("scaleIn", "replicaChanges")
	if from := first(change.at("replicas"), out, in); from.filled {
		c.replicas = counted{change.at("replicas").count(c.replicas.count) + out.count(0) - in.count(0), from}
	}
}

func (c *component) resize(change *field) {
	overlay := func(old, changed corev1.ResourceList) corev1.ResourceList {
		if old == nil {
			return changed
		}
		maps.Copy(old, changed)
		return old
	}
	changed := resources(change)
	c.resources.Requests, c.resources.Limits = overlay(c.resources.Requests, changed.Requests), overlay(c.resources.Limits, changed.Limits)
}

func (c *component) expand(change *field) {
	for _, template := range change.at("volumeClaimTemplates").items() {
		if c.storage.Size != nil && template.at("name").value == "data" {
			template.at("name").take()
			c.storage.Size = volumeSize(template.at("storage"), c.storage.Size.String())
		}
	}
}

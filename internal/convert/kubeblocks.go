package convert

import (
	"regexp"
	"strings"

	v1 "drover.dev/drover/api/v1"
)

// component is the part of a KubeBlocks Cluster that an OpsRequest can change.
type component struct {
	name string
	// spec is the component, or the template of a sharding.
	spec             *field
	replicas, shards counted
	resources        v1.Resources
	storage          v1.Storage
}

// counted is a count and the field that last changed it.
type counted struct {
	count int32
	from  *field
}

func (c counted) within(least, most int32) int32 { return c.from.within(c.count, least, most) }

func readComponent(name, spec *field) *component {
	spec.at("name").take()
	definition(spec).take()
	return &component{
		name: name.word(), spec: spec, resources: resources(spec.at("resources")),
		replicas: counted{spec.at("replicas").count(1), spec.at("replicas")},
	}
}

func definition(spec *field) *field {
	return first(spec.at("componentDef"), spec.at("componentDefRef"))
}

// roleOf gives the words that show what a component does.
func roleOf(spec *field) string { return definition(spec).value + " " + spec.at("name").value }

func shardingsOf(spec *field) []*field {
	return first(spec.at("shardings"), spec.at("shardingSpecs")).items()
}

func (c *conversion) kubeBlocks(s *source) {
	s.root.at("spec", "topology").take()
	switch addon := addonOf(s.root.at("spec")); {
	case strings.Contains(addon, "redis") || strings.Contains(addon, "valkey"):
		c.kubeBlocksRedis(s, addon)
	case strings.Contains(addon, "zookeeper"):
		c.kubeBlocksZooKeeper(s)
	case strings.Contains(addon, "elasticsearch"):
		c.kubeBlocksSearch(s)
	default:
		s.skipped = "not converted, since Drover does not run its engine"
	}
}

// addonOf gives a name with the Cluster's engine in it.
func addonOf(spec *field) string {
	if addon := first(spec.at("clusterDef"), spec.at("clusterDefinitionRef")); addon.filled {
		return addon.word()
	}
	if shardings := shardingsOf(spec); len(shardings) > 0 {
		template := shardings[0].at("template")
		return first(shardings[0].at("shardingDef"), definition(template), template.at("name")).value
	}
	// ZooKeeper comes last, since it may only be there for another engine.
	var addon string
	for _, item := range spec.at("componentSpecs").items() {
		name := first(definition(item), item.at("name")).value
		if !helper.MatchString(name) {
			return name
		}
		if !strings.Contains(addon, "zookeeper") {
			addon = name
		}
	}
	return addon
}

var (
	helper = regexp.MustCompile(`zookeeper|sentinel|proxy|kibana`)
	// definitionSeries finds the engine's series in a ComponentDefinition's name. A number of three parts is the add-on's own.
	definitionSeries = regexp.MustCompile(`^[a-z-]+-([0-9]+(?:\.[0-9]+)?)(?:-|$)`)
)

func (c *component) version(d *draft, fallback string) {
	from := c.spec.at("serviceVersion")
	version := from.word()
	if early := d.source.root.at("spec", "clusterVersionRef"); !from.filled && early.filled {
		from, version = early, strings.TrimLeft(early.word(), "abcdefghijklmnopqrstuvwxyz-")
	}
	if series := definitionSeries.FindStringSubmatch(definition(c.spec).value); version == "" && series != nil {
		version = series[1]
	}
	d.setVersion(from, version, fallback)
}

func (c *component) readStorage() {
	templates := c.spec.at("volumeClaimTemplates")
	if template := dataClaim(templates, func(item *field) *field { return item.at("name") }, "data"); template != nil {
		c.storage = claim(template.at("spec"), "1Gi")
	} else {
		c.storage = noVolume(templates)
	}
}

func (c *component) expose() *v1.Expose {
	for _, service := range append(c.spec.at("services").items(), c.spec.source.root.at("spec", "services").items()...) {
		if exposed := expose(first(service.at("serviceType"), service.at("spec", "type")), service.at("annotations")); exposed != nil {
			service.at("name").take()
			service.at("podService").take()
			return exposed
		}
	}
	return nil
}

func (d *draft) setTermination(policy *field) {
	chosen := policy.choice("Delete", "WipeOut", "Halt", "DoNotTerminate")
	if d.setDeletion(policy, chosen == "Delete" || chosen == "WipeOut"); chosen == "DoNotTerminate" {
		policy.guess("Drover does not block deletion, so deletionPolicy is Retain")
	}
}

// expectBeside reads the namespace of a Secret.
func (d *draft) expectBeside(namespace *field) {
	if namespace.word() != d.cluster.GetNamespace() {
		namespace.drop("the Secret must be in the cluster's namespace")
	}
}

func (c *component) pod(p *pod) {
	cluster := c.spec.source.root.at("spec")
	p.placement(c.spec.at("schedulingPolicy"), cluster.at("schedulingPolicy"))
	if p.Spec.Tolerations == nil {
		p.tolerations(first(c.spec.at("tolerations"), cluster.at("tolerations")))
	}
	p.metadata(c.spec)
	p.account(c.spec.at("serviceAccountName"))
	p.engineVariables(c.spec.at("env"))
}

package convert

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/search/node"
)

const eckContainer, eckVolume = "elasticsearch", "elasticsearch-data"

// roleSwitches are the settings from before node.roles. Each is named after its role.
var roleSwitches = strings.Fields("node.master node.data node.ingest node.ml node.remote_cluster_client node.transform")

func (c *conversion) eck(s *source) {
	spec := s.root.at("spec")
	d := c.startSearch(s, node.Elasticsearch, spec, fallbackElasticsearch)
	d.generated = []string{d.sourceName + "-es-*"}
	items := d.sets(first(spec.at("nodeSets"), spec.at("nodes")))
	for i, item := range items {
		d.eckConfig(&d.NodeSets[i], item.at("config"))
		d.size(&d.NodeSets[i], item.at("name"), first(item.at("count"), item.at("nodeCount")))
	}
	for i, item := range items {
		set := &d.NodeSets[i]
		name := func(template *field) *field { return template.at("metadata", "name") }
		if template := dataClaim(item.at("volumeClaimTemplates"), name, eckVolume, "data"); template != nil {
			setStorage(set, template, claim(template.at("spec"), "1Gi"))
		}
		d.eckPod(set, item.at("podTemplate"))
	}
	for _, secret := range spec.at("secureSettings").itemOrItems() {
		d.addKeystore(secret.at("secretName"))
	}
	service := spec.at("http", "service")
	d.Expose = expose(service.at("spec", "type"), service.at("metadata", "annotations"))
	spec.at("http", "tls").drop("Drover serves TLS with its own certificates, unless auth.disabled turns off the login too")
	if !d.Auth.Disabled {
		spec.at("auth").guess("Drover generates a password for the user admin, in place of that for elastic")
	}
	policy := spec.at("volumeClaimDeletePolicy")
	d.setDeletion(policy, policy.choice("DeleteOnScaledownOnly", "DeleteOnScaledownAndClusterDeletion") != "DeleteOnScaledownOnly")
}

func (d searchDraft) eckConfig(set *v1.NodeSet, config *field) {
	switches := map[string]bool{}
	for _, entry := range flatten(config) {
		switch {
		case entry.shape == absent:
		case entry.name == "node.roles":
			d.eckRoles(set, entry.field)
		case slices.Contains(roleSwitches, entry.name):
			switches[entry.name] = entry.flag(true)
		default:
			d.setting(set.Config, entry)
		}
	}
	if len(switches) == 0 {
		return
	}
	if set.Roles != nil {
		config.fail("it has both node.roles and switches such as node.master")
	}
	set.Roles = []string{}
	for _, name := range roleSwitches {
		// Each is on unless it is set, but transform follows data.
		if on, given := switches[name]; on || !given && (name != "node.transform" || slices.Contains(set.Roles, "data")) {
			d.addRole(set, config, strings.TrimPrefix(name, "node."))
		}
	}
}

func (d searchDraft) eckRoles(set *v1.NodeSet, from *field) {
	set.Roles = []string{}
	items := []*field{from}
	if from.shape == list {
		items = from.items()
	}
	for _, item := range items {
		for role := range strings.FieldsSeq(strings.ReplaceAll(item.text(), ",", " ")) {
			d.addRole(set, item, role)
		}
	}
}

func (d searchDraft) eckPod(set *v1.NodeSet, from *field) {
	p, spec := d.pod(&set.PodTemplate), from.at("spec")
	p.metadata(from.at("metadata"))
	p.placement(spec)
	p.account(spec.at("serviceAccountName"))
	for _, volume := range spec.at("volumes").items() {
		if volume.at("name").value != eckVolume {
			p.volumes([]*field{volume})
		} else if emptyDir := volume.at("emptyDir"); emptyDir.shape != absent {
			volume.at("name").take()
			ephemeral(set, emptyDir)
		}
	}
	for _, item := range spec.at("containers").items() {
		if item.at("name").value != eckContainer {
			p.containers(&p.Spec.Containers, []*field{item}, "sidecar")
			continue
		}
		item.at("name").take()
		setResources(set, item.at("resources"))
		p.pullPolicy(item.at("imagePullPolicy"))
		p.engineVariables(item.at("env"))
		p.engineMounts(item.at("volumeMounts"))
	}
	p.containers(&p.Spec.InitContainers, spec.at("initContainers").items(), "init")
	if set.Resources == nil {
		memory := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("2Gi")}
		set.Resources = &v1.Resources{Requests: memory, Limits: memory}
		from.guess("gives no resources, so the set has ECK's default of 2Gi of memory")
	}
}

package convert

import (
	"encoding/json"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/search"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/engine/zookeeper"
)

// Whether these add-ons demand a login differs between their releases, and a Cluster does not show it.
const unknownAddonLogin = "does not show whether the add-on demands a login, so Drover generates a password; auth.disabled lets clients in without"

func (c *conversion) kubeBlocksZooKeeper(s *source) {
	spec := s.root.at("spec")
	items := spec.at("componentSpecs").items()
	if len(items) == 0 {
		spec.at("componentSpecs").fail("it has no ZooKeeper component")
		return
	}
	servers := readComponent(items[0].at("name"), items[0])
	d := c.startResource(zookeeper.Driver, s)
	c.avoid(d, d.sourceName+"-"+servers.name)
	d.groups[servers.name] = ""
	d.answersAtName("", "-"+servers.name, zooKeeperPort)
	servers.version(d, fallbackZooKeeper)
	servers.readStorage()
	c.foldOpsRequests(d, servers)

	target := &d.cluster.(*v1.ZooKeeper).Spec
	target.Members, target.Resources, target.Storage = servers.replicas.within(1, maxVoters), servers.resources, servers.storage
	target.Auth, target.Expose = &v1.ZooKeeperAuth{}, servers.expose()
	spec.guess(unknownAddonLogin)
	target.TLS.Enabled = servers.spec.at("tls").flag(false)
	d.old.TLS = target.TLS.Enabled
	d.setTermination(spec.at("terminationPolicy"))
	servers.pod(d.pod(&target.PodTemplate))
}

func (c *conversion) kubeBlocksSearch(s *source) {
	spec := s.root.at("spec")
	d := asSearch(c.startResource(search.Driver, s), node.Elasticsearch)
	var components []*component
	for _, item := range spec.at("componentSpecs").items() {
		if !strings.Contains(roleOf(item), "kibana") {
			components = append(components, readComponent(item.at("name"), item))
			components[len(components)-1].readStorage()
		}
	}
	if d.makeSets(spec.at("componentSpecs"), len(components)); d.NodeSets == nil {
		return
	}
	c.foldOpsRequests(d.draft, components...)
	components[0].version(d.draft, fallbackElasticsearch)
	extra := extraVariables(s.root.at("metadata", "annotations", "kubeblocks.io/extra-env"))
	for i, part := range components {
		d.kubeBlocksRoles(&d.NodeSets[i], part, extra)
		d.size(&d.NodeSets[i], part.spec.at("name"), part.spec.at("replicas"))
		d.NodeSets[i].Members = part.replicas.within(0, maxSetMembers)
		part.spec.at("serviceVersion").takeAlike(components[0].spec.at("serviceVersion"))
	}
	for i, part := range components {
		set := &d.NodeSets[i]
		if part.resources.Requests != nil || part.resources.Limits != nil {
			set.Resources = &part.resources
		}
		setStorage(set, part.spec.at("volumeClaimTemplates"), part.storage)
		part.pod(d.pod(&set.PodTemplate))
		if d.Expose == nil {
			d.Expose = part.expose()
		}
	}
	spec.guess(unknownAddonLogin)
	d.setTermination(spec.at("terminationPolicy"))
}

// extraVariables reads the annotation by which early releases of the add-on are set up.
func extraVariables(annotation *field) (variables map[string]string) {
	if annotation.filled && json.Unmarshal([]byte(annotation.value), &variables) != nil {
		annotation.fail("it must be a JSON object of strings")
	}
	annotation.drop("only its mode and roles are carried over")
	return variables
}

// kubeBlocksRoles looks in the places where releases of the add-on have kept them.
func (d searchDraft) kubeBlocksRoles(set *v1.NodeSet, part *component, extra map[string]string) {
	mode, roles, from := extra["mode"], extra[part.name+"-roles"], definition(part.spec)
	for _, config := range part.spec.at("configs").items() {
		if variables := config.at("variables"); variables.at("roles").filled || variables.at("mode").filled {
			config.at("name").take()
			mode, roles, from = variables.at("mode").word(), variables.at("roles").word(), variables.at("roles")
		}
	}
	switch {
	case mode == "single-node":
		return
	case roles != "":
	case strings.Contains(definition(part.spec).value, "-master"):
		roles = "master"
	case strings.Contains(definition(part.spec).value, "-data"):
		roles = "data"
	default:
		roles = "master,data"
		part.spec.guess("names no roles, so it has the add-on's default, master and data")
	}
	set.Roles = []string{}
	for _, role := range splitList(roles) {
		d.addRole(set, from, role)
	}
}

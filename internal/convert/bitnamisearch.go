package convert

import (
	"fmt"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/search"
	"drover.dev/drover/internal/engine/search/node"
)

// searchWords are those in which Bitnami's elasticsearch and opensearch charts differ.
type searchWords struct {
	dialect       *node.Dialect
	product       string
	fallback      string
	passwordValue string
	// version is the chart's default, and small its default size of the nodes with no data.
	version, small string
}

var (
	bitnamiElasticsearchChart = searchWords{
		dialect: node.Elasticsearch, product: "elasticsearch", fallback: fallbackElasticsearch, passwordValue: "elasticPassword",
		version: "9.1.2", small: "resourcesPreset: small, heapSize: 128m",
	}.chart("kibana", "global/kibanaEnabled", "global/elasticsearch")
	bitnamiOpenSearchChart = searchWords{
		dialect: node.OpenSearch, product: "opensearch", fallback: fallbackOpenSearch, passwordValue: "adminPassword",
		version: "3.2.0", small: "resourcesPreset: medium, heapSize: 512m",
	}.chart("dashboards", "security/logstashPassword")
)

// chart takes the key of the product's user interface, and further signs. The two charts are alike in all else.
func (w searchWords) chart(ui string, signs ...string) *chart {
	ch := &chart{
		name: "bitnami/" + w.product, convert: w.convert,
		keys: bitnamiKeys(ui + ` clusterName containerPorts plugins snapshotRepoPath config extraConfig extraHosts extraVolumes extraVolumeMounts
			initScripts initScriptsCM initScriptsSecret extraEnvVars extraEnvVarsCM extraEnvVarsSecret sidecars initContainers useIstioLabels
			enableDefaultInitContainers usePasswordFiles security service ingress master data coordinating ingest sysctlImage copyTlsCerts snapshots`),
		images: bitnamiImages(w.product), product: w.product,
		defaults: fmt.Sprintf(`
image: {tag: %s}
master: {masterOnly: true, replicaCount: 2, %s, persistence: {enabled: true, size: 8Gi}}
data: {replicaCount: 2, resourcesPreset: medium, heapSize: 1024m, persistence: {enabled: true, size: 8Gi}}
coordinating: {replicaCount: 2, %[2]s}
ingest: {enabled: true, replicaCount: 2, %[2]s}`, w.version, w.small),
	}
	for _, sign := range append(signs, ui, "security/"+w.passwordValue) {
		ch.marks, ch.hints = append(ch.marks, sign+" master/masterOnly"), append(ch.hints, sign+" master", sign+" data")
	}
	return ch
}

func (w searchWords) convert(c *conversion, s *source) {
	b := c.startBitnami(search.Driver, s, w.fallback)
	d, values := asSearch(b.draft, w.dialect), b.values
	for _, config := range []*field{values.at("config"), values.at("extraConfig")} {
		d.settingsOf(d.Config, config)
	}
	if plugins := values.at("plugins"); looksSecret("", plugins.text()) {
		plugins.drop(withheld) // Before the list is split, since a password may have a comma.
	} else {
		for _, plugin := range splitList(plugins.value) {
			d.addPluginNamed(plugins, plugin)
		}
	}
	d.Expose, d.DeletionPolicy = exposeService(values.at("service")), v1.DeletionRetain

	security := values.at("security")
	if required := security.at("enabled"); required.flag(false) && !d.Auth.Disabled {
		b.password(&d.Auth.Auth, security.at("existingSecret"), w.product+"-password", security.at(w.passwordValue))
		security.at("tls").drop("Drover issues its own certificates")
		required.guess("clients log in as the user admin, over TLS")
	} else if b.withoutLogin(&d.Auth.Auth, required); !required.filled {
		b.mayLogIn(security.at("existingSecret"), security.at(w.passwordValue))
	}

	var sections []*field
	for _, key := range []string{"master", "data", "coordinating", "ingest"} {
		if section := values.at(key); section.at("enabled").flag(key != "ingest") && section.at("replicaCount").count(0) > 0 {
			sections = append(sections, section)
		} else {
			section.drop("makes no pods")
		}
	}
	d.makeSets(values.at("master"), len(sections))
	for i := range d.NodeSets {
		d.bitnamiRoles(&d.NodeSets[i], sections[i])
		d.size(&d.NodeSets[i], s.flag(sections[i].key, sections[i].key), sections[i].at("replicaCount"))
	}
	for i := range d.NodeSets {
		w.nodes(b, &d.NodeSets[i], sections[i])
	}
}

func (d searchDraft) bitnamiRoles(set *v1.NodeSet, section *field) {
	if section.key == "master" && !section.at("masterOnly").flag(false) {
		return
	}
	if set.Roles = []string{}; section.key != "coordinating" {
		d.addRole(set, section, section.key)
	}
	for _, role := range section.at("extraRoles").items() {
		d.addRole(set, role, role.word())
	}
}

func (w searchWords) nodes(b bitnami, set *v1.NodeSet, section *field) {
	amounts := bitnamiResources(section)
	if amounts.Requests != nil || amounts.Limits != nil {
		set.Resources = &amounts
	}
	if persistence := section.at("persistence"); section.key == "coordinating" || section.key == "ingest" {
		ephemeral(set, persistence)
	} else {
		setStorage(set, persistence, b.storage(persistence))
	}
	p := b.pod(&set.PodTemplate, b.groups[section.key], section, b.values)
	if size := heap(section.at("heapSize"), amounts); size != "" {
		p.setVariable(w.dialect.EnvPrefix+"_JAVA_OPTS", "-Xms"+size+" -Xmx"+size)
	}
}

// splitList parts words that have commas, semicolons or spaces between them.
func splitList(text string) []string {
	return strings.Fields(strings.NewReplacer(",", " ", ";", " ").Replace(text))
}

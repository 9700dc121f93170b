package convert

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/search"
	"drover.dev/drover/internal/engine/search/node"
)

var openSearchChart = &chart{
	name: "opensearch/opensearch", convert: (*conversion).openSearchValues,
	keys: strings.Fields(`clusterName nodeGroup singleNode masterService roles replicas majorVersion global opensearchHome config extraEnvs envFrom
		secretMounts hostAliases image podAnnotations openSearchAnnotations labels opensearchJavaOpts resources initResources sidecarResources
		networkHost rbac podSecurityPolicy persistence extraVolumes extraVolumeMounts extraContainers extraInitContainers priorityClassName
		antiAffinityTopologyKey antiAffinity customAntiAffinity nodeAffinity podAffinity topologySpreadConstraints podManagementPolicy
		enableServiceLinks protocol httpPort transportPort metricsPort httpHostPort transportHostPort service updateStrategy maxUnavailable
		podSecurityContext securityContext securityConfig terminationGracePeriod sysctlVmMaxMapCount startupProbe livenessProbe readinessProbe
		schedulerName imagePullSecrets nodeSelector tolerations ingress nameOverride fullnameOverride masterTerminationFix opensearchLifecycle
		lifecycle keystore networkPolicy fsGroup sysctl sysctlInit plugins extraObjects serviceMonitor enabled`),
	// Elastic's chart has nodeGroup, roles and most of the rest too.
	marks:  []string{"opensearchJavaOpts", "opensearchHome", "config/opensearch.yml"},
	hints:  []string{"singleNode", "securityConfig", "plugins/installList"},
	images: []string{"opensearchproject/opensearch"}, product: "opensearch",
	defaults: `
image: {tag: 3.5.0}
clusterName: opensearch-cluster
nodeGroup: master
roles: [master, ingest, data, remote_cluster_client]
replicas: 3
opensearchJavaOpts: -Xmx512M -Xms512M
resources: {requests: {cpu: 1, memory: 100Mi}}
persistence: {enabled: true, size: 8Gi}
antiAffinityTopologyKey: kubernetes.io/hostname`,
	// Each node group is a release. A file that gives roles but no group is of the chart's default one.
	identity: func(values *field) string {
		if values.peek("roles").shape == absent {
			return values.peek("nodeGroup").value
		}
		return cmp.Or(values.peek("nodeGroup").value, "master")
	},
}

// openSearchValues makes one cluster of all releases with the same clusterName.
func (c *conversion) openSearchValues(s *source) {
	clusterName := s.root.at("clusterName")
	var groups []*field
	for _, other := range c.sources {
		if other.chart == s.chart && other.root.at("clusterName").word() == clusterName.word() {
			c.folded[other], groups = true, append(groups, other.root)
		}
	}
	d := asSearch(c.start(search.Driver, first(c.releaseName(s), clusterName), s.root.at("namespace"), "opensearch"), node.OpenSearch)
	d.generated = []string{clusterName.word() + "-*-config", clusterName.word() + "-*-securityconfig"}
	d.podLabels, d.groups["opensearch"] = []string{"app.kubernetes.io/name"}, ""
	tag := s.root.at("image", "tag")
	d.setVersion(tag, tag.word(), fallbackOpenSearch)
	d.DeletionPolicy = v1.DeletionRetain

	d.makeSets(s.root.at("nodeGroup"), len(groups))
	for i := range d.NodeSets {
		set, values := &d.NodeSets[i], groups[i]
		set.Roles = []string{}
		for _, role := range values.at("roles").items() {
			d.addRole(set, role, role.word())
		}
		if d.size(set, values.at("nodeGroup"), values.at("replicas")); values.at("singleNode").flag(false) {
			set.Members = 1
		}
		if theirs := values.at("image", "tag"); theirs.word() != tag.word() {
			theirs.note(Dropped, "all node sets run one version, that of the first")
		}
	}
	for i := range d.NodeSets {
		d.openSearchGroup(&d.NodeSets[i], groups[i])
		d.openSearchPod(&d.NodeSets[i], groups[i])
	}
	if !d.Auth.Disabled && d.Auth.SecretName == "" {
		s.root.at("extraEnvs").guess("takes the password of admin from no Secret, so Drover generates one")
	}
}

func (d searchDraft) openSearchGroup(set *v1.NodeSet, values *field) {
	setResources(set, values.at("resources"))
	persistence := values.at("persistence")
	setStorage(set, persistence, chartStorage(persistence, persistence.at("storageClass")))
	d.settingsOf(set.Config, values.at("config", "opensearch.yml"))
	if plugins := values.at("plugins"); plugins.enabled() {
		for _, plugin := range plugins.at("installList").items() {
			d.addPlugin(plugin)
		}
	}
	for _, secret := range values.at("keystore").items() {
		d.addKeystore(secret.at("secretName"))
	}
	if exposed := exposeService(values.at("service")); d.Expose == nil {
		d.Expose = exposed
	} else if exposed != nil {
		values.at("service", "type").note(Dropped, "a SearchCluster has one Service for clients, which is as the first group's")
	}
	values.at("image", "repository").drop(stockImage)
	values.at("securityConfig").drop("list users and roles in spec.users and spec.roles")
}

func (d searchDraft) openSearchPod(set *v1.NodeSet, values *field) {
	p := d.pod(&set.PodTemplate)
	p.labels(values.at("labels"))
	p.Metadata.Annotations = annotations(values.at("podAnnotations"))
	p.placement(values)
	p.pullPolicy(values.at("image", "pullPolicy"))
	if rbac := values.at("rbac"); rbac.at("serviceAccountName").filled && !rbac.at("create").flag(false) {
		p.account(rbac.at("serviceAccountName"))
	}
	if near := decode[*corev1.NodeAffinity](values.at("nodeAffinity")); near != nil {
		p.Spec.Affinity = &corev1.Affinity{NodeAffinity: near}
	}
	if topology := values.at("antiAffinityTopologyKey").word(); values.at("antiAffinity").choice("soft", "hard", "custom") == "hard" {
		p.keepApart("search-"+set.Name, cmp.Or(topology, corev1.LabelHostname))
	}
	p.volumes(values.at("extraVolumes").items())
	p.engineMounts(values.at("extraVolumeMounts"))
	for _, variable := range values.at("extraEnvs").items() {
		d.openSearchVariable(variable)
	}
	p.engineVariables(values.at("extraEnvs"))
	p.javaOptions("OPENSEARCH_JAVA_OPTS", values.at("opensearchJavaOpts"))
	p.containers(&p.Spec.Containers, values.at("extraContainers").items(), "sidecar")
	p.containers(&p.Spec.InitContainers, values.at("extraInitContainers").items(), "init")
}

// openSearchVariable reads those by which the stock image's script sets up security.
func (d searchDraft) openSearchVariable(variable *field) {
	name, secret := variable.at("name"), variable.at("valueFrom", "secretKeyRef")
	switch {
	case name.value == "DISABLE_SECURITY_PLUGIN" && variable.at("value").word() == "true":
		d.disableAuth(variable)
	case name.value == "OPENSEARCH_INITIAL_ADMIN_PASSWORD" && secret.filled && !d.Auth.Disabled:
		d.Auth.Auth = userPassword(secret.at("name"), secret.at("key"))
	case name.value == "DISABLE_INSTALL_DEMO_CONFIG":
		variable.drop(noDemo)
	default:
		return
	}
	name.take()
	variable.settled = true
}

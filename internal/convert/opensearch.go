package convert

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/search/node"
)

func (c *conversion) openSearch(s *source) {
	spec := s.root.at("spec")
	general := spec.at("general")
	d := c.startSearch(s, node.OpenSearch, general, fallbackOpenSearch)
	d.generated = []string{d.sourceName + "-admin-*", d.sourceName + "-*-cert", d.sourceName + "-ca"}
	for _, entry := range flatten(general.at("additionalConfig")) {
		d.setting(d.Config, entry)
	}
	for _, plugin := range general.at("pluginsList").items() {
		d.addPlugin(plugin)
	}
	for _, secret := range general.at("keystore").items() {
		d.addKeystore(secret.at("secret", "name"))
	}
	pools := d.sets(spec.at("nodePools"))
	for i, pool := range pools {
		set := &d.NodeSets[i]
		if pool.at("roles").shape != absent {
			set.Roles = []string{}
		}
		for _, role := range pool.at("roles").items() {
			d.addRole(set, role, role.word())
		}
		d.size(set, pool.at("component"), pool.at("replicas"))
	}
	for i, pool := range pools {
		d.openSearchPool(&d.NodeSets[i], pool)
	}
	p := d.pod(&d.PodTemplate)
	p.placement(general)
	p.pullPolicy(general.at("imagePullPolicy"))
	p.account(general.at("serviceAccount"))

	spec.at("security", "tls").drop("Drover issues its own certificates")
	if secret := spec.at("security", "config", "adminCredentialsSecret", "name"); !d.Auth.Disabled {
		if d.Auth.SecretName = secret.reference(); !secret.filled {
			secret.guess("is absent, so Drover generates a password for the user admin")
		}
	}
}

func (d searchDraft) openSearchPool(set *v1.NodeSet, pool *field) {
	setResources(set, pool.at("resources"))
	for _, entry := range flatten(pool.at("additionalConfig")) {
		d.setting(set.Config, entry)
	}
	volume := pool.at("persistence", "pvc")
	takeUsualModes(volume.at("accessModes"))
	set.Storage = v1.NodeSetStorage{Size: volumeSize(pool.at("diskSize"), "30Gi"), ClassName: volume.at("storageClass").reference()}
	if emptyDir := pool.at("persistence", "emptyDir"); emptyDir.shape != absent {
		if ephemeral(set, emptyDir); set.Storage.Size == nil {
			pool.at("diskSize").drop("ephemeral storage has no size")
		}
	}
	p := d.pod(&set.PodTemplate)
	p.metadata(pool)
	p.placement(pool)
	p.javaOptions("OPENSEARCH_JAVA_OPTS", pool.at("jvm"))
	p.engineVariables(pool.at("env"))
	p.containers(&p.Spec.Containers, pool.at("sidecarContainers").items(), "sidecar")
	p.containers(&p.Spec.InitContainers, pool.at("initContainers").items(), "init")
}

package convert

import (
	"cmp"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/zookeeper"
)

const (
	maxVoters     = 9
	pravegaVolume = "20Gi"
	// pravegaName is that of the chart, and of the ServiceAccount that it makes.
	pravegaName = "zookeeper"
)

var pravegaChart = &chart{
	name: "pravega/zookeeper", convert: (*conversion).pravega,
	keys: strings.Fields(`replicas maxUnavailableReplicas image triggerRollingRestart domainName labels ports kubernetesClusterDomain
		probes pod adminServerService clientService headlessService config storageType persistence ephemeral hooks containers volumes
		volumeMounts initContainers global nameOverride fullnameOverride namespace`),
	marks: []string{"triggerRollingRestart", "adminServerService", "storageType persistence/reclaimPolicy"},
	hints: []string{
		"storageType", "maxUnavailableReplicas", "persistence/volumeSize persistence/reclaimPolicy",
		"config/autoPurgeSnapRetainCount", "config/autoPurgePurgeInterval",
	},
	images: []string{"pravega/zookeeper"}, product: "zookeeper",
	identity: func(values *field) string { return values.peek("fullnameOverride").value },
}

// pravegaSettings are those that it spells otherwise than ZooKeeper.
var pravegaSettings = map[string]string{"autoPurgeSnapRetainCount": "autopurge.snapRetainCount", "autoPurgePurgeInterval": "autopurge.purgeInterval"}

func (c *conversion) pravega(s *source) {
	var d *draft
	spec, isChart := s.root, s.chart != nil
	if isChart {
		d = c.start(zookeeper.Driver, first(spec.at("fullnameOverride"), c.releaseName(s)), spec.at("namespace"), pravegaName)
		fullname := c.fullname(spec)
		c.avoid(d, fullname)
		d.groups[fullname] = ""
		d.answersAt(fullname, "-client", pravegaPort(spec))
	} else {
		d, spec = c.startResource(zookeeper.Driver, s), spec.at("spec")
		d.answersAtName("", "-client", pravegaPort(spec))
	}
	// The operator takes 0 for absent.
	replicas := spec.at("replicas")
	d.cluster.(*v1.ZooKeeper).Spec.Members = replicas.within(cmp.Or(replicas.count(0), 3), 1, maxVoters)
	auth := &v1.ZooKeeperAuth{}
	d.cluster.(*v1.ZooKeeper).Spec.Auth = auth
	d.withoutLogin(&auth.Auth, spec.at("auth"))
	d.generated = []string{d.sourceName + "-configmap"}
	d.spec.Resources = resources(spec.at("pod", "resources"))

	spec.at("image", "repository").drop(stockImage)
	if tag := spec.at("image", "tag"); strings.HasPrefix(tag.word(), "0.") {
		d.setVersion(tag, fallbackZooKeeper, fallbackZooKeeper)
		tag.guess("is the version of the operator and its chart, not ZooKeeper's, so the version is " + fallbackZooKeeper)
	} else {
		d.setVersion(tag, tag.word(), fallbackZooKeeper)
	}
	for _, entry := range spec.at("config").entries() {
		if entry.key != "additionalConfig" {
			d.configure(d.spec.Config, cmp.Or(pravegaSettings[entry.key], entry.key), entry)
		}
	}
	for _, entry := range flatten(spec.at("config", "additionalConfig")) {
		d.configure(d.spec.Config, entry.name, entry.field)
	}
	pravegaStorage(d, spec, isChart)
	pravegaPod(d, spec)
}

func pravegaPort(spec *field) int32 {
	for _, port := range spec.at("ports").items() {
		if port.at("name").value == "client" {
			return port.at("containerPort").port(zooKeeperPort)
		}
	}
	return zooKeeperPort
}

func pravegaStorage(d *draft, spec *field, isChart bool) {
	if spec.at("storageType").choice("persistence", "ephemeral") == "ephemeral" {
		d.spec.Storage.Ephemeral = true
		return
	}
	persistence := spec.at("persistence")
	if isChart {
		d.spec.Storage = v1.Storage{Size: volumeSize(persistence.at("volumeSize"), pravegaVolume), ClassName: persistence.at("storageClassName").reference()}
	} else {
		d.spec.Storage = claim(persistence.at("spec"), pravegaVolume)
	}
	policy := persistence.at("reclaimPolicy")
	d.setDeletion(policy, policy.choice("Delete", "Retain") == "Delete" || isChart && !policy.filled)
}

func pravegaPod(d *draft, spec *field) {
	p, from := d.pod(&d.spec.PodTemplate), spec.at("pod")
	p.labels(spec.at("labels"))
	p.metadata(from)
	p.placement(from)
	if account := from.at("serviceAccountName"); account.value == pravegaName {
		account.drop("is the chart's own, and Drover's pods need none")
	} else {
		p.account(account)
	}
	p.pullPolicy(spec.at("image", "pullPolicy"))
	p.volumes(spec.at("volumes").items())
	p.engineMounts(spec.at("volumeMounts"))
	p.engineVariables(from.at("env"))
	p.containers(&p.Spec.Containers, spec.at("containers").items(), "sidecar")
	p.containers(&p.Spec.InitContainers, spec.at("initContainers").items(), "init")
}

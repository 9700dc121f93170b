package convert

import (
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/zookeeper"
)

// bitnamiSettings are the values that the chart hands on to zoo.cfg under their own names.
const bitnamiSettings = "tickTime initLimit syncLimit preAllocSize snapCount maxClientCnxns maxSessionTimeout"

var bitnamiZooKeeperChart = &chart{
	name: "bitnami/zookeeper", convert: (*conversion).bitnamiZooKeeper,
	keys: bitnamiKeys(bitnamiSettings + ` auth autopurge heapSize fourlwCommandsWhitelist minServerId listenOnAllIPs zooServers logLevel jvmFlags
		dataLogDir configuration existingConfigmap replicaCount resources resourcesPreset persistence service tls networkPolicy serviceAccount pdb
		extraEnvVars extraEnvVarsCM extraEnvVarsSecret extraVolumes extraVolumeMounts sidecars initContainers command args containerPorts
		podLabels podAnnotations podAffinityPreset podAntiAffinityPreset nodeAffinityPreset affinity nodeSelector tolerations
		topologySpreadConstraints priorityClassName schedulerName podSecurityContext containerSecurityContext updateStrategy podManagementPolicy
		livenessProbe readinessProbe startupProbe customLivenessProbe customReadinessProbe customStartupProbe usePasswordFiles allowAnonymousLogin`),
	marks:  []string{"fourlwCommandsWhitelist", "auth/client auth/quorum"},
	hints:  []string{"autopurge", "tickTime", "maxClientCnxns", "listenOnAllIPs", "auth/client/clientUser", "auth/client/serverUsers"},
	images: bitnamiImages("zookeeper"), product: "zookeeper",
	defaults: `
image: {tag: 3.9.3}
replicaCount: 1
resourcesPreset: micro
heapSize: 1024
persistence: {enabled: true, size: 8Gi}
tickTime: 2000
initLimit: 10
syncLimit: 5
preAllocSize: 65536
snapCount: 100000
maxClientCnxns: 60
maxSessionTimeout: 40000
fourlwCommandsWhitelist: srvr, mntr, ruok
autopurge: {snapRetainCount: 10, purgeInterval: 1}`,
}

func (c *conversion) bitnamiZooKeeper(s *source) {
	b := c.startBitnami(zookeeper.Driver, s, fallbackZooKeeper)
	spec, values := &b.cluster.(*v1.ZooKeeper).Spec, b.values
	replicas := values.at("replicaCount")
	spec.Members = replicas.within(replicas.count(0), 1, maxVoters)
	spec.Resources, spec.Storage = bitnamiResources(values), b.storage(values.at("persistence"))
	spec.Expose = exposeService(values.at("service"))
	b.retention(values.at("persistentVolumeClaimRetentionPolicy"))
	b.zooKeeperAccess(spec)
	c.bitnamiZooCfg(b)

	p := b.pod(&spec.PodTemplate, "", values)
	p.setVariable("ZK_SERVER_HEAP", heap(values.at("heapSize"), spec.Resources))
	p.javaOptions("JVMFLAGS", values.at("jvmFlags"))
}

func (b bitnami) zooKeeperAccess(spec *v1.ZooKeeperSpec) {
	const key, securePort = "client-password", 3181
	ports := b.values.at("service", "ports")
	if tls := b.values.at("tls", "client"); tls.enabled() {
		spec.TLS.Enabled, b.old.TLS = true, true
		b.answersAt(b.fullname, "", ports.at("tls").port(securePort))
		if demand := tls.at("auth"); demand.value == "need" {
			b.old.ClientCertificate = true
			b.mayLogIn(demand)
		}
		tls.note(Dropped, "Drover issues its own certificates, and then serves clients over TLS alone")
		tls.take()
	} else {
		b.answersAt(b.fullname, "", ports.at("client").port(zooKeeperPort))
	}

	spec.Auth = &v1.ZooKeeperAuth{}
	client, secretSuffix := b.values.at("auth", "client"), "-client-auth"
	// Earlier releases have no login between servers, and so no mapping for that of clients.
	if early := b.values.at("auth"); early.at("enabled").filled && !client.filled {
		client, secretSuffix = early, "-auth"
	}
	if required := client.at("enabled"); !required.flag(false) {
		b.withoutLogin(&spec.Auth.Auth, required)
		if !required.filled {
			b.mayLogIn(client)
		}
		return
	}
	b.password(&spec.Auth.Auth, client.at("existingSecret"), key, client.at("clientPassword"), client.at("serverPasswords"))
	b.hasPassword(spec.Auth.SecretName, key)
	if spec.Auth.SecretName == "" && b.fullname != "" {
		b.hasPassword(b.fullname+secretSuffix, key)
	}
	b.old.User = client.at("clientUser").word()
	for _, users := range []*field{client.at("clientUser"), client.at("serverUsers")} {
		users.drop("all clients must log in, and as the user default")
	}
}

// bitnamiZooCfg reads the settings. A file of the user's takes the place of all that the chart would write.
func (c *conversion) bitnamiZooCfg(b bitnami) {
	values := b.values
	var settings []leaf
	for name := range strings.FieldsSeq(bitnamiSettings) {
		settings = append(settings, leaf{name, values.at(name)})
	}
	settings = append(settings, leaf{"4lw.commands.whitelist", values.at("fourlwCommandsWhitelist")})
	for _, entry := range values.at("autopurge").entries() {
		settings = append(settings, leaf{"autopurge." + entry.key, entry})
	}
	name, file := values.at("existingConfigmap"), values.at("configuration")
	if !name.filled && !file.filled {
		for _, entry := range settings {
			b.configure(b.spec.Config, entry.name, entry.field)
		}
		return
	}
	for _, entry := range settings {
		entry.drop("your own zoo.cfg takes its place")
	}
	if name.filled {
		file.drop(configMapWins)
		file = c.configMapEntry(b.draft, name, "zoo.cfg")
	}
	b.properties(file)
}

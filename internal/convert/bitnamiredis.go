package convert

import (
	"cmp"
	"fmt"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis"
	"drover.dev/drover/internal/engine/redis/node"
)

// redisWords are those in which Bitnami's redis and valkey charts differ.
type redisWords struct {
	// product also names ports and files, and primary a section and a Service.
	product, primary, primaryCount, setKey, setName string
}

var (
	bitnamiRedisChart  = redisWords{"redis", "master", "count", "masterSet", "mymaster"}.chart("8.2.1")
	bitnamiValkeyChart = redisWords{"valkey", "primary", "replicaCount", "primarySet", "myprimary"}.chart("8.1.2")
)

func (w redisWords) chart(version string) *chart {
	const section = "resourcesPreset: nano, disableCommands: [FLUSHDB, FLUSHALL], persistence: {enabled: true, size: 8Gi}"
	ch := &chart{
		name: "bitnami/" + w.product, convert: w.convert,
		keys: bitnamiKeys(w.primary + ` architecture auth commonConfiguration existingConfigmap replica sentinel tls networkPolicy rbac pdb sysctl
			serviceAccount serviceBindings podSecurityPolicy secretAnnotations useHostnames useExternalDNS kubectl
			nameResolutionThreshold nameResolutionTimeout configmapChecksumAnnotations secretChecksumAnnotations`),
		marks:  []string{w.primary + "/disableCommands", "architecture global/" + w.product},
		hints:  []string{w.primary + " replica", w.primary + " sentinel", "sentinel/" + w.setKey, w.primary + " commonConfiguration"},
		images: bitnamiImages(w.product), product: w.product,
		defaults: fmt.Sprintf(`
architecture: replication
image: {tag: %s}
auth: {enabled: true, sentinel: true}
tls: {authClients: true}
commonConfiguration: "appendonly yes\nsave \"\""
%s: {%s}
replica: {replicaCount: 3, %[3]s}
sentinel: {resourcesPreset: nano, %s: %s}`, version, w.primary, section, w.setKey, w.setName),
	}
	// Many of Bitnami's charts have an architecture and a primary, but no other has a master with it.
	if w.primary == "master" {
		ch.hints = append(ch.hints, "architecture master")
	}
	return ch
}

func (w redisWords) convert(c *conversion, s *source) {
	distribution, fallback := redisDistribution(w.product, repositoryOf(s.root))
	b := c.startBitnami(redis.Driver, s, fallback)
	spec := &b.cluster.(*v1.Redis).Spec
	spec.Distribution = distribution
	for _, component := range []string{w.primary, "replica", "node"} {
		b.groups[component] = node.DataGroup
	}
	values := b.values
	isCurrent := slices.ContainsFunc([]*field{values.at("architecture"), values.at("auth"), values.at("replica")}, (*field).given)
	if old := first(values.at("slave"), values.at("cluster"), values.at("usePassword")); old.filled && !isCurrent {
		old.fail("it is of a release of the chart from before it had the value architecture, which convert does not read")
	}
	auth := values.at("auth")
	b.redisAccess(&spec.RedisFamilySpec, w.product, auth.at("enabled"), auth)
	if auth.at("acl").enabled() {
		auth.at("acl").drop(listUsers)
		b.mayLogIn(auth.at("acl"))
	}

	primary, replica, sentinel := values.at(w.primary), values.at("replica"), values.at("sentinel")
	replicas := replica.at("replicaCount")
	standalone := values.at("architecture").choice("standalone", "replication") == "standalone"
	if sentinel.enabled() {
		if standalone {
			sentinel.at("enabled").fail("the chart has no Sentinel with the architecture standalone")
		}
		primary.drop("with Sentinel, the chart makes all its pods from the section replica")
		spec.Members = replicas.within(replicas.count(0), 1, maxRedisMembers)
		w.sentinels(b, spec, w.members(c, b, replica))
		return
	}
	w.members(c, b, primary)
	spec.Members, spec.Expose = 1, exposeService(primary.at("service"))
	b.answersAt(b.fullname, "-"+w.primary, primary.at("service", "ports", w.product).port(redisPort))
	if count := primary.at(w.primaryCount); count.count(1) != 1 {
		count.drop("a Redis has one primary")
	}
	if standalone {
		replica.drop("the architecture standalone has no replicas")
		return
	}
	spec.Members = replicas.within(1+replicas.count(0), 1, maxRedisMembers)
	if replica.takeAlike(primary); replica.unread() != nil {
		replica.guess("all members are made as " + w.primary + " says, since any may become the primary")
	}
}

// members reads the section that speaks for all.
func (w redisWords) members(c *conversion, b bitnami, section *field) *pod {
	b.spec.Resources, b.spec.Storage = bitnamiResources(section), b.storage(section.at("persistence"))
	b.retention(section.at("persistentVolumeClaimRetentionPolicy"))

	common, own := b.values.at("commonConfiguration"), section.at("configuration")
	name := b.values.at("existingConfigmap")
	if name.filled {
		common.drop(configMapWins)
		own.drop(configMapWins)
		common, own = c.configMapEntry(b.draft, name, w.product+".conf"), c.configMap(b.draft, name).at(section.key+".conf")
	}
	b.redisDirectives(common)
	b.redisDirectives(own)
	b.redisFlags(section.at("extraFlags"))
	// The server's own default differs from Drover's.
	isKnown := common.filled || !name.filled
	if isKnown && !slices.ContainsFunc(b.settings, func(s setting) bool { return s.name == "appendonly" }) {
		b.settings = append(b.settings, setting{common, b.spec.Config, "appendonly", "no"})
		common.guess("leaves out appendonly, which is then off, as in the source")
	}
	if disabled := section.at("disableCommands"); disabled.words() != nil {
		disabled.note(Dropped, "Drover disables no commands, not even FLUSHALL; deny them in the rules of spec.users")
	}
	return b.pod(&b.spec.PodTemplate, node.DataGroup, section)
}

// sentinels gives pods of their own to those that the chart runs beside each server.
func (w redisWords) sentinels(b bitnami, spec *v1.RedisSpec, members *pod) {
	section, replicas := b.values.at("sentinel"), b.values.at("replica", "replicaCount")
	count := min(max(spec.Members, minSentinels), maxSentinels)
	spec.Sentinel = &v1.Sentinel{Members: count, Resources: bitnamiResources(section)}
	replicas.guess(fmt.Sprintf("the chart runs a Sentinel in each pod; Drover runs %d in pods of their own", count))
	b.draft.pod(&spec.Sentinel.PodTemplate).spreadLike(members)

	service, name := section.at("service"), section.at(w.setKey)
	spec.Expose = exposeService(service)
	if service.at("type").value == "ClusterIP" || !service.at("type").filled {
		b.answersAt(b.fullname, "", service.at("ports", "sentinel").port(sentinelPort))
	} else { // The Service's ports then follow its node ports.
		b.answersAt(b.fullname, "-headless", section.at("containerPorts", "sentinel").port(sentinelPort))
	}
	b.old.SentinelMasterName, b.old.OpenSentinels = name.word(), !b.values.at("auth", "sentinel").flag(false)
	name.note(Dropped, otherMasterName)
}

// redisAccess reads the login and TLS of the redis, valkey and redis-cluster charts, which keep their Secret's name in different mappings.
func (b bitnami) redisAccess(family *v1.RedisFamilySpec, product string, required, holder *field) {
	tls := b.values.at("tls")
	if tls.enabled() {
		tls.at("autoGenerated").take()
		family.TLS = userTLS(first(tls.at("existingSecret"), tls.at("certificatesSecret")), tls.at("certCAFilename"), tls.at("certFilename"), tls.at("certKeyFilename"))
		family.TLS.Enabled, b.old.TLS = true, true
		if clients := tls.at("authClients"); clients.flag(false) {
			clients.note(Dropped, "Drover asks clients for a password, not for a certificate")
			b.old.ClientCertificate = true
			b.mayLogIn(clients)
		}
	}
	if !required.flag(true) {
		b.withoutLogin(&family.Auth.Auth, required)
		return
	}
	secret, key := holder.at("existingSecret"), product+"-password"
	if secret.filled {
		key = cmp.Or(secretKey(holder.at("existingSecretPasswordKey"), ""), key)
	}
	b.password(&family.Auth.Auth, secret, key, holder.at("password"), b.values.at("global", product, "password"))
	b.hasPassword(cmp.Or(family.Auth.SecretName, b.fullname), key)
}

package convert

import (
	"cmp"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis"
	"drover.dev/drover/internal/engine/redis/node"
)

// spotahomeSet is the name by which the Sentinels of every RedisFailover know its primary.
const spotahomeSet = "mymaster"

func (c *conversion) spotahome(s *source) {
	d := c.startResource(redis.Driver, s)
	spec, servers, watchers := &d.cluster.(*v1.Redis).Spec, s.root.at("spec", "redis"), s.root.at("spec", "sentinel")
	d.podLabels = []string{"app.kubernetes.io/name", "app.kubernetes.io/component", "redisfailovers.databases.spotahome.com/name"}
	d.groups["redis"], d.groups["sentinel"] = node.DataGroup, node.SentinelGroup
	d.generated = []string{"rf[rs]-" + d.sourceName, "rfr-*-" + d.sourceName}

	// The operator takes 0 for absent.
	replicas := servers.at("replicas")
	spec.Members = replicas.within(cmp.Or(replicas.count(0), 3), 1, maxRedisMembers)
	spec.Resources = resources(servers.at("resources"))
	d.redisImage(&spec.RedisFamilySpec, servers.at("image"))
	for _, line := range servers.at("customConfig").items() {
		d.redisDirectives(line)
	}
	storage := servers.at("storage")
	if template := storage.at("persistentVolumeClaim"); template.filled {
		template.at("metadata", "name").take()
		spec.Storage = claim(template.at("spec"), "1Gi")
		d.setDeletion(storage.at("keepAfterDeletion"), !storage.at("keepAfterDeletion").flag(false))
	} else {
		spec.Storage = noVolume(storage)
	}

	if secret := s.root.at("spec", "auth", "secretPath"); secret.filled {
		spec.Auth.SecretName = secret.reference()
		d.hasPassword(spec.Auth.SecretName, passwordKey)
	} else {
		d.withoutLogin(&spec.Auth.Auth, secret)
		d.mayLogIn(servers.at("command"), secret.parent)
	}
	d.answersAtName("rfs-", "", sentinelPort)
	d.old.SentinelMasterName, d.old.OpenSentinels = spotahomeSet, true
	watchers.guess(otherMasterName + ", not for " + spotahomeSet)

	size := watchers.at("replicas")
	spec.Sentinel = &v1.Sentinel{Members: size.within(cmp.Or(size.count(0), 3), minSentinels, maxSentinels), Resources: resources(watchers.at("resources"))}
	members, sentinels := d.pod(&spec.PodTemplate), d.pod(&spec.Sentinel.PodTemplate)
	members.spotahome(servers)
	sentinels.spotahome(watchers)
	sentinels.spreadLike(members)
}

func (p *pod) spotahome(section *field) {
	p.Metadata.Annotations = annotations(section.at("podAnnotations"))
	p.placement(section)
	p.pullPolicy(section.at("imagePullPolicy"))
	p.account(section.at("serviceAccountName"))
	p.volumes(section.at("extraVolumes").items())
	p.engineMounts(section.at("extraVolumeMounts"))
	p.containers(&p.Spec.Containers, section.at("extraContainers").items(), "sidecar")
	p.containers(&p.Spec.InitContainers, section.at("initContainers").items(), "init")
}

package convert

import (
	"cmp"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
)

// otFields finds the parts that OT's resources and its charts' values share under other names.
type otFields struct {
	isChart bool
	// top has what concerns the pod, main the size, and container the image and resources.
	top, main, container    *field
	leader, follower        *field
	storage                 *field
	secretName, passwordKey *field
}

func otFieldsOf(s *source) *otFields {
	if s.chart == nil {
		spec := s.root.at("spec")
		secret := spec.at("kubernetesConfig", "redisSecret")
		return &otFields{
			top: spec, main: spec, container: spec.at("kubernetesConfig"), leader: spec.at("redisLeader"), follower: spec.at("redisFollower"),
			storage: spec.at("storage"), secretName: secret.at("name"), passwordKey: secret.at("key"),
		}
	}
	main := s.root.at(otCharts[s.kind].key)
	return &otFields{
		isChart: true, top: s.root, main: main, container: main, leader: main.at("leader"), follower: main.at("follower"),
		storage: s.root.at("storageSpec"), secretName: main.at("redisSecret", "secretName"), passwordKey: main.at("redisSecret", "secretKey"),
	}
}

func (ot *otFields) start(c *conversion, driver engine.Driver) *draft {
	s := ot.top.source
	if !ot.isChart {
		return c.startResource(driver, s)
	}
	d := c.start(driver, first(ot.main.at("name"), c.releaseName(s)), ot.top.at("namespace"), otCharts[s.kind].name)
	d.cluster.SetLabels(labels(ot.top.at("labels")))
	return d
}

// server reads all that does not depend on the cluster's shape.
func (ot *otFields) server(c *conversion, d *draft, family *v1.RedisFamilySpec) *v1.Expose {
	ot.release(d, family)
	ot.access(d, family)
	ot.config(c, d)
	ot.pod(d)
	d.spec.Resources = resources(first(ot.leader.at("resources"), ot.container.at("resources")))
	if template := ot.storage.at("volumeClaimTemplate"); template.filled || ot.isChart {
		d.spec.Storage = claim(template.at("spec"), "1Gi")
		d.setDeletion(ot.storage.at("keepAfterDelete"), !ot.storage.at("keepAfterDelete").flag(false))
	} else {
		d.spec.Storage = noVolume(ot.storage)
	}
	if external := ot.top.at("externalService"); external.enabled() {
		return expose(external.at("serviceType"), external.at("annotations"))
	}
	service := ot.container.at("service")
	return expose(first(service.at("serviceType"), ot.main.at("serviceType")), service.at("annotations"))
}

func (ot *otFields) release(d *draft, family *v1.RedisFamilySpec) {
	image, series := ot.container.at("image"), ot.main.at("clusterVersion")
	repository, tag := splitImage(image.word())
	image.drop(stockImage + ", so only the version is kept")
	from := image
	if ot.isChart {
		from = ot.main.at("tag")
		if from.inherited && tag != "" {
			from = image
		} else {
			tag = cmp.Or(from.word(), tag)
		}
	}
	if series.take(); (from.inherited || !versionTag.MatchString(tag)) && series.filled && series.value != "v7" {
		from, tag = series, series.word()
	}
	var fallback string
	family.Distribution, fallback = redisDistribution(repository)
	d.setVersion(from, tag, fallback)
}

func (ot *otFields) access(d *draft, family *v1.RedisFamilySpec) {
	tls, acl := ot.top.at("TLS"), ot.top.at("acl")
	family.TLS = userTLS(tls.at("secret", "secretName"), tls.at("ca"), tls.at("cert"), tls.at("key"))
	d.old.TLS = family.TLS.Enabled
	acl.drop(listUsers)
	if ot.secretName.filled {
		family.Auth.Auth = userPassword(ot.secretName, ot.passwordKey)
		d.hasPassword(family.Auth.SecretName, cmp.Or(family.Auth.Key, passwordKey))
		return
	}
	d.withoutLogin(&family.Auth.Auth, ot.secretName)
	d.mayLogIn(acl, ot.secretName.parent)
	for _, other := range ot.top.source.otherValues {
		// It may have been meant as a layer below these values.
		d.mayLogIn(other.root.peek(ot.main.key, "redisSecret"))
	}
	// A sidecar that knows a password shows that there is one.
	ot.top.walk(func(f *field) {
		if strings.HasSuffix(strings.ToLower(f.value), "password") {
			d.mayLogIn(f)
		}
	})
}

func (ot *otFields) config(c *conversion, d *draft) {
	if external := ot.top.at("externalConfig"); external.enabled() {
		d.redisDirectives(external.at("data"))
	}
	for _, config := range []*field{ot.main, ot.main.at("redisConfig"), ot.leader.at("redisConfig")} {
		d.redisDirectives(c.configMapEntry(d, config.at("additionalRedisConfig"), "redis-additional.conf"))
		for _, item := range config.at("dynamicConfig").items() {
			d.redisDirectives(item)
		}
	}
}

func (ot *otFields) pod(d *draft) {
	p := d.pod(&d.spec.PodTemplate)
	p.placement(ot.leader, ot.top, ot.container)
	p.labels(first(ot.top.source.root.at("metadata", "labels"), ot.top.at("labels"))) // OT hands an object's labels on to its pods.
	p.pullPolicy(ot.container.at("imagePullPolicy"))
	p.account(ot.top.at("serviceAccountName"))
	p.volumes(ot.storage.at("volumeMount", "volume").items())
	p.engineMounts(ot.storage.at("volumeMount", "mountPath"))
	p.engineVariables(ot.top.at("env"))
	p.containers(&p.Spec.Containers, ot.top.at("sidecars").itemOrItems(), "sidecar")
	if initial := ot.top.at("initContainer"); initial.enabled() {
		p.containers(&p.Spec.InitContainers, []*field{initial}, "init")
	}
}

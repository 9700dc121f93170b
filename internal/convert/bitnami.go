package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
)

// bitnamiKeys adds a chart's own keys to those that Bitnami's charts share. A parent chart sets enabled.
func bitnamiKeys(own string) []string {
	return strings.Fields(own + ` global kubeVersion apiVersions nameOverride fullnameOverride namespaceOverride commonLabels commonAnnotations
		clusterDomain extraDeploy diagnosticMode image metrics volumePermissions enabled`)
}

func bitnamiImages(name string) []string { return []string{"bitnami/" + name, "bitnamilegacy/" + name} }

// bitnami is a draft from one of Bitnami's charts. A section of their values describes one StatefulSet.
type bitnami struct {
	*draft
	values *field
	// fullname starts the names of the old objects. It is "" if it depends on an unknown release.
	fullname string
}

func (c *conversion) startBitnami(driver engine.Driver, s *source, fallbackVersion string) bitnami {
	values, product := s.root, s.chart.baseName()
	d := c.start(driver, first(c.releaseName(s), values.at("fullnameOverride")), values.at("namespaceOverride"), product)
	b := bitnami{d, values, c.fullname(values)}
	c.avoid(d, b.fullname)
	d.cluster.SetLabels(labels(values.at("commonLabels")))

	d.podLabels = []string{"app.kubernetes.io/name", "app.kubernetes.io/component"}
	for _, value := range []string{product, values.at("nameOverride").value, "{{ .Release.Name }}"} {
		d.groups[value] = ""
	}
	for _, suffix := range []string{"", "-crt", "-*-crt", "-client-auth", "-configuration", "-default", "-scripts", "-health"} {
		d.generated = append(d.generated, cmp.Or(b.fullname, "*"+product)+suffix)
	}

	image := values.at("image")
	image.at("registry").drop(stockImage)
	image.at("repository").drop(stockImage)
	values.at("global", "imageRegistry").drop(stockImage)
	d.setVersion(image.at("tag"), bitnamiBuild.ReplaceAllString(image.at("tag").word(), ""), fallbackVersion)
	return b
}

var bitnamiBuild = regexp.MustCompile(`-debian-[0-9]+(-r[0-9]+)?$`)

// presets gives the CPU and memory requests, and then the limits.
var presets = map[string][4]string{
	"nano":    {"100m", "128Mi", "150m", "192Mi"},
	"micro":   {"250m", "256Mi", "375m", "384Mi"},
	"small":   {"500m", "512Mi", "750m", "768Mi"},
	"medium":  {"500m", "1Gi", "750m", "1536Mi"},
	"large":   {"1", "2Gi", "1500m", "3Gi"},
	"xlarge":  {"1", "3Gi", "3", "6Gi"},
	"2xlarge": {"1", "3Gi", "6", "12Gi"},
}

func bitnamiResources(section *field) v1.Resources {
	from, own := section.at("resourcesPreset"), section.at("resources")
	chosen := from.choice("none", "nano", "micro", "small", "medium", "large", "xlarge", "2xlarge")
	preset, isPreset := presets[chosen]
	switch {
	case own.filled:
		return resources(own)
	case !isPreset || len(own.children) > 0: // Releases from before the presets have empty limits and requests.
		own.guess("is empty, so Drover's default memory limit holds")
		return v1.Resources{}
	case from.inherited:
		own.guess("is absent, so the chart's preset " + chosen + " holds, which limits memory to " + preset[3])
	}
	amounts := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	return v1.Resources{Requests: amounts(preset[0], preset[1]), Limits: amounts(preset[2], preset[3])}
}

func (b bitnami) storage(persistence *field) v1.Storage {
	global := b.values.at("global")
	return chartStorage(persistence, global.at("storageClass"), persistence.at("storageClass"), global.at("defaultStorageClass"))
}

// retention reads the policy of a StatefulSet. Without one, Helm leaves claims behind.
func (b bitnami) retention(policy *field) {
	whenDeleted := policy.at("whenDeleted")
	b.setDeletion(whenDeleted, policy.enabled() && whenDeleted.choice("Retain", "Delete") == "Delete")
}

// password keeps a Secret of the user's. The chart's own will not do, since it goes with the release.
func (b bitnami) password(auth *v1.Auth, existingSecret *field, key string, literals ...*field) {
	for _, literal := range literals {
		literal.drop(withheld)
	}
	if auth.SecretName = existingSecret.reference(); auth.SecretName == "" {
		existingSecret.guess("is absent, so Drover generates a new password; to keep the old one, copy it to a Secret and set auth.secretName")
	} else if key != passwordKey {
		auth.Key = key
	}
}

// imageVariable matches those that the scripts in Bitnami's images act on.
var imageVariable = regexp.MustCompile(`^(BITNAMI|REDIS|VALKEY|ZOO|ELASTICSEARCH|OPENSEARCH)_|^ALLOW_(EMPTY_PASSWORD|ANONYMOUS_LOGIN)$`)

// pod reads a section's pods. Some charts have further lists for all sections, at the top.
func (b bitnami) pod(into **runtime.RawExtension, group string, section *field, shared ...*field) *pod {
	p := b.draft.pod(into)
	p.labels(b.values.at("commonLabels"))
	p.labels(section.at("podLabels"))
	p.Metadata.Annotations = annotations(section.at("podAnnotations"))
	p.placement(section)
	if !section.at("affinity").filled {
		p.nodeAffinityPreset(section.at("nodeAffinityPreset"))
		if section.at("podAntiAffinityPreset").choice("soft", "hard") == "hard" {
			p.keepApart(group, corev1.LabelHostname)
		}
	}
	p.chartAccount(section.at("serviceAccount"))
	b.pulling(p)
	sections := append([]*field{section}, shared...)
	for _, from := range sections {
		p.volumes(from.at("extraVolumes").items())
	}
	for _, from := range sections {
		for _, item := range from.at("extraEnvVars").items() {
			if name := item.at("name").value; imageVariable.MatchString(name) && !strings.HasSuffix(name, "_JAVA_OPTS") {
				item.drop("only Bitnami's image reads such a variable; use spec.config")
			}
		}
		p.engineVariables(from.at("extraEnvVars"))
		p.engineMounts(from.at("extraVolumeMounts"))
		p.containers(&p.Spec.Containers, from.at("sidecars").items(), "sidecar")
		p.containers(&p.Spec.InitContainers, from.at("initContainers").items(), "init")
		b.mayLogIn(from.at("extraEnvVarsSecret"), from.at("extraEnvVarsCM"))
		for _, override := range []*field{from.at("command"), from.at("args"), from.at("preExecCmds")} {
			if loginOption.Match(override.raw) {
				b.mayLogIn(override)
			}
		}
	}
	return p
}

func (b bitnami) pulling(p *pod) {
	p.pullPolicy(b.values.at("image", "pullPolicy"))
	for _, item := range slices.Concat(b.values.at("global", "imagePullSecrets").items(), b.values.at("image", "pullSecrets").items()) {
		if item.shape == mapping {
			item = item.at("name")
		}
		if secret := (corev1.LocalObjectReference{Name: item.reference()}); secret.Name != "" && !slices.Contains(p.Spec.ImagePullSecrets, secret) {
			p.Spec.ImagePullSecrets = append(p.Spec.ImagePullSecrets, secret)
		}
	}
}

func (p *pod) nodeAffinityPreset(preset *field) {
	strength := preset.at("type").choice("soft", "hard")
	if strength == "" {
		return
	}
	rule := corev1.NodeSelectorRequirement{Key: preset.at("key").word(), Operator: corev1.NodeSelectorOpIn, Values: preset.at("values").words()}
	if rule.Key == "" || rule.Values == nil {
		preset.fail("it needs a key and values")
	}
	term, affinity := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{rule}}, &corev1.NodeAffinity{}
	if strength == "hard" {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
	} else {
		affinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{{Weight: 1, Preference: term}}
	}
	p.Spec.Affinity = &corev1.Affinity{NodeAffinity: affinity}
}

// heap gives the size that the field names, unless Drover works one out from a memory limit.
func heap(from *field, amounts v1.Resources) string {
	if _, limited := amounts.Limits[corev1.ResourceMemory]; limited {
		from.drop("Drover sizes the heap by the memory limit")
		return ""
	}
	if from.filled && !heapSize.MatchString(from.word()) {
		from.fail("it must be a size such as 512m")
	}
	return from.word()
}

var heapSize = regexp.MustCompile(`^[0-9]{1,12}[kKmMgG]?$`)

package convert

import (
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "drover.dev/drover/api/v1"
)

// The API's bounds.
const (
	maxResources   = 8
	maxAnnotations = 64
)

// toolLabel matches labels by which another tool would take the result for its own.
var toolLabel = regexp.MustCompile(`^app\.kubernetes\.io/(managed-by|version)$|(^|\.)(helm\.sh|kubeblocks\.io|k8s\.elastic\.co|opster\.io|drover\.dev)/`)

func labels(from *field) map[string]string {
	return pairs(from, func(key, value string) string {
		switch {
		case toolLabel.MatchString(key):
			return "belongs to the tool that manages the source"
		case validation.IsValidLabelValue(value) != nil:
			return "is no valid label"
		}
		return ""
	})
}

func annotations(from *field) map[string]string {
	return pairs(from, func(key, value string) string {
		if looksSecret(key, value) {
			return withheld
		}
		return ""
	})
}

// pairs reads labels or annotations, but for those to which objection has one.
func pairs(from *field, objection func(key, value string) string) map[string]string {
	kept := map[string]string{}
	for _, entry := range from.entries() {
		reason := objection(entry.key, entry.text())
		if validation.IsQualifiedName(entry.key) != nil {
			reason = "is no valid key"
		}
		if reason == "" {
			kept[entry.key] = entry.value
		} else {
			entry.note(false, reason)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return kept
}

func resources(from *field) v1.Resources {
	return v1.Resources{Requests: resourceList(from.at("requests")), Limits: resourceList(from.at("limits"))}
}

func resourceList(from *field) (amounts corev1.ResourceList) {
	for _, entry := range from.entries() {
		if !entry.filled || len(amounts) == maxResources {
			continue
		}
		read := entry.bytes
		if entry.key == string(corev1.ResourceCPU) {
			read = entry.quantity
		}
		if amounts == nil {
			amounts = corev1.ResourceList{}
		}
		amounts[corev1.ResourceName(entry.key)] = read("")
	}
	return amounts
}

// volumeSize takes the source's own default for an empty field.
func volumeSize(from *field, otherwise string) *resource.Quantity {
	size := from.bytes(otherwise)
	if size.IsZero() {
		from.fail("it must be more than 0")
	}
	return &size
}

// claim reads the spec of a PersistentVolumeClaim.
func claim(spec *field, defaultSize string) v1.Storage {
	takeUsualModes(spec.at("accessModes"))
	return v1.Storage{Size: volumeSize(spec.at("resources", "requests", "storage"), defaultSize), ClassName: spec.at("storageClassName").reference()}
}

func takeUsualModes(modes *field) {
	for _, mode := range modes.items() {
		if mode.value == string(corev1.ReadWriteOnce) {
			mode.take()
		}
	}
}

// dataClaim picks the template with one of the names, or the only one, and marks its name as read.
func dataClaim(templates *field, name func(*field) *field, names ...string) *field {
	items := templates.items()
	for _, wanted := range names {
		for _, template := range items {
			if name(template).value == wanted || len(items) == 1 {
				name(template).take()
				return template
			}
		}
	}
	return nil
}

func noVolume(from *field) v1.Storage {
	from.guess("gives the data no volume, so storage is ephemeral")
	return v1.Storage{Ephemeral: true}
}

// expose gives nil for a Service that stays inside.
func expose(serviceType, serviceAnnotations *field) *v1.Expose {
	chosen := corev1.ServiceType(serviceType.choice("ClusterIP", "NodePort", "LoadBalancer"))
	if chosen == "" || chosen == corev1.ServiceTypeClusterIP {
		return nil
	}
	exposed := &v1.Expose{Type: chosen, Annotations: annotations(serviceAnnotations)}
	if len(exposed.Annotations) > maxAnnotations {
		serviceAnnotations.fail(fmt.Sprintf("it may have at most %d entries", maxAnnotations))
	}
	return exposed
}

// setDeletion follows the source also where the field is absent, but then says so.
func (d *draft) setDeletion(from *field, deletes bool) {
	if d.spec.DeletionPolicy = v1.DeletionRetain; deletes {
		d.spec.DeletionPolicy = v1.DeletionDelete
	}
	if deletes && !from.filled {
		from.guess("is absent, and the source then deletes volumes with the cluster, so deletionPolicy is Delete")
	}
}

// secretKey checks a field that names a key of a Secret, which for Drover is fixed.
func secretKey(from *field, wanted string) {
	if key := from.word(); key != "" && key != wanted {
		from.note(false, fmt.Sprintf("Drover reads the key %q; add it to the Secret", wanted))
	}
}

// userTLS reads a Secret with a certificate, and the mapping that names its keys.
func userTLS(name, keys *field) v1.TLS {
	secretKey(keys.at("ca"), "ca.crt")
	secretKey(keys.at("cert"), corev1.TLSCertKey)
	secretKey(keys.at("key"), corev1.TLSPrivateKeyKey)
	if !name.filled {
		return v1.TLS{}
	}
	name.guess("is kept, but its certificate must cover the names of Drover's Services")
	return v1.TLS{Enabled: true, SecretName: name.reference()}
}

func redisDistribution(names ...string) (distribution v1.RedisDistribution, fallback string) {
	if strings.Contains(strings.Join(names, " "), "valkey") {
		return v1.DistributionValkey, fallbackValkey
	}
	return v1.DistributionRedis, fallbackRedis
}

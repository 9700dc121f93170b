package convert

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "drover.dev/drover/api/v1"
)

// maxResources is the API's bound on requests, and on limits.
const maxResources = 8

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

// chartStorage reads the mapping persistence of a chart. The first of the classes that is set counts.
func chartStorage(persistence *field, classes ...*field) v1.Storage {
	if persistence.shape == absent {
		persistence.fail("a null has deleted it, and the chart cannot do without; remove the empty key, or set enabled: false")
	}
	if !persistence.enabled() {
		return noVolume(persistence)
	}
	takeUsualModes(persistence.at("accessModes"))
	persistence.at("existingClaim").drop("each member gets a new claim")
	storage := v1.Storage{Size: volumeSize(persistence.at("size"), "")}
	if class := first(classes...); class.value == "-" {
		class.drop("Drover cannot ask for volumes with no class, so the default class holds")
	} else {
		storage.ClassName = class.reference()
	}
	return storage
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

// setDeletion follows the source also where the field is absent, but then says so.
func (d *draft) setDeletion(from *field, deletes bool) {
	if d.spec.DeletionPolicy = v1.DeletionRetain; deletes {
		d.spec.DeletionPolicy = v1.DeletionDelete
	}
	if deletes && !from.given() {
		from.guess("is absent, and the source then deletes volumes with the cluster, so deletionPolicy is Delete")
	}
}

package convert

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
)

// referenceKinds gives, by the key under which a pod refers to an object, the object's kind.
var referenceKinds = map[string]string{
	"secret": "Secret", "secretRef": "Secret", "secretKeyRef": "Secret",
	"configMap": kindConfigMap, "configMapRef": kindConfigMap, "configMapKeyRef": kindConfigMap,
}

// sourceFolder matches those that other operators and their images fill.
var sourceFolder = regexp.MustCompile(`/mnt/elastic-internal|(/opt)?/bitnami/|/kubeblocks/`)

// noteNeeds warns of what a container, variable or volume takes from the old operator.
func (d *draft) noteNeeds(item *field) {
	item.walk(func(f *field) {
		if folder := sourceFolder.FindString(f.value); folder != "" && f.key != "image" {
			item.guess("is kept, but it uses " + folder + ", which the new pods lack")
		}
		kind, name := referenceKinds[f.key], cmp.Or(f.peek("name").value, f.peek("secretName").value)
		if kind != "" && d.isGenerated(name) {
			item.guess(fmt.Sprintf("is kept, but it needs the %s %s, which belongs to the old cluster and goes with it", kind, name))
		}
	})
}

func (d *draft) isGenerated(name string) bool {
	return slices.ContainsFunc(d.generated, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // A pattern is malformed only if the cluster's name is.
		return matches
	})
}

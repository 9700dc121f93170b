package harness

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Export is a namespace as a backup tool keeps it: objects with no status, and the files of claims.
type Export struct {
	objects map[string][]unstructured.Unstructured
	files   map[string]func(onto corev1.Pod)
}

// exportedKinds are in the order in which Velero restores them.
var exportedKinds = []string{"secrets", "configmaps", "persistentvolumeclaims", "drover"}

// Export reads the cluster's namespace.
func (c *Cluster) Export(t *testing.T) Export {
	t.Helper()
	export := Export{map[string][]unstructured.Unstructured{}, map[string]func(corev1.Pod){}}
	for _, kind := range exportedKinds {
		var list unstructured.UnstructuredList
		Must(t, list.UnmarshalJSON([]byte(c.Namespace.Kubectl(t, "get", kind, "-o", "json", "--field-selector=metadata.name!=kube-root-ca.crt"))))
		export.objects[kind] = list.Items
	}
	for _, pod := range c.Pods(t) {
		export.files[pod.Name] = SaveVolume(t, pod)
	}
	return export
}

// Into creates all of it in a namespace.
func (e Export) Into(t *testing.T, n *Namespace) {
	t.Helper()
	for _, kind := range exportedKinds {
		for _, original := range e.objects[kind] {
			text, err := anew(original, kind).MarshalJSON()
			path := filepath.Join(t.TempDir(), "object.json")
			Must(t, errors.Join(err, os.WriteFile(path, text, 0o600)))
			n.Kubectl(t, "create", "-f", path)
		}
		if kind != "persistentvolumeclaims" {
			continue
		}
		for member, restore := range e.files {
			n.Kubectl(t, "wait", "pvc", ClaimName(member), "--for=jsonpath={.status.phase}=Bound", "--timeout=1m")
			restore(corev1.Pod{Name: member, Namespace: n.Name})
		}
	}
}

// anew keeps of an object's metadata only its name, labels and annotations. A claim keeps the node that was chosen for it.
func anew(original unstructured.Unstructured, kind string) *unstructured.Unstructured {
	object, annotations := original.DeepCopy(), original.GetAnnotations()
	delete(object.Object, "status")
	delete(object.Object, "metadata")
	if kind == "persistentvolumeclaims" {
		unstructured.RemoveNestedField(object.Object, "spec", "volumeName")
		maps.DeleteFunc(annotations, func(name, _ string) bool { return strings.HasPrefix(name, "pv.kubernetes.io/") })
	}
	object.SetName(original.GetName())
	object.SetLabels(original.GetLabels())
	object.SetAnnotations(annotations)
	return object
}

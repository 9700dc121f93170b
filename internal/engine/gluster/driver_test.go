package gluster

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/workload"
)

var driver = Options{Namespaces: []string{"storage"}, ClientImage: "chart/gluster:10.3", KubeletDir: "/kubelet"}.Driver()

func check(t *testing.T, namespace, fields string) (engine.Blueprint, error) {
	t.Helper()
	pool := &v1.GlusterPool{}
	if err := yaml.UnmarshalStrict([]byte(`{metadata: {namespace: `+namespace+`}, spec: {version: "10.3", `+fields+`}}`), pool); err != nil {
		t.Fatal(err)
	}
	return driver.Blueprint(pool, engine.Images{"gluster": "chart/gluster"})
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ namespace, fields, cause string }{
		{"other", "", "gluster.namespaces"},
		{"storage", "config: {cluster.quorum-count: 1}", "owned"},
		{"storage", "config: {features.quota-deem-statfs: false}", "owned"},
		{"storage", "config: {ping-timeout: 5}", "full name"},
		{"storage", "config: {group: virt}", "full name"},
		{"storage", "config: {performance.cache-size: --remote-host}", "does not start"},
		{"storage", `config: {performance.cache-size: "1\nfeatures.quota=off"}`, "newline"},
	} {
		if _, err := check(t, c.namespace, c.fields); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s in %s: want a refusal with %q, got %v", c.fields, c.namespace, c.cause, err)
		}
	}
}

func TestNothingOfTheSpecReachesThePrivilegedMounter(t *testing.T) {
	spec, err := check(t, "storage", "image: users/image, podTemplate: {spec: {containers: [{name: users, image: users/image}]}}")
	if err != nil {
		t.Fatal(err)
	}
	site := &engine.Site{Kind: "GlusterPool", Suffix: "gluster", Namespace: "storage", Name: "files", ClusterID: "id"}
	mounters, err := spec.(engine.VolumeServer).Mounters(site, workload.Agent{Image: "drover"})
	if err != nil {
		t.Fatal(err)
	}
	text, err := yaml.Marshal(mounters.Spec.Template)
	if err != nil || strings.Contains(string(text), "users") || !strings.Contains(string(text), "chart/gluster:10.3") {
		t.Fatalf("%v:\n%s", err, text)
	}
}

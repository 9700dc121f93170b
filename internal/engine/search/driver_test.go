package search

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

const (
	openSearch    = "distribution: OpenSearch, version: 2.19.1, "
	elasticsearch = "distribution: Elasticsearch, version: 8.19.0, "
	oneSet        = "nodeSets: [{name: all, members: 3}]"
)

var images = engine.Images{"opensearch": "registry/os", "elasticsearch": "registry/es"}

func tryDraw(t *testing.T, fields string) (engine.Blueprint, error) {
	t.Helper()
	cluster := &v1.SearchCluster{}
	if err := yaml.UnmarshalStrict([]byte("{storage: {size: 1Gi, className: slow}, "+fields+"}"), &cluster.Spec); err != nil {
		t.Fatal(err)
	}
	return Driver.Blueprint(cluster, images)
}

func draw(t *testing.T, fields string) *blueprint {
	t.Helper()
	b, err := tryDraw(t, fields)
	if err != nil {
		t.Fatal(err)
	}
	return b.(*blueprint)
}

// expectRefusal takes an empty cause for none.
func expectRefusal(t *testing.T, what string, err error, cause string) {
	t.Helper()
	if (err == nil) != (cause == "") || err != nil && !strings.Contains(err.Error(), cause) {
		t.Errorf("%s: got %v, want %q", what, err, cause)
	}
}

func TestTheExampleIsAccepted(t *testing.T) {
	text, err := os.ReadFile("../../../examples/searchcluster.yaml")
	cluster := &v1.SearchCluster{}
	if err == nil {
		err = yaml.UnmarshalStrict(text, cluster)
	}
	if err == nil {
		_, err = Driver.Blueprint(cluster, images)
	}
	expectRefusal(t, "the example", err, "")
}

func TestSpecsThatAreRefused(t *testing.T) {
	for fields, cause := range map[string]string{
		"distribution: Elasticsearch, version: 7.16.3, " + oneSet:                                           "from 7.17 on",
		"distribution: OpenSearch, version: 1.3.0, " + oneSet:                                               "from 2.0 on",
		openSearch + "nodeSets: [{name: a, members: 1, roles: [master, data_hot]}]":                         `no role "data_hot"`,
		elasticsearch + "nodeSets: [{name: a, members: 1, roles: [cluster_manager, data]}]":                 `no role "cluster_manager"`,
		elasticsearch + "nodeSets: [{name: a, members: 1, roles: [master, data, voting_only]}]":             `no role "voting_only"`,
		openSearch + "nodeSets: [{name: a, members: 1, roles: [data]}, {name: b, members: 0}]":              "role master",
		openSearch + "nodeSets: [{name: a, members: 1, roles: [master]}, {name: b, members: 1, roles: []}]": "data role",
		openSearch + "nodeSets: [{name: a, members: 1, storage: {ephemeral: true}}]":                        "masters need volumes",
		openSearch + "nodeSets: [{name: a, members: 1, storage: {size: 0}}]":                                "positive",
		openSearch + "nodeSets: [{name: a, members: 1, config: {node.name: x}}]":                            "node set a: config",
	} {
		_, err := tryDraw(t, fields)
		expectRefusal(t, fields, err, cause)
	}
}

func TestNodeSetsInheritWhatTheyDoNotSet(t *testing.T) {
	b := draw(t, openSearch+`resources: {limits: {memory: 1Gi}}, config: {a.one: 1, a.two: [x, z]}, plugins: [analysis-icu],
		keystore: [{secretName: s3}], podTemplate: {spec: {priorityClassName: high}}, nodeSets: [
		{name: plain, members: 3},
		{name: own, members: 2, roles: [ingest, data], resources: {requests: {cpu: 2}}, storage: {size: 2Gi, ephemeral: true},
			config: {a.one: true}, podTemplate: {spec: {nodeName: far}}},
		{name: front, members: 1, roles: []}, {name: boss, members: 1, roles: [master, cluster_manager]}]`)
	for i, want := range []node.Launch{
		{Config: map[string]string{"a.one": "1", "a.two": "x,z"}},
		{Config: map[string]string{"a.one": "true", "a.two": "x,z"}, Roles: node.Roles{"data", "ingest"}},
		{Config: map[string]string{"a.one": "1", "a.two": "x,z"}, Roles: node.Roles{}},
		{Config: map[string]string{"a.one": "1", "a.two": "x,z"}, Roles: node.Roles{"master"}},
	} {
		if want.Plugins = []string{"analysis-icu"}; !b.sets[i].launch.Equal(want) {
			t.Errorf("%s has %#v", b.sets[i].Name, b.sets[i].launch)
		}
	}
	for i, want := range []string{
		`search-plain 3 registry/os:2.19.1 limits:1 1Gi slow false [s3] {"spec":{"priorityClassName":"high"}} `,
		`search-own 2 registry/os:2.19.1 limits:0 2Gi slow true [s3] {"spec":{"priorityClassName":"high"}} {"spec":{"nodeName":"far"}}`,
	} {
		group := b.Desired().Groups[i]
		pod, storage := group.Pod, b.Storage(group.Name)
		got := fmt.Sprintf("%s %d %s limits:%d %s %s %t %s %s %s", group.Name, group.Members, pod.Image, len(pod.Resources.Limits),
			storage.Size, storage.ClassName, storage.Ephemeral, pod.Secrets, string(pod.Template), string(pod.GroupTemplate))
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestWhatCannotChangeOnceFormed(t *testing.T) {
	record := &lifecycle.Record{
		Bootstrapped: true, Groups: []lifecycle.Group{{Name: "search-d", Members: 2}},
		Engine: []byte(`{"secure": true, "roles": {"search-m": ["master"], "search-d": ["data_hot"]}}`),
	}
	const masters = "nodeSets: [{name: m, members: 3, roles: [master]}, "
	for fields, cause := range map[string]string{
		masters + "{name: d, members: 2, roles: [data_content, ingest]}]":             "",
		masters + "{name: renamed, members: 2}]":                                      "",
		masters + "{name: d, members: 2}]":                                            "node set d: roles",
		masters + "{name: d, members: 2, roles: [ingest]}, {name: e, members: 1}]":    "node set d: roles",
		masters + "{name: d, members: 2, roles: [data], storage: {ephemeral: true}}]": "ephemeral cannot change",
		masters + "{name: d, members: 2, roles: [data]}], auth: {disabled: true}":     "auth.disabled",
	} {
		expectRefusal(t, fields, draw(t, elasticsearch+fields).CheckRecord(record), cause)
	}
	expectRefusal(t, "before forming", draw(t, openSearch+oneSet+", auth: {disabled: true}").CheckRecord(&lifecycle.Record{}), "")
}

func TestBinding(t *testing.T) {
	site := &engine.Site{
		Kind: "SearchCluster", Namespace: "shop", Name: "logs", Suffix: Driver.Suffix, Domain: "cluster.local",
		Password: "p@ss:/?", Certificates: &pki.Source{Trust: "public"},
	}
	const host = "logs-search.shop.svc.cluster.local"
	for fields, want := range map[string]map[string]string{
		openSearch + "auth: {disabled: true}, ": {"type": "opensearch", "uri": "http://" + host + ":9200"},
		elasticsearch: {
			"type": "elasticsearch", "uri": "https://" + url.UserPassword("admin", site.Password).String() + "@" + host + ":9200",
			"username": "admin", "password": site.Password, "ca.crt": "public",
		},
	} {
		want["provider"], want["host"], want["port"] = "drover", host, "9200"
		services, binding := draw(t, fields+oneSet).Connections(site, &lifecycle.Record{})
		if !maps.EqualFunc(binding.Data, want, func(got []byte, want string) bool { return string(got) == want }) {
			t.Errorf("the binding has %q", binding.Data)
		}
		if binding.Name != "logs-search" || services[0].Name != "logs-search" {
			t.Errorf("the names are %s and %s", binding.Name, services[0].Name)
		}
	}
}

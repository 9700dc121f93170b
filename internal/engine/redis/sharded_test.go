package redis

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/lifecycle"
)

func releaseOf(text string) lifecycle.Release {
	distribution, version, _ := strings.Cut(text, " ")
	return lifecycle.Release{Distribution: distribution, Version: version}
}

// blueprintOf takes a release such as "Redis 7.2.11", and more of the spec as JSON.
func blueprintOf(t *testing.T, release, more string) (engine.Blueprint, error) {
	t.Helper()
	cluster, wanted := &v1.RedisCluster{}, releaseOf(release)
	for _, text := range []string{`{"shards": 3, "membersPerShard": 2, "storage": {"size": "1Gi"}}`, more} {
		if err := json.Unmarshal([]byte(text), &cluster.Spec); err != nil {
			t.Fatal(err)
		}
	}
	cluster.Spec.Distribution, cluster.Spec.Version = v1.RedisDistribution(wanted.Distribution), wanted.Version
	return ClusterDriver.Blueprint(cluster, engine.Images{"redis": "example.com/redis", "valkey": "example.com/valkey"})
}

func accepted(t *testing.T, release, more string) engine.Blueprint {
	t.Helper()
	spec, err := blueprintOf(t, release, more)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func siteWith(password string) *engine.Site {
	return &engine.Site{Kind: "RedisCluster", Namespace: "shop", Name: "cache", Domain: "cluster.local", Password: password}
}

func TestMoreReplicasThanAShardHasCannotBeDemanded(t *testing.T) {
	accepted(t, "Redis 7.2.11", `{"config": {"min-replicas-to-write": 1}}`)
	if _, err := blueprintOf(t, "Redis 7.2.11", `{"config": {"min-replicas-to-write": 2}}`); err == nil || !strings.Contains(err.Error(), "membersPerShard of 3") {
		t.Errorf("got %v", err)
	}
}

func TestOldestReleases(t *testing.T) {
	for release, runs := range map[string]bool{"Redis 6.2.14": false, "Redis 7.0.0": false, "Redis 7.0.1": true, "Valkey 7.0.15": false, "Valkey 7.2.5": true} {
		if _, err := blueprintOf(t, release, `{}`); (err == nil) != runs {
			t.Errorf("%s: %v", release, err)
		}
	}
}

func TestCheckRelease(t *testing.T) {
	for _, c := range []struct{ ran, wanted, refusedField string }{
		{"", "Valkey 9.1.0", ""},
		{"Redis 7.2.11", "Redis 8.8.0", ""},
		{"Redis 7.2.11", "Redis 7.2.4", ""},
		{"Redis 8.8.0", "Redis 8.10.0", ""},
		{"Redis 8.10.0", "Redis 8.8.0", "version"},
		{"Redis 8.0.0", "Redis 7.4.9", "version"},
		{"Redis 7.2.11", "Redis 7.0.15", "version"},
		{"Redis 7.2.11", "Valkey 9.1.0", ""},
		{"Valkey 7.2.5", "Redis 8.8.0", ""},
		{"Valkey 7.2.5", "Redis 7.0.15", "version"},
		{"Redis 7.4.0", "Valkey 9.1.0", "distribution"},
		{"Valkey 8.0.0", "Redis 8.8.0", "distribution"},
	} {
		field := ""
		if err := accepted(t, c.wanted, `{}`).CheckRelease(releaseOf(c.ran)); err != nil {
			field, _, _ = strings.Cut(err.Error(), ":")
		}
		if field != c.refusedField {
			t.Errorf("%s after %s: refused %q, want %q", c.wanted, c.ran, field, c.refusedField)
		}
	}
}

func TestOnlyPodInputsRestartPods(t *testing.T) {
	revision := func(more string) string { return accepted(t, "Redis 7.2.11", more).Desired().Groups[0].Pod.Revision() }
	for more, restarts := range map[string]bool{
		`{"shards": 5, "membersPerShard": 3}`:            false,
		`{"config": {"hz": 20}}`:                         false,
		`{"storage": {"size": "2Gi"}}`:                   false,
		`{"auth": {"disabled": true}}`:                   false,
		`{"expose": {"type": "NodePort"}}`:               false,
		`{"image": "example.com/redis:7.2.11"}`:          false,
		`{"image": "example.com/own:1"}`:                 true,
		`{"resources": {"limits": {"memory": "1Gi"}}}`:   true,
		`{"podTemplate": {"spec": {"hostUsers": true}}}`: true,
	} {
		if got := revision(more) != revision(`{}`); got != restarts {
			t.Errorf("%s restarts pods: %t", more, got)
		}
	}
}

func TestBindingCarriesAnyPassword(t *testing.T) {
	for _, password := range []string{"", "plain", `a b"c'$d]<e`, "p@ss:/?#%2F", "line\n", "naïve ☃"} {
		_, binding := accepted(t, "Redis 7.2.11", `{}`).Connections(siteWith(password), &lifecycle.Record{})
		uri, err := url.Parse(string(binding.Data["uri"]))
		if err != nil {
			t.Fatal(err)
		}
		inURI, _ := uri.User.Password()
		entry, present := binding.Data["password"]
		if inURI != password || string(entry) != password || present != (password != "") || uri.Host != "cache-rediscluster.shop.svc.cluster.local:6379" {
			t.Errorf("%q gives %q", password, binding.Data)
		}
	}
}

func TestExposeFollowsTheRecordAndPublishesOnlyTheClientPort(t *testing.T) {
	record := &lifecycle.Record{Groups: []lifecycle.Group{{Name: "shard-0", Members: 2}, {Name: "shard-7", Members: 1}}}
	services, _ := accepted(t, "Redis 7.2.11", `{"expose": {"type": "NodePort"}}`).Connections(siteWith(""), record)
	var exposed []string
	for _, service := range services {
		if service.Spec.Type == corev1.ServiceTypeNodePort {
			exposed = append(exposed, service.Name)
		}
		if ports := service.Spec.Ports; len(ports) != 1 && service.Spec.ClusterIP != corev1.ClusterIPNone || ports[0].TargetPort.IntValue() != 6379 {
			t.Errorf("%s has the ports %v", service.Name, ports)
		}
	}
	if want := []string{"cache-rediscluster", "cache-shard-0-0", "cache-shard-0-1", "cache-shard-7-0"}; !slices.Equal(exposed, want) {
		t.Errorf("exposed are %q, want %q", exposed, want)
	}
}

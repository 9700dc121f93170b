package convert

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheOldClusterIsLocated(t *testing.T) {
	const unknownLogin = "the input does not show whether it has a password, or in which Secret"
	for text, want := range map[string]OldCluster{
		"# --from bitnami/redis --name cache --namespace shop":           {Address: "cache-redis-master.shop.svc:6379", SecretName: "cache-redis", Key: "redis-password"},
		"# --from bitnami/redis --name my-redis\nauth: {enabled: false}": {Address: "my-redis-master:6379"},
		"# --from bitnami/redis\nauth: {existingSecret: login}":          {UnknownAddress: unknownRelease, SecretName: "login", Key: "redis-password"},
		"# --from bitnami/valkey --name a\n{nameOverride: kv, namespaceOverride: b, sentinel: {enabled: true}, auth: {sentinel: false}}": {
			Address: "a-kv.b.svc:26379", SecretName: "a-kv", Key: "valkey-password", SentinelMasterName: "myprimary", OpenSentinels: true,
		},
		"# --from bitnami/redis --name a\nsentinel: {enabled: true, service: {type: NodePort}}": {
			Address: "a-redis-headless:26379", SecretName: "a-redis", Key: "redis-password", SentinelMasterName: "mymaster",
		},
		"# --from bitnami/redis-cluster --name a\ntls: {enabled: true, authClients: false}": {
			Address: "a-redis-cluster:6379", SecretName: "a-redis-cluster", Key: "redis-password", TLS: true,
		},
		"# --from bitnami/zookeeper --name a": {Address: "a-zookeeper:2181"},
		"# --from bitnami/zookeeper --name a\n{tls: {client: {enabled: true}}, auth: {client: {enabled: true, clientUser: u, existingSecret: s}}}": {
			Address: "a-zookeeper:3181", SecretName: "s", Key: "client-password", User: "u", TLS: true,
		},
		"# --from pravega/zookeeper --name a\nports: [{name: client, containerPort: 2000}]": {Address: "a-zookeeper-client:2000"},
		"# --from ot/redis-cluster --name a":                                                {Address: "a-leader:6379"},
		"# --from ot/redis-replication --name a\nacl: {secret: {secretName: rules}}":        {Address: "a-master:6379", UnknownLogin: unknownLogin},
		"# --from kubeblocks/redis --name a\nmode: cluster":                                 {UnknownAddress: unknownShards, UnknownLogin: unknownLogin},
		"{kind: RedisFailover, metadata: {name: a, namespace: b}, spec: {redis: {replicas: 2}}}": {
			Address: "rfs-a.b.svc:26379", SentinelMasterName: "mymaster", OpenSentinels: true,
		},
	} {
		result, err := run(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := result.Old[result.Clusters[0]]; got != want {
			t.Errorf("%s:\ngot  %#v\nwant %#v", text, got, want)
		}
	}
}

func TestExactlyTheKindsThatCanFollowHaveAnOldCluster(t *testing.T) {
	for path, text := range samples(t) {
		result, err := run(text)
		if err != nil {
			t.Fatal(err)
		}
		for _, cluster := range result.Clusters {
			kind := cluster.GetObjectKind().GroupVersionKind().Kind
			old, found := result.Old[cluster]
			if found != (kind != "SearchCluster" && kind != "GlusterPool") || found && (old.Address == "") == (old.UnknownAddress == "") {
				t.Errorf("%s: the %s %s has %#v", path, kind, cluster.GetName(), old)
			}
		}
	}
}

func TestTheResultFollowsTheOldClusterOrSaysWhyNot(t *testing.T) {
	for text, want := range map[string]string{
		"# --from bitnami/redis --name a\nsentinel: {enabled: true}": "follow:\n    address: a-redis:26379\n    key: redis-password\n    secretName: a-redis\n    sentinelMasterName: mymaster\n",
		"# --from bitnami/zookeeper --name a":                        "follow:\n    address: a-zookeeper:2181\n",
		"# --from bitnami/redis\nauth: {enabled: true}":              "give that with --name",
		"# --from bitnami/opensearch --name a":                       "cannot follow",
	} {
		result, err := run(text)
		if err != nil {
			t.Fatal(err)
		}
		err = result.Follow()
		if manifest, _ := result.YAML(); !strings.Contains(fmt.Sprint(err, string(manifest)), want) {
			t.Errorf("%s: %v\n%s", text, err, manifest)
		}
	}
}

package convert

import (
	"slices"
	"strings"
	"testing"
)

func TestRefusalsNameCauseAndPlace(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{"# nothing", "nothing to convert"},
		{"{apiVersion: v1, kind: Secret, data: {a: hunter2}}", "nothing to convert, only Secret (v1); convert reads OT's"},
		{"{apiVersion: cluster.x-k8s.io/v1, kind: Cluster, spec: {a: b}}", "only Cluster (cluster.x-k8s.io/v1)"},
		{"{kind: Cluster, spec: {clusterDef: mysql, componentSpecs: [{name: mysql}]}}", "only Cluster; convert reads"},
		{"{replicas: 2, image: {repository: nginx}}", "it has no kind"},
		{"apiVersion: v2\nname: redis", "an apiVersion but no kind"},
		{"{kind: Redis, spec: {version: 7.2.4, replicas: 3}}", "the Redis has no apiVersion, and its fields do not show"},
		{"# --from redis", "--from must be one of "},
		{"# --name Cache", "--name must be the name of a Helm release"},
		{"# --namespace a.b", "--namespace must be"},
		{"# --name a\n{kind: Redis, spec: {kubernetesConfig: {image: redis}}}", "are for a chart's values, and the input has none"},
		{"# --name a\nredisCluster: {name: b}\n---\nredisCluster: {name: c}", "the values are of 2 clusters"},
		{"# --from ot/redis-cluster\nredisCluster: {shardCount: 4}", "it holds values of kubeblocks/redis, not of ot/redis-cluster"},
		{"# --from ot/redis\nfoo: 1", "it has none of the values of ot/redis"},
		{"# --from kubeblocks/redis\nredis: {mode: cluster}", `lie under "redis", as in a parent chart`},
		{"# --from kubeblocks/redis\nmemory: 2Gi", "memory: it must be a number of Gi"},
		{"# --from kubeblocks/redis\nstorage: NaN", "storage: it must be a number of Gi"},
		{"# --from bitnami/redis\n{usePassword: false, master: {}, cluster: {slaveCount: 2}}", "from before it had the value architecture"},
		{"# --from bitnami/redis\nauth: {existingSecret: '{{ .Release.Name }}'}", "auth.existingSecret: it holds a Helm template"},
		{"# --from bitnami/redis\n{architecture: standalone, sentinel: {enabled: true}}", "no Sentinel with the architecture standalone"},
		{"# --from bitnami/redis\nmaster: {service: {ports: {redis: 70000}}}", "it must be a port"},
		{"# --from opensearch/opensearch\nconfig: {opensearch.yml: 'a: *hunter2'}", "config.opensearch.yml: its text: line 1"},
		{"# --from bitnami/redis\nmaster:", "master.persistence: a null has deleted it"},
		{"kind: RedisCluster", "has no spec"},
		{"redisCluster: {clusterSize: hunter2}", "file1, document 1: redisCluster.clusterSize: it must be a whole number"},
		{"redisCluster: {clusterSize: 2.5}", "it must be a whole number"},
		{"redisCluster: {leader: [a]}", "redisCluster.leader: it must be a mapping"},
		{"redisCluster: {resources: {limits: {memory: 2GB}}}", "limits.memory: it must be a quantity"},
		{"redisCluster: {resources: {limits: {memory: '1e-999999999'}}}", "it must be a quantity"},
		{"# --from pravega/zookeeper\nvolumes: [{name: a, emptyDir: {sizeLimit: '1e-999999999'}}]", "volumes[0]: it holds a number that is out of range"},
		{"# --from pravega/zookeeper\npersistence: {volumeSize: 0}", "it must be more than 0"},
		{"storageType: tape", "it must be one of persistence, ephemeral"},
		{"{kind: Elasticsearch, spec: {nodeSets: [{count: 1, config: {node.roles: [data]}}]}}", "no member has the role master"},
		{`{"clusters": [{"nodes": [], "id": "a"}]}`, "clusters[0].nodes: it lists no servers"},
		{"[masters]\nash", "no hosts in this group"},
		{"[OSEv3:vars]\nadmin_key hunter2", "file1: line 2: a variable of an inventory must be written as name=value"},
		{"[glusterfs]\nash key='hunter2", "line 2: a quote is not closed"},
		{"[glusterfs]\nash[3:1]", "a range must rise"},
		{"[glusterfs]\nash[1:999][1:999][1:999]", "limit of 1000 hosts"},
		{"# --from pravega/zookeeper\npod: {env: [" + strings.Repeat("{name: A},", maxPodParts+1) + "]}", "pod.env[1024]: the cluster passes the limit"},
		{"redisCluster: {dynamicConfig: [" + strings.Repeat("hz 1,", maxSettings+1) + "]}", "limit of 1024 settings"},
		{strings.Repeat("replicas: 1\n---\n", maxSources+1), "document 1001: the input passes the limit of 1000 documents"},
	} {
		if _, err := run(test.text); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%.70q: got %v, want %q", test.text, err, test.want)
		}
	}
}

func TestHostRangesAreWrittenOut(t *testing.T) {
	for pattern, want := range map[string]string{
		"ash": "ash", "n[9:11]": "n9 n10 n11", "n[08:12:2].x": "n08.x n10.x n12.x", "[a:b][:1]": "a0 a1 b0 b1",
	} {
		if got, err := expandHosts(pattern); err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %v, %v", pattern, got, err)
		}
	}
}

func FuzzInventory(f *testing.F) {
	f.Add(samples(f)["testdata/inventory.in"])
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parseInventory("hosts", text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "hosts: line ") {
				t.Fatalf("the error names no place: %v", err)
			}
			return
		}
		for _, host := range hostsOf(s.root, "glusterfs", map[string]bool{}) {
			if names, err := expandHosts(host.key); err == nil && (len(names) == 0 || len(names) > maxHosts) {
				t.Fatalf("%s gives %d hosts", host.key, len(names))
			}
		}
	})
}

package convert

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "drover.dev/drover/api/v1"
)

func expectIn(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestValuesAreToldByTheirChartsOwnFields(t *testing.T) {
	for text, want := range map[string]string{
		"{mode: replication, storage: 20, redisCluster: {shardCount: 3}}": "kubeblocks/redis",
		"redisCluster: {clusterSize: 3}":                                  "ot/redis-cluster",
		"redisStandalone: {name: a}":                                      "ot/redis",
		"{replicas: 5, image: {repository: pravega/zookeeper}}":           "pravega/zookeeper",
		"{master: {count: 1}, replica: {replicaCount: 1}}":                "bitnami/redis",
		"{architecture: standalone, master: {count: 1}}":                  "bitnami/redis",
		"{master: {count: 1}}\n---\nsentinel: {enabled: true}":            "bitnami/redis",
		"image: {repository: bitnamilegacy/valkey}":                       "bitnami/valkey",
		"{cluster: {nodes: 6}, redis: {configmap: hz 9}}":                 "bitnami/redis-cluster",
		"{replicaCount: 3, autopurge: {purgeInterval: 2}}":                "bitnami/zookeeper",
		"{master: {masterOnly: false}, global: {kibanaEnabled: true}}":    "bitnami/elasticsearch",
		"{data: {replicaCount: 1}, dashboards: {enabled: true}}":          "bitnami/opensearch",
		"singleNode: true": "opensearch/opensearch",
	} {
		expectIn(t, printed(t, text), "read as values of "+want+",")
	}
}

func TestValuesThatCouldBeAnothersAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"replicas: 3":              "It could be: kubeblocks/redis, opensearch/opensearch, pravega/zookeeper",
		"architecture: standalone": "It could be: bitnami/redis, bitnami/valkey",
		"{master: {masterOnly: false}, data: {replicaCount: 0}}":               "It could be: bitnami/elasticsearch, bitnami/opensearch",
		"redisCluster: {enabled: true, host: cache}":                           "It could be: kubeblocks/redis, ot/redis-cluster",
		"{architecture: replication, primary: {}, readReplicas: {}, auth: {}}": "It could be: bitnami/valkey",
		"{nodeGroup: master, roles: [master], esJavaOpts: -Xmx1g}":             "It could be: opensearch/opensearch",
		"{cluster: {nodes: 6}, valkey: {}}":                                    "It could be: bitnami/redis-cluster",
		"image: {repository: pravega/zookeeper-operator}":                      "--from",
		"{storageType: ephemeral, image: {repository: minio/minio}}":           "--from",
		"colour: red": "nor like the values of a chart that --from takes: bitnami/elasticsearch, ",
		// The second is neither sure by itself, nor a layer of the first.
		"{fullnameOverride: a, storageType: ephemeral}\n---\n{fullnameOverride: b, replicas: 3}": "document 2: it has no kind",
		"redisCluster: {clusterSize: 3}\n---\narchitecture: standalone":                          "document 2: it has no kind",
	} {
		if _, err := run(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestEveryChartConvertsWithNoValues(t *testing.T) {
	for _, name := range Charts() {
		result, err := runWith(Options{From: name}, "USER-SUPPLIED VALUES:\nnull\n")
		if err != nil || len(result.Clusters) != 1 {
			t.Errorf("%s: got %v, %v", name, result, err)
		}
	}
}

func TestFilesAreLayeredAsByHelm(t *testing.T) {
	result, err := run(`# --from bitnami/redis
master:
  nodeSelector: {pool: memory, zone: a}
  tolerations: [{key: first}]
  resources: {limits: {memory: 1Gi, cpu: 1}}
  persistence: null`, `
master:
  nodeSelector: {zone: null, disk: ssd}
  tolerations: [{key: second}]
  resources: {limits: {cpu: null}}
  persistence: {storageClass: fast}`)
	if err != nil {
		t.Fatal(err)
	}
	spec := result.Clusters[0].(*v1.Redis).Spec
	got := fmt.Sprintln(spec.Members, spec.Storage.Size, spec.Storage.ClassName, len(spec.Resources.Limits), string(spec.PodTemplate.Raw))
	if want := `4 8Gi fast 1 {"spec":{"nodeSelector":{"disk":"ssd","pool":"memory"},"tolerations":[{"key":"second"}]}}` + "\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	expectIn(t, printed(t, "# --from bitnami/redis\nmaster: {persistence: {enabled: null}}"), "ephemeral: true")
}

func TestSavedFilesGiveTheSameAsCleanOnes(t *testing.T) {
	const clean = "master:\n  configuration: |\n    hz 20\nreplica: {replicaCount: 1}\n"
	want := printed(t, clean)
	for _, saved := range []string{
		"\ufeff" + strings.ReplaceAll("USER-SUPPLIED VALUES:\n"+clean, "\n", "\r\n"),
		"COMPUTED VALUES:\n" + clean,
		"---\n# none\n---\n" + clean + "---\n",
	} {
		if got := printed(t, saved); got != want {
			t.Errorf("%q gives:\n%s", saved, got)
		}
	}
}

func TestAuthStaysOnWhereTheSourceMayHaveAPassword(t *testing.T) {
	const failover = "{apiVersion: databases.spotahome.com/v1, kind: RedisFailover, spec: {redis: {%s}}}"
	for open, doubtful := range map[string][]string{
		"# --from bitnami/redis\nauth: {enabled: false}\n": {
			"commonConfiguration: requirepass hunter2", "master: {extraFlags: [--requirepass, hunter2]}", "existingConfigmap: absent",
			"master: {extraEnvVars: [{name: REDIS_PASSWORD, value: hunter2}]}", "master: {extraEnvVarsSecret: a}",
			"master: {args: [--requirepass, hunter2]}", "tls: {enabled: true, autoGenerated: true}",
		},
		"# --from bitnami/zookeeper\n": {
			"auth: {enabled: true}", "auth: {client: {clientPassword: hunter2}}", "configuration: requireClientAuthScheme=sasl",
			"jvmFlags: -Djava.security.auth.login.config=/jaas.conf", "tls: {client: {enabled: true, auth: need}}",
		},
		"# --from bitnami/elasticsearch\n": {"security: {elasticPassword: hunter2}", "extraConfig: {xpack.security.enabled: true}"},
		"redisStandalone: {name: a}\n":     {"acl: {secret: {secretName: a}}", "env: [{name: REDIS_PASSWORD, value: hunter2}]"},
		"# --from pravega/zookeeper\n":     {"config: {additionalConfig: {enforce.auth.enabled: true}}"},
	} {
		expectIn(t, printed(t, open), "disabled: true")
		for _, more := range doubtful {
			if got := printed(t, open+more); strings.Contains(got, "disabled: true") || strings.Contains(got, secret) {
				t.Errorf("%s%s gives:\n%s", open, more, got)
			}
		}
	}
	for _, text := range []string{
		fmt.Sprintf(failover, "customConfig: [requirepass hunter2]"),
		"# --from bitnami/redis\nauth: {enabled: null}",
		"redisStandalone: {name: a, redisSecret: {secretName: a}}\n---\nredisStandalone: {name: b}",
		"redisStandalone: {name: a, redisSecret: {secretName: a}}\n---\nredisStandalone: {tag: 7.2.5}",
	} {
		if got := printed(t, text); strings.Contains(got, "disabled: true") {
			t.Errorf("%s gives:\n%s", text, got)
		}
	}
}

func TestNoPieceOfAPasswordIsTakenForAPlugin(t *testing.T) {
	if got := printed(t, "# --from bitnami/opensearch\nplugins: https://me:hunter2,x@example.com/p.zip"); strings.Contains(got, secret) {
		t.Error(got)
	}
}

func TestAPresetThatIsTooSmallIsPointedOut(t *testing.T) {
	got := printed(t, "# --from bitnami/elasticsearch\nmaster: {resourcesPreset: nano}")
	expectIn(t, got, "will not run the result until you change resources.limits.memory: 192Mi")
}

func TestAWholeCopyOfValuesGivesFewNotes(t *testing.T) {
	var section strings.Builder
	fields := strings.Fields("livenessProbe readinessProbe startupProbe podSecurityContext containerSecurityContext updateStrategy pdb")
	for i := range 30 {
		fields = append(fields, fmt.Sprint("knob", i))
	}
	for _, key := range fields {
		fmt.Fprintf(&section, "%s: {level: 1}, ", key)
	}
	result, err := run(fmt.Sprintf("# --from bitnami/elasticsearch\nmaster: {%s}\ndata: {%[1]s}\ncoordinating: {%[1]s}\ningest: {%[1]s}", &section))
	if err != nil {
		t.Fatal(err)
	}
	if len(result.Notes) > 10 {
		t.Errorf("there are %d notes: %v", len(result.Notes), result.Notes)
	}
	for _, key := range fields {
		if !slices.ContainsFunc(result.Notes, func(note Note) bool { return names(note, "ingest."+key) }) {
			t.Errorf("no note names %s", key)
		}
	}
}

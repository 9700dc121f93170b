package convert

import "strings"

// otCharts gives, by the kind that a chart makes, the main key of its values and its name.
var otCharts = map[string]struct{ key, name string }{
	kindOTSingle:   {"redisStandalone", "redis"},
	kindOTCluster:  {"redisCluster", "redis-cluster"},
	kindOTReplicas: {"redisReplication", "redis-replication"},
	kindOTSentinel: {"redisSentinel", "redis-sentinel"},
}

const otKeys = `TLS acl affinity annotations env externalConfig externalService initContainer labels livenessProbe namespace nodeSelector
	pdb podManagementPolicy podSecurityContext priorityClassName readinessProbe redisExporter redisSentinelConfig securityContext sentinel
	serviceAccountName serviceMonitor sidecars storageSpec tolerations topologySpreadConstraints`

func otChart(kind string) *chart {
	main := otCharts[kind].key
	// The main key alone shows nothing: KubeBlocks and many applications have a redisCluster too.
	signs := func(ends ...string) []string {
		for i, end := range ends {
			ends[i] = main + end
		}
		return ends
	}
	return &chart{
		name: "ot/" + otCharts[kind].name, kind: kind, convert: formats[kind].convert, folded: formats[kind].folded,
		keys:     append(strings.Fields(otKeys), main),
		marks:    signs("/clusterSize", "/clusterVersion", "/redisSecret", "/leader", "/follower", " storageSpec", " externalConfig", " redisSentinelConfig"),
		hints:    signs("/name", "/image", "/tag", "/resources", "/serviceType", "/imagePullPolicy", "/imagePullSecrets", "/dynamicConfig", "/persistenceEnabled"),
		product:  "redis",
		defaults: main + ": {tag: v7.0.15}",
		identity: func(values *field) string { return values.peek(main, "name").value },
	}
}

//go:build e2e

package e2e

// The tables of TestEveryFieldHasAnEffectOrIsRefused. Values are YAML. A key is a field's path, or the end of one, and may begin with a kind.

var baseSpecs = map[string]string{
	"RedisCluster":  "{version: 7.2.11, shards: 1, membersPerShard: 1}",
	"Redis":         "{version: 7.2.11}",
	"ZooKeeper":     "{version: 3.8.0, members: 1}",
	"SearchCluster": "{version: 2.19.1, distribution: OpenSearch, auth: {disabled: true}, nodeSets: [{name: all, members: 1}]}",
	"GlusterPool":   `{version: "10.3"}`,
}

// surroundings are what a field cannot be set without, by the beginning of its path.
var surroundings = map[string]string{
	"SearchCluster auth.": "{auth: {}}", // Elsewhere it is off, since hashing a password on every pass is slow.
	"expose.":             "{expose: {type: LoadBalancer}}",
	"sentinel.":           "{sentinel: {}}",
	"tls.lifetime":        "{tls: {enabled: true}}",
	"tls.secretName":      "{tls: {enabled: true}}",
	"restore.":            "{restore: {backupName: first, s3: {bucket: backups, secretName: zero}}}",
	"restore.claim":       "{restore: {backupName: first, claimName: zero}}",
	"backup.claim":        "{backup: {claimName: zero}}",
}

// listItems hold the items of each list. The last is the one that is changed.
var listItems = map[string][]string{
	"users":    {`{name: reader, secretName: zero, rules: "+ping"}`},
	"from":     {"{namespace: zero}"},
	"keystore": {"{secretName: zero}"},
	"nodeSets": {"{name: all, members: 1}", "{name: data, members: 1, roles: [data]}"},
}

// fieldValues are two that differ from each other, and of which the first differs from the default.
var fieldValues = map[string][2]string{
	"version": {"7.2.12", "7.2.13"}, "ZooKeeper version": {"3.8.1", "3.8.2"}, "SearchCluster version": {"2.19.2", "2.19.3"}, "GlusterPool version": {`"10.4"`, `"10.5"`},
	"distribution": {"Valkey", "Redis"}, "SearchCluster distribution": {"Elasticsearch", "OpenSearch"},
	"config": {"{hz: 20}", "{hz: 30}"}, "ZooKeeper config": {"{snapCount: 200}", "{snapCount: 300}"},
	"SearchCluster config": {"{search.max_buckets: 200}", "{search.max_buckets: 300}"},
	"podTemplate":          {`{metadata: {annotations: {note: one}}}`, `{metadata: {annotations: {note: two}}}`},
	"limits":               {"{memory: 2Gi}", "{memory: 3Gi}"}, "requests": {"{cpu: 10m}", "{cpu: 20m}"},
	"members": {"4", "5"}, "GlusterPool members": {"6", "9"}, "shards": {"2", "4"}, "membersPerShard": {"3", "4"}, "observers": {"1", "2"},
	"size": {"5Gi", "6Gi"}, "lifetime": {"100h", "200h"}, "rules": {`"+get"`, `"+set"`}, "roles": {"[data, ingest]", "[data, ml]"},
	"type": {"NodePort", "LoadBalancer"}, "annotations": {"{note: one}", "{note: two}"}, "reclaimPolicy": {"Retain", "Delete"},
	"addressing": {"Path", "VirtualHost"}, "encryption": {"AES256", `"aws:kms"`},
	"plugins": {"[analysis-icu]", "[analysis-phonetic]"}, "endpoint": {`"http://one.example"`, `"http://two.example"`},

	"string": {"one", "two"}, "boolean": {"true", "false"},
}

// shownElsewhere names the scenario for each field that acts only on a cluster that serves, or only at some event.
var shownElsewhere = map[string]string{
	"deletionPolicy":        "TestDeletion",
	"auth.overlap":          "TestPasswordChangesUnderLoad",
	"failover.timeout":      "TestALongerFailoverTimeoutIsWaitedOut",
	"SearchCluster users.":  "TestSearchAccess",
	"SearchCluster roles.":  "TestSearchAccess",
	"SearchCluster tls.":    "TestSearchAccess",
	"announce":              "TestMembersKeepTheirAddresses",
	"auth.superuser":        "TestTheShortestManifest",
	"auth.clientAuthority.": "TestZooKeeperClientCertificates",
	"tls.enabled":           "TestTLSSwitchRedis",
	"tls.allowPlaintext":    "TestTLSSwitchRedis",
	"tls.keys.":             "TestZooKeeperClientCertificates",
	"auth.key":              "TestPasswordsAsPeopleSaveThem",
	"users.key":             "TestPasswordsAsPeopleSaveThem",
	"networkPolicy.":        "TestTheShortestManifest",
	"GlusterPool tls.":      "TestGlusterTurnsOnTLS",
	"GlusterPool backup.":   "TestGlusterBackup",
	"follow.":               "TestMovingIn",
	"restore.paths":         "TestRestoreFromTheRDBFilesOfACluster",
	"restore.snapshot":      "TestRestoreFromAForeignSnapshot",
	"restore.time":          "TestOnlyTheLogsAreLeft",
	"restore.cluster":       "TestAClusterIsClonedIntoAnotherNamespace",
	"storage.autoGrow.":     "TestVolumesGrowBeforeTheyFill",
	"backup.continuous":     "TestFlushAllIsUndone",
	"backup.schedule":       "TestBackupSchedule",
	"backup.keep":           "TestBackupSchedule",
	"backup.compression":    "TestBackupRedis",
	"backup.s3.":            "TestBackupNamesTheCause",
	"ZooKeeper members":     "TestCoreZooKeeperSizes",
	"ZooKeeper observers":   "TestCoreZooKeeperSizes",
	"GlusterPool config":    "TestGlusterRefusals",
}

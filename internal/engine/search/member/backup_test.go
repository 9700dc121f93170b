package member

import (
	"strings"
	"testing"

	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/engine/search/node"
)

func TestAPartialSnapshotInABucketIsNoBackup(t *testing.T) {
	const status, repositories = "GET /_snapshot/_status?filter_path=snapshots.repository,snapshots.snapshot", "DELETE /_snapshot/drover-backup-*"
	server := scripted(t, node.Elasticsearch,
		exchange{status, 200, `{"snapshots": [{"repository": "drover-backup-id-old", "snapshot": "drover-backup"}, {"repository": "the-users"}]}`},
		exchange{"DELETE /_snapshot/drover-backup-id-old/drover-backup", 200, "{}"},
		exchange{repositories, 200, "{}"},
		exchange{`PUT /_snapshot/drover-backup-id-new {"type":"s3","settings":{"base_path":"logs/data/first/id-new","bucket":"backups",` +
			`"client":"drover-backup","compress":"false","endpoint":"http://s3.example:8333","path_style_access":"true","protocol":"http"}}`, 200, "{}"},
		exchange{`PUT /_snapshot/drover-backup-id-new/drover-backup?wait_for_completion=true {"indices":"*,-.opendistro_security*","include_global_state":true,"expand_wildcards":"all"}`,
			200, `{"snapshot": {"state": "PARTIAL", "failures": [{"reason": "node left"}]}}`},
		exchange{status, 200, `{"snapshots": [{"repository": "drover-backup-id-new", "snapshot": "drover-of-the-next-attempt"}]}`},
		exchange{repositories, 200, "{}"},
	)
	at := backup.Location{Endpoint: "http://s3.example:8333/", Bucket: "backups", Prefix: "/logs", SecretKey: "never sent"}
	if err := server.snapshot(t.Context(), storedSnapshot{at, backup.Snapshot{Repository: "data/first/id-new", Name: ownName}}); err == nil || !strings.Contains(err.Error(), "PARTIAL: [{node left}]") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedReloadOfKeysIsAnError(t *testing.T) {
	server := scripted(t, node.OpenSearch, exchange{"POST /_nodes/_local/reload_secure_settings", 200,
		`{"nodes": {"a": {"reload_exception": {"type": "settings_exception", "reason": "cannot load", "caused_by": {"reason": "no secret key"}}}}}`})
	expectError(t, server.reloadSecureSettings(t.Context(), nothing{}), "cannot load: no secret key")
}

func TestOpenSearchIsToldTheRegionAndItsEndpoint(t *testing.T) {
	for region, want := range map[string]string{"": "us-east-1 s3.us-east-1.amazonaws.com", "eu-west-1": "eu-west-1 s3.eu-west-1.amazonaws.com"} {
		settings := (&api{dialect: node.OpenSearch}).repositoryAt(backup.Location{Bucket: "backups", Region: region}, "data").Settings
		expect(t, "settings", settings["region"]+" "+settings["endpoint"], want)
	}
}

//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/glustertest"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/searchtest"
	"drover.dev/drover/test/harness/zktest"
)

// applyConverted converts another operator's text, and changes the result only by the fields that the lab needs.
func applyConverted(t *testing.T, c *harness.Cluster, source, fields string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "converted.yaml")
	converted := c.Namespace.Plugin(t, source, "convert", "-f", "-")
	t.Log("\n" + converted.Log)
	harness.Must(t, os.WriteFile(path, []byte(converted.Out), 0o600))
	fitted := harness.Kubectl(t, "patch", "--local", "-f", path, "--type=merge", "-o", "yaml", "-p", "--- {spec: {"+fields+"}}")
	expectShown(t, c.Namespace.Plugin(t, fitted, "plan", "-f", "-").Out, c.Argument()+" would be created")
	harness.Must(t, os.WriteFile(path, []byte(fitted), 0o600))
	c.Namespace.Kubectl(t, "apply", "-f", path)
}

func expectUsable(t *testing.T, c *harness.Cluster, tree, answer string, request ...string) {
	t.Helper()
	status := c.Namespace.Plugin(t, "", "status", c.Argument())
	expectShown(t, status.Out, "serves Ready", tree)
	expectEqual(t, "the warnings", status.Log, "")
	harness.Must(t, harness.Says(c.Namespace.Plugin(t, "", append([]string{"connect", c.Argument(), "--"}, request...)...).Out, answer))
}

func TestConvertedManifestsRun(t *testing.T) {
	t.Run("redis", func(t *testing.T) {
		c := redistest.Watched(t, harness.NewNamespace(t), "carts")
		redistest.Redis72.Image(t)
		applyConverted(t, c.Cluster, `{apiVersion: redis.redis.opstreelabs.in/v1beta2, kind: RedisCluster, metadata: {name: carts},
  spec: {clusterSize: 3, kubernetesConfig: {image: "quay.io/opstree/redis:v7.0.15"}}}`, "version: "+redistest.Redis72.Version)
		c.AwaitReady(t)
		expectUsable(t, c.Cluster, "5461 slots", "cluster_state:ok", "cluster", "info")
	})
	t.Run("zookeeper", func(t *testing.T) {
		e := zktest.Watched(t, harness.NewNamespace(t), "locks")
		zktest.Image(t)
		applyConverted(t, e.Cluster, `{apiVersion: zookeeper.pravega.io/v1beta1, kind: ZookeeperCluster, metadata: {name: locks},
  spec: {replicas: 3, config: {tickTime: 1500}}}`, "members: 1, storage: {size: 1Gi}")
		e.AwaitReady(t)
		expectUsable(t, e.Cluster, "leader", `\[config, quota\]`, "ls", "/zookeeper")
	})
	t.Run("search", func(t *testing.T) {
		c := searchtest.Watched(t, harness.NewNamespace(t), "catalogue")
		applyConverted(t, c.Cluster, `{apiVersion: opensearch.opster.io/v1, kind: OpenSearchCluster, metadata: {name: catalogue},
  spec: {general: {version: 2.17.1}, nodePools: [{component: all, replicas: 1, diskSize: 1Gi, roles: [cluster_manager, data]}]}}`, searchtest.Bare.Fields(t, ""))
		c.AwaitReady(t)
		expectUsable(t, c.Cluster, "master", "green", "GET", "/_cat/health")
	})
	t.Run("gluster", func(t *testing.T) {
		p := glustertest.Watched(t, harness.NamedNamespace(t, harness.PoolNamespaces[0]), "gluster")
		glustertest.Image(t)
		applyConverted(t, p.Cluster, `{"clusters": [{"nodes": [
			{"node": {"hostnames": {"manage": ["ash"]}}, "devices": ["/dev/sdb"]},
			{"node": {"hostnames": {"manage": ["elm"]}}, "devices": ["/dev/sdb"]},
			{"node": {"hostnames": {"manage": ["oak"]}}, "devices": ["/dev/sdb"]}]}]}`, "storage: {size: 1Gi}")
		p.AwaitReady(t)
		expectUsable(t, p.Cluster, "gluster-gluster-2 replica", "Status: Started", "volume", "info")
	})
}

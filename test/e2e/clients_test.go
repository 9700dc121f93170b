//go:build e2e

package e2e

import (
	"crypto/x509"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func programFrom(t *testing.T, variable string) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Fatalf("%s is not set; `make e2e` sets it", variable)
	}
	return os.Getenv(variable)
}

// mount writes a binding as Kubernetes would mount it.
func mount(t *testing.T, c *harness.Cluster) (folder string, binding map[string]string) {
	t.Helper()
	binding, err := c.Binding()
	harness.Must(t, err)
	folder = t.TempDir()
	for name, value := range binding {
		harness.Must(t, os.WriteFile(filepath.Join(folder, name), []byte(value), 0o600))
	}
	return folder, binding
}

func expectPrinted(t *testing.T, want string, command *exec.Cmd) {
	t.Helper()
	output, err := command.CombinedOutput()
	if err != nil || strings.TrimSpace(string(output)) != want {
		t.Fatalf("%s printed %q, want %q: %v", command.Path, output, want, err)
	}
}

func TestClientsConnectFromTheBindingAlone(t *testing.T) {
	harness.NeedLab(t, "runs clients on the cluster's network")
	cli, modules := filepath.Join(filepath.Dir(programFrom(t, "DROVER_REDIS_SERVER")), "redis-cli"), programFrom(t, "DROVER_IOREDIS")
	namespace := harness.NewNamespace(t)
	namespace.SetPassword(t, "mine", `p@ss:/?# "word"`)
	const secure = "tls: {enabled: true}, auth: {secretName: mine}"
	r, c := redistest.WatchedRedis(t, namespace, "db"), redistest.Watched(t, namespace, "db")
	r.Create(t, redistest.Redis72, "members: 2, sentinel: {}, "+secure)
	c.Create(t, redistest.Spec{Shards: 3, Members: 1, More: secure})
	r.StartLedgers(t)
	c.StartLedger(t)

	for _, cluster := range []*harness.Cluster{r.Cluster, c.Cluster} {
		folder, binding := mount(t, cluster)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(binding["ca.crt"]))
		var client redis.UniversalClient
		if binding["cluster.nodes"] != "" {
			options, err := redis.ParseClusterURL(binding["uri"])
			harness.Must(t, err)
			options.TLSConfig.RootCAs = roots
			client = redis.NewClusterClient(options)
		} else {
			options, err := redis.ParseURL(binding["uri"])
			harness.Must(t, err)
			options.TLSConfig.RootCAs = roots
			client = redis.NewClient(options)
		}
		// These three lie on three shards.
		for _, key := range []string{"a", "b", "c"} {
			harness.Must(t, client.Set(t.Context(), key, "from-go", 0).Err())
			expectPrinted(t, "from-go", exec.CommandContext(t.Context(), cli, "-c", "--no-auth-warning", "-u", binding["uri"], "--cacert", filepath.Join(folder, "ca.crt"), "get", key))
		}
		harness.Must(t, client.Close())

		ways := map[bool]string{true: "cluster", false: "service sentinel"}[binding["cluster.nodes"] != ""]
		for way := range strings.FieldsSeq(ways) {
			node := exec.CommandContext(t.Context(), "node", harness.Path("test/e2e/testdata/ioredis.js"), folder, way)
			node.Env = append(os.Environ(), "NODE_PATH="+modules)
			expectPrinted(t, fmt.Sprintf("%[1]s %[1]s %[1]s", way), node)
		}
	}
}

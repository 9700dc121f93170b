//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestCoreForming(t *testing.T) {
	t.Parallel()
	for _, shards := range []int{1, 2, 3} {
		t.Run(fmt.Sprint(shards, "x2"), func(t *testing.T) {
			c := redistest.Start(t, redistest.Spec{Shards: shards, Members: 2})
			c.Settle(t)
			expectBindingServes(t, c)
			expectColumns(t, c.Cluster, map[string]string{
				"READY": "True", "AVAILABLE": "True", "SHARDS": fmt.Sprint(shards),
				"MEMBERS": fmt.Sprint(2 * shards), "VERSION": redistest.Redis72.Version,
			})
			selected := c.Namespace.Kubectl(t, "get", "pods", "-o", "name", "-l", c.Status(t).Selector)
			expectEqual(t, "the number of pods under status.selector", len(strings.Fields(selected)), shards)
			expectRestricted(t, c.Namespace)
		})
	}
}

func TestCoreFormingOnOneNode(t *testing.T) {
	for _, node := range harness.Nodes(t)[1:] {
		harness.Cordon(t, node.Name)
	}
	c := redistest.Start(t, redistest.Spec{Shards: 1, Members: 1})
	c.Settle(t)
	expectBindingServes(t, c)
}

// expectBindingServes connects as an application would: an unmodified cluster client, given only the binding.
func expectBindingServes(t *testing.T, c *redistest.Cluster) {
	t.Helper()
	expectEqual(t, "status.binding.name", c.Status(t).Binding.Name, c.Name+"-rediscluster")
	binding, err := c.Binding()
	harness.Must(t, err)
	expectEqual(t, "the binding's type", binding["type"], "redis")
	options, err := redis.ParseClusterURL(binding["uri"])
	harness.Must(t, err)
	expectEqual(t, "the address in the binding's uri", options.Addrs[0], net.JoinHostPort(binding["host"], binding["port"]))
	expectEqual(t, "the password in the binding's uri", options.Password, binding["password"])
	expectClientServes(t, options)

	stranger := redis.NewClient(&redis.Options{Addr: options.Addrs[0]})
	defer func() { _ = stranger.Close() }()
	if err := stranger.Get(t.Context(), "key").Err(); !redis.HasErrorPrefix(err, "NOAUTH") {
		t.Fatalf("a client with no password got %v, want NOAUTH", err)
	}
}

func expectClientServes(t *testing.T, options *redis.ClusterOptions) {
	t.Helper()
	client := redis.NewClusterClient(options)
	defer func() { _ = client.Close() }()
	// A Service gets its endpoints a moment after its pods are ready.
	harness.Await(t, "an answer from "+options.Addrs[0], func() error { return client.Ping(t.Context()).Err() })
	keys := redistest.Bulk{Keys: 100, ValueBytes: 8}
	keys.Write(t, client)
	keys.Check(t, client)
}

func expectColumns(t *testing.T, c *harness.Cluster, want map[string]string) {
	t.Helper()
	table := c.Namespace.Kubectl(t, "get", c.Kind.Plural, c.Name)
	header, row, _ := strings.Cut(table, "\n")
	for column, value := range want {
		if at := strings.Index(header, column); at < 0 || !strings.HasPrefix(row[at:], value+" ") {
			t.Fatalf("column %s does not show %s:\n%s", column, value, table)
		}
	}
}

// expectRestricted shows that the namespace which admitted the members does refuse an ordinary pod.
func expectRestricted(t *testing.T, namespace *harness.Namespace) {
	t.Helper()
	pod := &corev1.Pod{
		Name: "unrestricted",
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "engine", Image: redistest.Redis72.Image(t)}}},
	}
	_, err := harness.Kube.CoreV1().Pods(namespace.Name).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err == nil || !strings.Contains(err.Error(), `PodSecurity "restricted`) {
		t.Fatalf("the namespace does not enforce the restricted level: %v", err)
	}
}

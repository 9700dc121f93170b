//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/glustertest"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/searchtest"
	"drover.dev/drover/test/harness/zktest"
)

// startShell starts a pod with no privilege, and returns a function that runs a script in it and returns all that it prints.
func startShell(t *testing.T, namespace *harness.Namespace, image string) func(*testing.T, string) string {
	t.Helper()
	pod, err := harness.Kube.CoreV1().Pods(namespace.Name).Create(t.Context(), &corev1.Pod{GenerateName: "stranger-", Spec: corev1.PodSpec{
		TerminationGracePeriodSeconds: new(int64(1)),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(1000)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name: "shell", Image: image, Command: []string{"sleep", "infinity"}, WorkingDir: "/tmp",
			SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
		}},
	}}, metav1.CreateOptions{})
	harness.Must(t, err)
	namespace.Kubectl(t, "wait", "--for=condition=Ready", "pod/"+pod.Name, "--timeout=2m")
	return func(t *testing.T, script string) string {
		t.Helper()
		return strings.TrimSpace(namespace.Kubectl(t, "exec", pod.Name, "--", "bash", "-c", "exec 2>&1; "+script+"; true"))
	}
}

func expectReachable(t *testing.T, shell func(*testing.T, string) string, pod corev1.Pod, reachable bool, ports ...int) {
	t.Helper()
	for _, port := range ports {
		script := fmt.Sprintf("timeout 2 bash -c ': </dev/tcp/%s/%d'; echo $?", pod.Status.PodIP, port)
		want := map[bool]string{true: "0", false: "124"}[reachable] // A dropped call times out.
		harness.Await(t, fmt.Sprintf("port %d of %s to be reachable: %t", port, pod.Name, reachable), func() error { return harness.Says(shell(t, script), "^"+want+"$") })
	}
}

func TestAStrangerGetsNothingAtTheDefaults(t *testing.T) {
	harness.NeedLab(t, "turns NetworkPolicies off")
	pool := glustertest.Start(t, "members: 3")
	sharded := redistest.Start(t, redistest.Spec{Shards: 1, Members: 2})
	unsharded := redistest.StartRedis(t, redistest.Redis72, "members: 2, sentinel: {}")
	ensemble := zktest.Start(t, "members: 2")
	search := searchtest.Watched(t, harness.NewNamespace(t), "db")
	harness.Must(t, search.TryCreate(searchtest.OpenSearch.Shortest(t)))
	search.StartLedger(t)
	elsewhere := harness.NewNamespace(t)
	redis, java := startShell(t, elsewhere, sharded.Pods(t)[0].Spec.Containers[0].Image), startShell(t, elsewhere, zktest.Image(t))
	ip := func(c *harness.Cluster) string { return c.Pods(t)[0].Status.PodIP }

	try := func(t *testing.T, innerPortsOpen bool) {
		expectReachable(t, redis, sharded.Pods(t)[0], innerPortsOpen, 7380, 16379, 6380)
		expectReachable(t, redis, ensemble.Pods(t)[0], innerPortsOpen, 2888, 3888)
		expectReachable(t, redis, search.Pods(t)[0], innerPortsOpen, 9300)
		expectReachable(t, redis, pool.Pods(t)[0], innerPortsOpen, 24007)

		for _, address := range []string{"-h " + ip(sharded.Cluster), "-h " + unsharded.Primary(t).Pod.Status.PodIP} {
			for _, command := range []string{"get key", "set key value", "flushall", "psync ? -1"} {
				harness.Must(t, harness.Says(redis(t, "set -f; timeout 3 redis-cli "+address+" "+command), "NOAUTH"))
			}
		}
		sentinel := unsharded.Pod(t, "db-sentinel-0").Status.PodIP
		harness.Must(t, harness.Says(redis(t, "redis-cli -h "+sentinel+" -p 26379 sentinel failover db"), "NOAUTH|NOPERM"))

		const join = `cd "$(mktemp -d)"; redis-server --port 7000 --cluster-enabled yes --protected-mode no >/dev/null &
			until redis-cli -p 7000 cluster meet %s 6379 16379 >/dev/null 2>&1; do sleep 0.1; done; sleep 4; redis-cli -p 7000 cluster nodes | grep -vc handshake; kill $!; wait`
		expectEqual(t, "the nodes that a strange server knows", redis(t, fmt.Sprintf(join, ip(sharded.Cluster))), "1")
		expectEqual(t, "the members", len(sharded.Settle(t)), 2)

		for _, command := range []string{"ls /", "create /stranger"} {
			harness.Must(t, harness.Says(java(t, "timeout 30 zkCli.sh -server "+ip(ensemble.Cluster)+" "+command), "Session closed because client failed to authenticate"))
		}
		for _, line := range []string{"GET /_search", "DELETE /" + searchtest.Index} {
			harness.Must(t, harness.Says(java(t, fmt.Sprintf(`printf '%s HTTP/1.0\r\n\r\n' | timeout 5 openssl s_client -quiet -connect %s:9200`, line, ip(search.Cluster))), "401 Unauthorized"))
		}
		if innerPortsOpen {
			for _, address := range []string{ip(sharded.Cluster) + ":16379", ip(sharded.Cluster) + ":6380", ip(ensemble.Cluster) + ":3888", ip(search.Cluster) + ":9300"} {
				const script = `openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=peer -keyout own.pem -out own.pem 2>/dev/null
					sleep 2 | timeout 9 openssl s_client -cert own.pem -connect `
				harness.Must(t, harness.Says(java(t, script+address), "alert (unknown ca|certificate unknown|bad certificate|certificate required|handshake failure)"))
			}
		}
		expectGlusterAnswers(t, pool, redis, "no")
		ensemble.Settle(t)
		search.Ledger.Check(t)
	}
	t.Run("with NetworkPolicies", func(t *testing.T) { try(t, false) })
	t.Run("without", func(t *testing.T) {
		harness.IgnorePolicies(t)
		try(t, true)
	})
}

func TestPoliciesKeepAClusterToItsCallers(t *testing.T) {
	harness.NeedLab(t, "needs a network that enforces NetworkPolicies")
	t.Parallel()
	r := redistest.StartRedis(t, redistest.Redis72, "members: 1, auth: {disabled: true}")
	pod, shop := r.Pods(t)[0], harness.NewNamespace(t)
	neighbour, stranger := startShell(t, r.Namespace, pod.Spec.Containers[0].Image), startShell(t, shop, pod.Spec.Containers[0].Image)
	expectReachable(t, neighbour, pod, true, 6379)
	expectReachable(t, neighbour, pod, false, 7380)
	expectReachable(t, stranger, pod, false, 6379)
	expectReachable(t, stranger, pod, true, 7381)
	r.Edit(t, "networkPolicy: {from: [{namespace: "+shop.Name+"}]}")
	expectReachable(t, stranger, pod, true, 6379)
	r.Edit(t, "networkPolicy: {from: [{namespace: "+shop.Name+", podLabels: {app: checkout}}]}")
	expectReachable(t, stranger, pod, false, 6379)
}

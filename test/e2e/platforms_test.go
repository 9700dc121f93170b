//go:build e2e

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/searchtest"
)

// prunable names what Argo CD would take for part of an application of the cluster's name: objects with its label and no owner.
func prunable(t *testing.T, c *harness.Cluster) string {
	t.Helper()
	listed := c.Namespace.Kubectl(t, "get", "secrets,configmaps,pvc,services,statefulsets", "-l", "app.kubernetes.io/instance="+c.Name,
		"-o", `go-template={{range .items}}{{if not .metadata.ownerReferences}}{{.metadata.name}} {{end}}{{end}}`)
	return strings.TrimSpace(listed)
}

func TestTheShortestManifest(t *testing.T) {
	t.Parallel()
	r := redistest.StartRedis(t, redistest.Redis72, "members: 2")
	resources := r.Pods(t)[0].Spec.Containers[0].Resources
	expectEqual(t, "the memory", fmt.Sprint(resources.Requests.Memory(), " ", resources.Limits.Memory()), "384Mi 384Mi")
	expectEqual(t, "maxmemory", r.Client(t, redistest.ByService).ConfigGet(t.Context(), "maxmemory").Val()["maxmemory"], "239914188")
	expectEqual(t, "the advice", fmt.Sprint(r.Status(t).Advice), "[]")
	expectEqual(t, "what Argo CD could prune", prunable(t, r.Cluster), "")
	callers := func() string {
		return r.Namespace.Kubectl(t, "get", "networkpolicy", "db-redis", "-o", "jsonpath={.spec.ingress[3].from[*].namespaceSelector.matchLabels.*}")
	}
	expectEqual(t, "who may call with a login", callers(), "")

	r.Step(t, "only the administrator administers", func(t *testing.T) {
		application, pod := r.Client(t, redistest.ByService), r.Primary(t).Pod
		for _, command := range [][]any{{"CONFIG", "SET", "hz", "20"}, {"ACL", "SETUSER", "other"}, {"REPLICAOF", "NO", "ONE"}, {"CLIENT", "PAUSE", "1"}} {
			harness.Must(t, harness.Says(fmt.Sprint(application.Do(t.Context(), command...).Err()), "NOPERM"))
			harness.Must(t, redistest.Administer(t, r.Cluster, pod).Do(t.Context(), command...).Err())
		}
		// Spring Session asks this, and sets nothing if it has these three.
		expectEqual(t, "the events", application.ConfigGet(t.Context(), "notify-keyspace-events").Val()["notify-keyspace-events"], "gxE")
		r.Edit(t, "auth: {superuser: true}")
		harness.Await(t, "the application to be let through", func() error { return application.ConfigSet(t.Context(), "hz", "10").Err() })
		r.Settle(t)
	})
	r.Step(t, "the defaults outlive the record", func(t *testing.T) {
		before := r.Pods(t)[0].UID
		expectSteady(t, r.Cluster, func() { r.DeleteRecord(t) })
		expectEqual(t, "the first pod", r.Pods(t)[0].UID, before)
	})
	r.Step(t, "with no login it is kept to its namespace", func(t *testing.T) {
		r.Edit(t, "auth: {disabled: true}")
		harness.Await(t, "the policy", func() error { return harness.Says(callers(), "^"+r.Namespace.Name+"$") })
		r.Edit(t, "networkPolicy: {from: [{namespace: shop}]}")
		harness.Await(t, "the policy", func() error { return harness.Says(callers(), "^"+r.Namespace.Name+" shop$") })
	})
}

func TestAMistypedSizeTouchesNoPod(t *testing.T) {
	t.Parallel()
	c, bulk := redistest.Start(t, redistest.Spec{Shards: 1, Members: 1}), redistest.Bulk{Keys: 8000, ValueBytes: 10_000}
	bulk.Write(t, c.Client(t))
	before := c.Settle(t)
	for edit, cause := range map[string]string{
		"resources: {limits: {memory: 512m}}":                            `did you mean 512Mi`,
		"resources: {limits: {memory: 1GB}}":                             `did you mean 1Gi`,
		"storage: {size: 1e30}":                                          `1Pi|size`,
		"resources: {limits: {memory: 256Mi}}, config: {maxmemory: 1gb}": `does not fit`,
	} {
		c.ExpectRefusal(t, edit, cause)
		c.Edit(t, "resources: null, config: null, storage: {size: 1Gi}")
	}
	c.Edit(t, "resources: {limits: {memory: 64Mi}}")
	c.AwaitTrouble(t, "64Mi is too little for the data")
	harness.Hold(t, quietPeriod, "it serves", func() error { return c.Expect(harness.Available, true) })
	expectNoRestart(t, before, c.Survey(t))
	c.Edit(t, "resources: {limits: {cpu: 0.5, memory: 256Mi}}")
	c.Settle(t)
	bulk.Check(t, c.Client(t))
}

func TestPasswordsAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	namespace := harness.NewNamespace(t)
	namespace.SetSecret(t, "logins", map[string]string{"redis-password": "first\n", "orders": "theirs"})
	r := redistest.WatchedRedis(t, namespace, "db")
	r.Create(t, redistest.Redis72, `auth: {secretName: logins, key: redis-password, overlap: 1s}, users: [{name: orders, secretName: logins, key: orders, rules: "~* +@read"}]`)
	r.AwaitReady(t)
	address := redistest.Address(r.Pods(t)[0])
	var open net.Conn
	for _, password := range []string{`"first"`, `"first\n"`} {
		var err error
		open, err = net.Dial("tcp", address)
		harness.Must(t, err)
		_, err = fmt.Fprintf(open, "AUTH %s\r\n", password)
		reply, readErr := bufio.NewReader(open).ReadString('\n')
		harness.Must(t, errors.Join(err, readErr))
		expectEqual(t, "the answer to "+password, reply, "+OK\r\n")
		t.Cleanup(func() { _ = open.Close() })
	}
	uri := namespace.Kubectl(t, "get", "secret", "db-redis-user-orders", "-o", "go-template={{.data.uri | base64decode}}")
	harness.Must(t, harness.Says(uri, "^redis://orders:theirs@db-redis"))

	namespace.SetSecret(t, "logins", map[string]string{"redis-password": "second", "orders": "theirs"})
	harness.Must(t, open.SetDeadline(time.Now().Add(harness.Deadline)))
	_, err := open.Read(make([]byte, 1))
	expectEqual(t, "what becomes of a connection with the old password", err, io.EOF)
	r.Edit(t, "users: null")
	namespace.Kubectl(t, "wait", "--for=delete", "secret/db-redis-user-orders", "--timeout=1m")
}

func TestKarpentersTaintIsADrain(t *testing.T) {
	c := redistest.Start(t, redistest.Spec{Shards: 1, Members: 2})
	first := c.Primary(t, 0).Pod
	harness.Taint(t, first.Spec.NodeName, "karpenter.sh/disrupted:NoSchedule")
	harness.Await(t, "the primary to hand over", func() error {
		if c.Primary(t, 0).Pod.Name == first.Name {
			return errors.New("it has not")
		}
		return nil
	})
	c.Settle(t)
}

func TestAnArbitraryUser(t *testing.T) {
	const assigned = "podTemplate: {spec: {securityContext: {runAsUser: 1000660000, runAsGroup: 0, fsGroup: 1000660000}}}"
	for name, kind := range map[string]subjectKind{"RedisCluster": redisClusterOf(redistest.Redis72), "ZooKeeper": zooKeeper} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := kind.start(t, harness.NewNamespace(t), assigned)
			restartAll(t, s.Cluster)
			s.settle(t)
		})
	}
	t.Run("SearchCluster", func(t *testing.T) {
		c := searchtest.Watched(t, harness.NewNamespace(t), "db")
		harness.Must(t, c.TryCreate(searchtest.OpenSearch.Shortest(t)+", "+assigned))
		c.StartLedger(t)
		restartAll(t, c.Cluster)
		c.AwaitReady(t)
		c.Ledger.Check(t)
	})
}

func TestAnInstallForOneNamespace(t *testing.T) {
	namespace := harness.NewNamespace(t)
	harness.Reinstall(t, fmt.Sprintf("watchNamespaces=[%q]", namespace.Name))
	expectEqual(t, "its ClusterRoles", harness.Kubectl(t, "get", "clusterroles,clusterrolebindings", "-l", "app.kubernetes.io/name=drover", "-o", "name"), "")
	s := redisClusterOf(redistest.Redis72).start(t, namespace, "")
	s.Edit(t, s.grow+", storage: {size: 2Gi}")
	s.settle(t)
	harness.DeleteWithVolumes(t, s.member(t, true))
	s.settle(t)
}

func TestCopiesShareNoNodeWhileThereAreEnough(t *testing.T) {
	// The scheduler would rather put all on the first node.
	for _, node := range harness.Nodes(t)[1:] {
		harness.Taint(t, node.Name, "example.com/dear:PreferNoSchedule")
	}
	r := redistest.StartRedis(t, redistest.Redis72, fmt.Sprintf(`members: 3, podTemplate: {spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution:
		[{weight: 100, preference: {matchFields: [{key: metadata.name, operator: In, values: [%s]}]}}]}}}}`, nodeName(t, 0)))
	nodes := map[string]bool{}
	for _, pod := range r.Pods(t) {
		nodes[pod.Spec.NodeName] = true
	}
	expectEqual(t, "the number of nodes", len(nodes), 3)
	expectEqual(t, "the advice", fmt.Sprint(r.Status(t).Advice), "[]")
}

func TestSpreadingKeepsNoMemberDown(t *testing.T) {
	var uncordon []func()
	for _, node := range harness.Nodes(t)[1:] {
		uncordon = append(uncordon, harness.Cordon(t, node.Name))
	}
	r := redistest.StartRedis(t, redistest.Redis72, "members: 2")
	r.AwaitAdvice(t, "2 of the 2 members of redis are on node "+nodeName(t, 0))
	for _, undo := range uncordon {
		undo()
	}
	r.Step(t, "volumes that share a node", func(t *testing.T) {
		restartAll(t, r.Cluster)
		r.Settle(t)
	})
	r.Step(t, "other nodes that will not take it", func(t *testing.T) {
		other := redistest.WatchedRedis(t, r.Namespace, "other")
		other.Create(t, redistest.Redis72, `members: 2, podTemplate: {spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
			[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {drover.dev/cluster: db}}}]}}}}`)
		other.AwaitReady(t)
	})
}

// Flux, kpt and Helm 4 wait by kstatus.
func TestKstatusReadsTheConditions(t *testing.T) {
	t.Parallel()
	r := redistest.WatchedRedis(t, harness.NewNamespace(t), "db")
	verdict := func() status.Status {
		var object unstructured.Unstructured
		harness.Must(t, object.UnmarshalJSON([]byte(r.Namespace.Kubectl(t, "get", "redis.drover.dev/db", "-o", "json"))))
		result, err := status.Compute(&object)
		harness.Must(t, err)
		return result.Status
	}
	await := func(want status.Status) {
		harness.Await(t, "kstatus", func() error { return harness.Says(verdict().String(), want.String()) })
	}
	r.Create(t, redistest.Redis72, "members: 2, auth: {secretName: late}")
	expectEqual(t, "a new cluster", verdict(), status.InProgressStatus)
	r.AwaitTrouble(t, "no Secret late")
	expectEqual(t, "one that waits for a Secret", verdict(), status.InProgressStatus)
	r.Namespace.SetPassword(t, "late", "word")
	await(status.CurrentStatus)
	harness.Must(t, r.Expect(harness.Ready, true))
	r.Edit(t, "config: {no-such-setting: 1}")
	await(status.FailedStatus)
	r.Edit(t, "config: null, members: 3")
	expectEqual(t, "just after an edit", verdict(), status.InProgressStatus)
	await(status.CurrentStatus)
	expectEqual(t, "the pods", len(r.Pods(t)), 3)
}

func TestAPruneByArgoCDsLabel(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind subjectKind) {
		s := kind.start(t, harness.NewNamespace(t), "")
		// Argo CD spares what has an owner. This does not, so it shows that nothing which lasts has the label.
		s.Namespace.Kubectl(t, "delete", "secrets,configmaps,pvc", "-l", "app.kubernetes.io/instance="+s.Name, "--timeout=1m")
		s.settle(t)
		restartAll(t, s.Cluster)
		s.settle(t)
	})
}

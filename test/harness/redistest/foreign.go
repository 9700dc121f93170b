package redistest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
)

// The names that a Foreign has, which are those of a release "cache" of Bitnami's chart.
const (
	ForeignRelease = "cache"
	ForeignService = "cache-redis-master"
	// ForeignLogin is the part of spec.follow that names its password.
	ForeignLogin    = "secretName: cache-redis, key: redis-password"
	foreignPassword = "the old one's pass\"word"
)

// Foreign is a StatefulSet of servers that Drover does not run.
type Foreign struct {
	namespace *harness.Namespace
	spec      ForeignSpec
}

// ForeignSpec describes one.
type ForeignSpec struct {
	// Engine is Redis 7.2 when left out.
	Engine  Engine
	Servers int
	// Shards makes it a cluster, and Sentinels gives each pod one, which calls the primary "mymaster".
	Shards    int
	Sentinels bool
	// Forgetful servers have no config file, and Volatile ones keep no data.
	Forgetful, Volatile bool
	// Config holds further lines, and Secret names one that is mounted at /secret.
	Config []string
	Secret string
}

const foreignObjects = `
{apiVersion: v1, kind: Secret, metadata: {name: cache-redis}, stringData: {redis-password: %[1]q}}
---
{apiVersion: v1, kind: Service, metadata: {name: cache-redis-master}, spec: {
  selector: {%[2]s}, ports: [{name: redis, port: 6379}, {name: sentinel, port: 26379}]}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: old}, spec: {
  replicas: %[3]d, podManagementPolicy: Parallel, selector: {matchLabels: {app: old}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}],
  template: {metadata: {labels: {app: old}}, spec: {
    terminationGracePeriodSeconds: 2, containers: [%[4]s],
    volumes: [{name: secret, secret: {secretName: %[5]s, defaultMode: 0555}}],
    securityContext: {runAsNonRoot: true, runAsUser: 999, fsGroup: 999, seccompProfile: {type: RuntimeDefault}}}}}}
`

// StartForeign returns once its servers have their roles.
func StartForeign(t *testing.T, namespace *harness.Namespace, spec ForeignSpec) *Foreign {
	t.Helper()
	harness.BelongsTo(t, "redis")
	spec.Engine, spec.Servers = cmp.Or(spec.Engine, Redis72), max(spec.Servers, 1)
	config := []string{"dir /data", "repl-diskless-sync-delay 0", `save ""`, "requirepass " + strconv.Quote(foreignPassword), "masterauth " + strconv.Quote(foreignPassword)}
	if !spec.Volatile {
		config = append(config, "appendonly yes")
	}
	selector := "statefulset.kubernetes.io/pod-name: old-0"
	if spec.Shards > 0 {
		config, selector = append(config, "cluster-enabled yes", "cluster-node-timeout 2000"), "app: old"
	}
	containers := spec.container(t, "engine", 6379, append(config, spec.Config...), "")
	if spec.Sentinels {
		containers, selector = containers+", "+spec.container(t, "sentinel", 26379, []string{"port 26379"}, "--sentinel"), "app: old"
	}
	namespace.InstallRelease(t, ForeignRelease, fmt.Sprintf(foreignObjects, foreignPassword, selector, spec.Servers, containers, cmp.Or(spec.Secret, "cache-redis")))
	f := &Foreign{namespace, spec}
	if spec.Shards > 0 {
		f.formCluster(t)
	} else {
		f.attachReplicas(t)
	}
	return f
}

// container waits before a restart, so that a replica is elected where there is one.
func (s ForeignSpec) container(t *testing.T, name string, port int, config []string, flags string) string {
	script := fmt.Sprintf(`if [[ -f %[1]s.conf ]]; then sleep %[2]d; else echo "$CONFIG" >%[1]s.conf; fi; exec %[3]s-server %[1]s.conf %[4]s`,
		name, 6*min(s.Servers-1, 1), s.Engine.Name(), flags)
	if s.Forgetful {
		script = fmt.Sprintf(`exec %s-server - <<<"$CONFIG"`, s.Engine.Name())
	}
	return fmt.Sprintf(`{name: %s, image: %q, command: [bash, -c, %q], workingDir: /data, env: [{name: CONFIG, value: %q}],
      volumeMounts: [{name: data, mountPath: /data}, {name: secret, mountPath: /secret}], readinessProbe: {tcpSocket: {port: %d}, periodSeconds: 1},
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}`, name, s.Engine.Image(t), script, strings.Join(config, "\n"), port)
}

// Pods are sorted by name.
func (f *Foreign) Pods(t *testing.T) []corev1.Pod {
	t.Helper()
	pods, err := harness.Kube.CoreV1().Pods(f.namespace.Name).List(t.Context(), metav1.ListOptions{LabelSelector: "app=old"})
	harness.Must(t, err)
	return pods.Items
}

// Connect returns a client of one server.
func (f *Foreign) Connect(t *testing.T, pod corev1.Pod) *redis.Client {
	client := connect(Address(pod), login{Password: foreignPassword})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// Primaries are those that say so now.
func (f *Foreign) Primaries(t *testing.T) (primaries []corev1.Pod) {
	t.Helper()
	for _, pod := range f.Pods(t) {
		if parseInfo(f.Connect(t, pod).Info(t.Context()).Val())["role"] == "master" {
			primaries = append(primaries, pod)
		}
	}
	return primaries
}

func (f *Foreign) attachReplicas(t *testing.T) {
	pods := f.Pods(t)
	for _, pod := range pods[1:] {
		harness.Must(t, f.Connect(t, pod).Do(t.Context(), "REPLICAOF", pods[0].Status.PodIP, 6379).Err())
		harness.Must(t, f.Connect(t, pod).ConfigRewrite(t.Context()).Err())
	}
	if f.AwaitReplicas(t); !f.spec.Sentinels {
		return
	}
	for _, pod := range pods {
		sentinel := connect(net.JoinHostPort(pod.Status.PodIP, "26379"), login{})
		defer func() { _ = sentinel.Close() }()
		harness.Must(t, sentinel.Do(t.Context(), "SENTINEL", "MONITOR", "mymaster", pods[0].Status.PodIP, 6379, 2).Err())
		harness.Must(t, sentinel.Do(t.Context(), "SENTINEL", "SET", "mymaster", "auth-pass", foreignPassword, "down-after-milliseconds", 1500, "failover-timeout", 3000).Err())
	}
}

func (f *Foreign) formCluster(t *testing.T) {
	pods, ctx := f.Pods(t), t.Context()
	for i, pod := range pods {
		if server := f.Connect(t, pod); i < f.spec.Shards { // Each has two ranges, and the first shard the most slots.
			cut := func(i int) int { return (Slots / 2) * min(i, 1) * (i + 1) / (f.spec.Shards + 1) }
			harness.Must(t, server.Do(ctx, "CLUSTER", "ADDSLOTSRANGE", cut(i), cut(i+1)-1, Slots/2+cut(i), Slots/2+cut(i+1)-1).Err())
		}
		for _, other := range pods[:i] {
			harness.Must(t, f.Connect(t, pod).ClusterMeet(ctx, other.Status.PodIP, "6379").Err())
		}
	}
	for i, pod := range pods[f.spec.Shards:] {
		server, primary := f.Connect(t, pod), f.Connect(t, pods[i%f.spec.Shards]).ClusterMyID(ctx).Val()
		harness.Await(t, pod.Name+" to become a replica", func() error { return server.ClusterReplicate(ctx, primary).Err() })
	}
	f.AwaitReplicas(t)
}

// AwaitReplicas waits until every server serves, and each replica is in sync.
func (f *Foreign) AwaitReplicas(t *testing.T) {
	t.Helper()
	harness.Await(t, "the source's servers to be in sync", func() error {
		primaries := 0
		for _, pod := range f.Pods(t) {
			server := f.Connect(t, pod)
			info := parseInfo(server.Info(t.Context()).Val() + server.ClusterInfo(t.Context()).Val())
			if info["role"] == "master" {
				primaries++
			}
			if info["role"] != "master" && info["master_link_status"] != "up" || info["loading"] != "0" || info["cluster_state"] == "fail" {
				return fmt.Errorf("%s is not ready", pod.Name)
			}
		}
		if primaries != max(f.spec.Shards, 1) {
			return fmt.Errorf("%d are primaries", primaries)
		}
		return nil
	})
}

// Client returns one of the kind that the source's applications have.
func (f *Foreign) Client(t *testing.T) redis.UniversalClient {
	options := &redis.UniversalOptions{Password: foreignPassword, MaxRetries: -1, DialerRetries: 1, ContextTimeoutEnabled: true, ReadTimeout: bulkTimeout, IsClusterMode: f.spec.Shards > 0}
	for _, pod := range f.Pods(t) {
		if f.spec.Sentinels {
			options.MasterName, options.Addrs = "mymaster", append(options.Addrs, net.JoinHostPort(pod.Status.PodIP, "26379"))
		} else if options.IsClusterMode || len(options.Addrs) == 0 {
			options.Addrs = append(options.Addrs, Address(pod))
		}
	}
	client := redis.NewUniversalClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// Follow is spec.follow for it.
func (f *Foreign) Follow() string {
	if f.spec.Sentinels {
		return fmt.Sprintf(`follow: {address: "%s:26379", sentinelMasterName: mymaster, %s}`, ForeignService, ForeignLogin)
	}
	return fmt.Sprintf(`follow: {address: "%s:6379", %s}`, ForeignService, ForeignLogin)
}

// StartLedger writes to the source, and to the store when that refuses.
func (f *Foreign) StartLedger(t *testing.T, successor harness.Store) *harness.Ledger {
	t.Helper()
	client := f.Client(t)
	ledger := harness.StartLedger(t, harness.Move{Store: successor, Source: func(ctx context.Context, key, value string) error {
		ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
		defer cancel()
		err := client.Set(ctx, key, value, 0).Err()
		if cluster, sharded := client.(*redis.ClusterClient); sharded && err != nil {
			cluster.ReloadState(ctx)
		}
		return err
	}})
	ledger.AwaitWrites(t)
	return ledger
}

// AwaitFenced waits until every primary refuses writes for lack of replicas, or until every one takes them.
func (f *Foreign) AwaitFenced(t *testing.T, fenced bool) {
	t.Helper()
	harness.Await(t, fmt.Sprint("the source to have fenced=", fenced), func() error {
		primaries := f.Primaries(t)
		for _, pod := range primaries {
			if err := f.Connect(t, pod).Eval(t.Context(), "#!lua\nreturn 1", nil).Err(); redis.HasErrorPrefix(err, "NOREPLICAS") != fenced || !fenced && err != nil {
				return errors.Join(fmt.Errorf("%s is otherwise", pod.Name), err)
			}
		}
		if len(primaries) == 0 {
			return errors.New("it has no primary")
		}
		return nil
	})
}

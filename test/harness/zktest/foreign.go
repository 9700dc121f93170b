package zktest

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
)

// ForeignFollow is spec.follow for a Foreign.
const ForeignFollow = `follow: {address: "old:2181"}`

// Foreign is a StatefulSet of servers with a static membership, no login and their logs in a folder apart, which Drover does not run.
type Foreign struct {
	namespace *harness.Namespace
	servers   int
}

// Each server has a Service, since Java would keep a pod's old IP for half a minute.
const (
	foreignService = `
---
{apiVersion: v1, kind: Service, metadata: {name: old-%[1]d}, spec: {publishNotReadyAddresses: true, selector: {statefulset.kubernetes.io/pod-name: old-%[1]d},
  ports: [{name: client, port: 2181}, {name: quorum, port: 2888}, {name: election, port: 3888}]}}`
	foreignObjects = `
{apiVersion: v1, kind: Service, metadata: {name: old}, spec: {selector: {app: old}, ports: [{port: 2181}]}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: old}, spec: {
  replicas: %d, podManagementPolicy: Parallel, selector: {matchLabels: {app: old}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
  template: {metadata: {labels: {app: old}}, spec: {
    terminationGracePeriodSeconds: 2, securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}},
    containers: [{name: engine, image: %q, volumeMounts: [{name: data, mountPath: /data}], readinessProbe: {tcpSocket: {port: 2181}, periodSeconds: 1},
      command: [bash, -c, 'mkdir -p /data/snapshots; echo $((${HOSTNAME##*-} + 1)) >/data/snapshots/myid; echo "$CONFIG" >/data/zoo.cfg; exec zkServer.sh start-foreground'],
      env: [{name: CONFIG, value: %q}, {name: ZOOCFGDIR, value: /data}, {name: ZOO_LOG_DIR, value: /data}, {name: ZK_SERVER_HEAP, value: "128"}, {name: JMXDISABLE, value: "true"}],
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}}}`
)

// StartForeign returns once the servers listen. More holds further lines of their config.
func StartForeign(t *testing.T, namespace *harness.Namespace, version string, servers int, more ...string) *Foreign {
	t.Helper()
	harness.BelongsTo(t, "zookeeper")
	config := append(slices.Clone(more), "tickTime=2000", "initLimit=10", "syncLimit=2", "clientPort=2181", "dataDir=/data/snapshots", "dataLogDir=/data/logs",
		"admin.enableServer=false", "quorumListenOnAllIPs=true", "preAllocSize=1024", "snapCount=200", "fastleader.maxNotificationInterval=1000")
	var services string
	for i := 0; servers > 1 && i < servers; i++ {
		config, services = append(config, fmt.Sprintf("server.%d=old-%d:2888:3888", i+1, i)), services+fmt.Sprintf(foreignService, i)
	}
	namespace.InstallRelease(t, "old", fmt.Sprintf(foreignObjects, servers, ImageOf(t, version), strings.Join(config, "\n"))+services)
	return &Foreign{namespace, servers}
}

// Pods are sorted by name.
func (f *Foreign) Pods(t *testing.T) []corev1.Pod {
	t.Helper()
	pods, err := harness.Kube.CoreV1().Pods(f.namespace.Name).List(t.Context(), metav1.ListOptions{LabelSelector: "app=old"})
	harness.Must(t, err)
	return pods.Items
}

// Leader returns its pod, once there is one.
func (f *Foreign) Leader(t *testing.T) (leader corev1.Pod) {
	t.Helper()
	harness.Await(t, "a leader of the source", func() error {
		members := survey(f.Pods(t), nil)
		if len(members.In("leader")) != 1 {
			return fmt.Errorf("the servers are:\n%s", members)
		}
		leader = members.In("leader")[0].Pod
		return nil
	})
	return leader
}

// AwaitFollowers waits until all servers but the leader follow it.
func (f *Foreign) AwaitFollowers(t *testing.T) {
	t.Helper()
	harness.Await(t, "the followers of the source", func() error {
		if members := survey(f.Pods(t), nil); len(members.In("follower")) != f.servers-1 {
			return fmt.Errorf("the servers are:\n%s", members)
		}
		return nil
	})
}

func (f *Foreign) binding() map[string]string {
	return map[string]string{"connection-string": net.JoinHostPort("old."+f.namespace.Name+".svc.cluster.local", "2181")}
}

// Session has a client of the source.
func (f *Foreign) Session(t *testing.T) (session *zk.Conn) {
	t.Helper()
	session, err := connect(f.binding)
	harness.Must(t, err)
	t.Cleanup(session.Close)
	harness.Await(t, "a session", func() error { _, _, err := session.Exists("/"); return err })
	return session
}

// StartLedger writes to the source until it is stopped.
func (f *Foreign) StartLedger(t *testing.T) *harness.Ledger {
	t.Helper()
	ledger := harness.StartLedger(t, foreignStore{store{f.binding, f.Session(t)}})
	ledger.AwaitWrites(t)
	return ledger
}

// GiveWayTo stops the source as a person must, has its follower take over, and waits until that is Ready.
func (f *Foreign) GiveWayTo(t *testing.T, e *Ensemble) {
	t.Helper()
	f.namespace.Kubectl(t, "scale", "statefulset/old", "--replicas=0")
	harness.Await(t, "a token", func() error { return harness.Says(e.Status(t).Follow.Reached, "up to transaction 0x") })
	f.namespace.Plugin(t, e.Name+"\n", "cutover", e.Argument(), "--without-source")
	Watched(t, f.namespace, e.Name).AwaitReady(t)
}

// foreignStore keeps its keys apart from those of a ledger on the successor.
type foreignStore struct{ store }

func (s foreignStore) Key(lane, n int) string { return s.store.Key(lane, n) + "-old" }

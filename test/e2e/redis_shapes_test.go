//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

// replicatedShapes are the two ways in which a Redis fails over.
var replicatedShapes = []struct{ name, fields string }{{"operator", "members: 2"}, {"sentinel", "members: 2, sentinel: {}"}}

func switchOver(t *testing.T, r *redistest.Redis, name string) {
	t.Helper()
	old := r.Primary(t)
	r.Operate(t, name, "type: Switchover").AwaitEnd(t, harness.Ready)
	if r.Settle(t); r.Primary(t).Pod.Name == old.Pod.Name {
		t.Fatalf("%s is still the primary", old.Pod.Name)
	}
}

func TestCoreRedisShapes(t *testing.T) {
	t.Parallel()
	r := redistest.StartRedis(t, redistest.Redis72, "members: 1")
	first := r.Primary(t)

	r.Step(t, "gains a replica", func(t *testing.T) {
		r.Namespace.Kubectl(t, "scale", "redis", r.Name, "--replicas=2")
		r.Settle(t)
		expectEqual(t, "the first server's run", r.Primary(t).Info["run_id"], first.Info["run_id"])
		expectColumns(t, r.Cluster, map[string]string{"READY": "True", "MEMBERS": "2", "PRIMARY": first.Pod.Name})
	})
	r.Step(t, "switches over, and the Services follow", func(t *testing.T) {
		idle := r.Client(t, redistest.ByService).Conn()
		harness.Must(t, idle.Ping(t.Context()).Err())
		switchOver(t, r, "plain")
		if idle.Ping(t.Context()).Err() == nil {
			t.Fatal("a client is still connected to the old primary")
		}
		awaitOutput(t, "the replicas' Service", first.Pod.Name, func() string {
			return r.Namespace.Kubectl(t, "get", "endpointslices", "-l", "kubernetes.io/service-name=db-redis-replicas", "-o", "jsonpath={..targetRef.name}")
		})
	})
	r.Step(t, "gains Sentinels", func(t *testing.T) {
		r.Edit(t, "sentinel: {}")
		r.Settle(t)
	})
	bySentinel := r.StartLedger(t, redistest.BySentinel)
	r.Step(t, "Sentinels announce a switchover", func(t *testing.T) {
		news := r.Connect(t, r.Survey(t).Serving("sentinel")[0].Pod).Subscribe(t.Context(), "+switch-master")
		defer func() { _ = news.Close() }()
		_, err := news.Receive(t.Context())
		harness.Must(t, err)
		switchOver(t, r, "watched")
		_, err = news.ReceiveTimeout(t.Context(), harness.Deadline)
		harness.Must(t, err)
	})
	r.Step(t, "becomes one server again", func(t *testing.T) {
		bySentinel.Stop()
		r.Ledgers = r.Ledgers[:1]
		r.Edit(t, "sentinel: null, members: 1")
		r.Settle(t)
		audit, err := bySentinel.Audit(t.Context())
		harness.Must(t, err)
		expectEqual(t, "lost writes", len(audit.Lost), 0)
		awaitClaims(t, r.Cluster, 1)
	})
}

func TestRedisPlannedChangesLoseNothing(t *testing.T) {
	for _, c := range []struct {
		name, fields string
		engine       redistest.Engine
	}{
		{"operator", "members: 3", redistest.Redis72},
		{"sentinel", "members: 3, sentinel: {}", redistest.Redis72},
		{"valkey with sentinel, exposed", "members: 2, sentinel: {}, expose: {type: NodePort}", redistest.Valkey91},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := redistest.StartRedis(t, c.engine, c.fields)
			r.Step(t, "Switchover", func(t *testing.T) { switchOver(t, r, "switch") })
			r.Step(t, "the primary's pod is deleted", func(t *testing.T) {
				old := r.Primary(t).Pod
				harness.DeletePods(t, old)
				harness.AwaitSuccessor(t, old)
				r.Settle(t)
			})
			r.Step(t, "Restart", func(t *testing.T) {
				before := r.Pods(t)
				r.Operate(t, "restart", "type: Restart").AwaitEnd(t, harness.Ready)
				r.Settle(t)
				for _, old := range before {
					harness.AwaitSuccessor(t, old)
				}
			})
			if c.engine == redistest.Redis72 {
				r.Step(t, "upgrade", func(t *testing.T) {
					redistest.Redis88.Image(t)
					r.Edit(t, "version: "+redistest.Redis88.Version)
					r.Settle(t)
				})
				return
			}
			r.Step(t, "Sentinels give outside addresses until that is turned off", func(t *testing.T) {
				primary, watch := r.Primary(t).Pod, r.Survey(t).Serving("sentinel")[0].Watch
				port := r.Namespace.Kubectl(t, "get", "service", primary.Name, "-o", "jsonpath={.spec.ports[0].nodePort}")
				expectEqual(t, "the address", net.JoinHostPort(watch["ip"], watch["port"]), net.JoinHostPort(primary.Status.HostIP, port))
				r.Edit(t, "expose: null")
				expectEqual(t, "the port", r.Settle(t).Serving("sentinel")[0].Watch["port"], "6379")
			})
		})
	}
}

// With no password, only the addresses keep the two apart. They even share a name.
func TestSentinelGroupsStayApartAndForget(t *testing.T) {
	harness.NeedLab(t, "chooses pod IPs")
	node := nodeName(t, 0)
	fields := "members: 2, sentinel: {}, auth: {disabled: true}, podTemplate: {spec: {nodeSelector: {kubernetes.io/hostname: " + node + "}}}"
	red, blue := redistest.StartRedis(t, redistest.Redis72, fields), redistest.StartRedis(t, redistest.Redis72, fields)
	harness.Must(t, errors.Join(
		red.Client(t, redistest.ByService).Set(t.Context(), "red", 1, 0).Err(), blue.Client(t, redistest.ByService).Set(t.Context(), "blue", 1, 0).Err(),
	))

	red.Step(t, "pods swap IPs", func(t *testing.T) {
		swapIPs(t, red.Primary(t).Pod, blue.Primary(t).Pod)
		red.Settle(t)
		blue.Settle(t)
		swapIPs(t, red.Pod(t, "db-sentinel-0"), blue.Pod(t, "db-sentinel-0"))
		for own, r := range map[string]*redistest.Redis{"red": red, "blue": blue} {
			for _, replica := range r.Settle(t).Serving("replica") {
				expectEqual(t, "the marks on a replica", strings.Join(r.Connect(t, replica.Pod).Keys(t.Context(), "[rb]*").Val(), " "), own)
			}
		}
		harness.Hold(t, 2*quietPeriod, "each Sentinel lists only its own", func() error {
			for _, sentinel := range append(red.Survey(t).Serving("sentinel"), blue.Survey(t).Serving("sentinel")...) {
				if sentinel.Watch["num-slaves"] != "1" || sentinel.Watch["num-other-sentinels"] != "2" {
					return fmt.Errorf("%s has %v", sentinel.Pod.Name, sentinel.Watch)
				}
			}
			return nil
		})
	})
	red.Step(t, "removed replicas and Sentinels are forgotten", func(t *testing.T) {
		red.Edit(t, "members: 3, sentinel: {members: 5}")
		expectEqual(t, "the quorum", red.Settle(t).Serving("sentinel")[0].Watch["quorum"], "3")
		red.Edit(t, "members: 2, sentinel: {members: 3}")
		expectEqual(t, "the quorum", red.Settle(t).Serving("sentinel")[0].Watch["quorum"], "2")
	})
	red.Step(t, "clients cannot force a failover that would lose writes", func(t *testing.T) {
		if err := red.Connect(t, red.Pod(t, "db-sentinel-0")).Do(t.Context(), "SENTINEL", "FAILOVER", red.Name).Err(); !redis.HasErrorPrefix(err, "NOPERM") {
			t.Fatalf("got %v", err)
		}
	})
}

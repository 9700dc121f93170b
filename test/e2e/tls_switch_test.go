//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/zktest"
)

// tlsSubject is a cluster under load that begins without TLS. Its ledgers follow the binding.
type tlsSubject struct {
	*harness.Cluster
	// fields is its whole spec.
	fields string
	settle func(t *testing.T)
	// visit is an application that has kept a binding.
	visit func(t *testing.T, binding map[string]string) error
	// greet succeeds if the pod itself answers a client with that binding.
	greet func(pod corev1.Pod, binding map[string]string) error
	// whileBoth, if set, is other work for the time in which both kinds of client are served.
	whileBoth func(t *testing.T)
}

func (s *tlsSubject) binding(t *testing.T) map[string]string {
	t.Helper()
	binding, err := s.Binding()
	harness.Must(t, err)
	return binding
}

func (s *tlsSubject) expectServed(t *testing.T, binding map[string]string) {
	t.Helper()
	for _, pod := range s.Pods(t) {
		harness.Must(t, s.greet(pod, binding))
	}
	harness.Await(t, "a client of "+binding["host"]+" with ssl="+binding["ssl"], func() error { return s.visit(t, binding) })
}

func (s *tlsSubject) expectRefused(t *testing.T, binding map[string]string) {
	t.Helper()
	for _, pod := range s.Pods(t) {
		if s.greet(pod, binding) == nil {
			t.Fatalf("%s answers a client with ssl=%q", pod.Name, binding["ssl"])
		}
	}
}

// awaitDeparture returns as soon as the record has left these stages behind.
func (s *tlsSubject) awaitDeparture(t *testing.T, from ...string) {
	t.Helper()
	harness.AwaitClosely(t, fmt.Sprint("the record to leave the stages ", from), func() error {
		if slices.Contains(from, s.stage(t)) {
			return errors.New("it has not")
		}
		return nil
	})
}

func (s *tlsSubject) stage(t *testing.T) string {
	t.Helper()
	stored, err := harness.Kube.CoreV1().ConfigMaps(s.Namespace.Name).Get(t.Context(), s.Name+"-"+s.Kind.Suffix+"-record", metav1.GetOptions{})
	harness.Must(t, err)
	var record struct{ TLS struct{ Stage string } }
	harness.Must(t, json.Unmarshal([]byte(stored.Data["record.json"]), &record))
	return record.TLS.Stage
}

// awaitSwitch gives a change that restarts every pod twice its time.
func (s *tlsSubject) awaitSwitch(t *testing.T) {
	t.Helper()
	harness.AwaitWithin(t, 2*harness.Deadline, "the change to end", func() error { return s.Expect(harness.Ready, true) })
	s.settle(t)
}

func (s *tlsSubject) turnOnAndOff(t *testing.T) {
	plain := s.binding(t)
	var secure map[string]string
	s.Step(t, "plan", func(t *testing.T) {
		out := s.Namespace.Plugin(t, manifestOf(s.Cluster, s.fields+", tls: {enabled: true}"), "plan", "-f", "-").Out
		t.Log("\n" + out)
		harness.Must(t, harness.Says(out, "certificates.* TLS beside plaintext.* binding Secret to TLS.* refuse plaintext", "clients that do not use TLS are cut off"))
		expectEqual(t, "the stage after a plan", s.stage(t), "off")
	})
	s.Step(t, "both are served, although the operator dies", func(t *testing.T) {
		s.Edit(t, "tls: {enabled: true, allowPlaintext: true}")
		s.awaitDeparture(t, "off", "prepared")
		t.Log("killing the operator in the stage", s.stage(t))
		harness.KillOperator(t)
		s.awaitSwitch(t)
		secure = s.binding(t)
		expectEqual(t, "ssl in the binding", secure["ssl"], "true")
		s.expectServed(t, plain)
		s.expectServed(t, secure)
		s.AwaitAdvice(t, "remove tls.allowPlaintext")
	})
	if s.whileBoth != nil {
		s.Step(t, "other work goes on", func(t *testing.T) {
			s.whileBoth(t)
			s.expectServed(t, plain)
			s.expectServed(t, secure)
		})
	}
	s.Step(t, "only TLS", func(t *testing.T) {
		s.Edit(t, "tls: {allowPlaintext: null}")
		s.awaitSwitch(t)
		s.expectServed(t, secure)
		s.expectRefused(t, plain)
	})
	s.Step(t, "turning it off is taken back half way", func(t *testing.T) {
		s.Edit(t, "tls: null")
		s.awaitDeparture(t, "required", "preferred")
		s.Edit(t, "tls: {enabled: true}")
		t.Log("taken back in the stage", s.stage(t))
		s.awaitSwitch(t)
		secure = s.binding(t)
		s.expectServed(t, secure)
		s.expectRefused(t, plain)
	})
	s.Step(t, "off", func(t *testing.T) {
		s.Edit(t, "tls: null")
		s.awaitSwitch(t)
		expectEqual(t, "the binding", fmt.Sprint(s.binding(t)), fmt.Sprint(plain))
		s.expectServed(t, plain)
		s.expectRefused(t, secure)
	})
}

func zooKeeperForTLS(t *testing.T, e *zktest.Ensemble, fields string) *tlsSubject {
	return &tlsSubject{
		Cluster: e.Cluster, fields: zktest.Fields(t, fields), settle: func(t *testing.T) { e.Settle(t) },
		visit: func(t *testing.T, binding map[string]string) error {
			session, err := zktest.Visit(t, net.JoinHostPort(binding["host"], binding["port"]), harness.BindingTLS(binding["ca.crt"], binding["host"]), binding["digest"])
			session.Close()
			return err
		},
		greet: func(pod corev1.Pod, binding map[string]string) error {
			if member := zktest.Ask(pod, binding); member.Mode == "" {
				return errors.Join(errors.New(pod.Name+" does not serve"), member.Silent)
			}
			return nil
		},
	}
}

func TestTLSSwitchZooKeeper(t *testing.T) {
	const fields = "members: 3, expose: {type: NodePort}"
	zooKeeperForTLS(t, zktest.Start(t, fields), fields).turnOnAndOff(t)
}

// The change of membership brings the leader's old address for clients to a server that has restarted with the new one.
func TestTLSSwitchWhileAZooKeeperGrows(t *testing.T) {
	e := zktest.Start(t, "members: 3, tls: {enabled: true, allowPlaintext: true}")
	s, plain := zooKeeperForTLS(t, e, "members: 3"), map[string]string{"port": "2181"}
	secure := s.binding(t)
	s.Edit(t, "tls: {allowPlaintext: null}")
	harness.Await(t, "a server that takes only TLS", func() error {
		if !slices.ContainsFunc(s.Pods(t), func(pod corev1.Pod) bool { return s.greet(pod, secure) == nil && s.greet(pod, plain) != nil }) {
			return errors.New("there is none")
		}
		return nil
	})
	s.Edit(t, "observers: 1")
	s.awaitSwitch(t)
	s.expectServed(t, secure)
	s.expectRefused(t, plain)
}

// visitRedis writes to every part of the slots, with a client that finds its own way from the binding.
func visitRedis(t *testing.T, binding map[string]string) error {
	options := &redis.UniversalOptions{
		Addrs: []string{net.JoinHostPort(binding["host"], binding["port"])}, IsClusterMode: binding["cluster.nodes"] != "",
		Password: binding["password"], TLSConfig: harness.BindingTLS(binding["ca.crt"], binding["host"]),
	}
	if sentinels := binding["sentinel.nodes"]; sentinels != "" {
		options.Addrs, options.MasterName, options.SentinelPassword = []string{sentinels}, binding["sentinel.master"], binding["password"]
	}
	client := redis.NewUniversalClient(options)
	defer client.Close()
	for slot := 0; slot < redistest.Slots; slot += 1000 {
		if err := client.Set(t.Context(), redistest.KeyInSlot(slot, "visit"), "", 0).Err(); err != nil {
			return err
		}
	}
	return nil
}

func greetRedis(pod corev1.Pod, binding map[string]string) error {
	client := redis.NewClient(&redis.Options{
		Password: binding["password"], MaxRetries: -1, DialerRetries: 1,
		Dialer: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return harness.Dial(ctx, redistest.Address(pod), harness.BindingTLS(binding["ca.crt"], binding["host"]), time.Second/2)
		},
	})
	defer client.Close()
	return client.Ping(context.Background()).Err()
}

func redisForTLS(r *redistest.Redis, engine redistest.Engine, fields string) *tlsSubject {
	return &tlsSubject{
		Cluster: r.Cluster, fields: fmt.Sprintf("distribution: %s, version: %s, %s", engine.Distribution, engine.Version, fields),
		settle: func(t *testing.T) { r.Settle(t) }, visit: visitRedis, greet: greetRedis,
	}
}

func redisClusterForTLS(t *testing.T, c *redistest.Cluster, spec redistest.Spec) *tlsSubject {
	return &tlsSubject{Cluster: c.Cluster, fields: spec.Fields(t), settle: func(t *testing.T) { c.Settle(t) }, visit: visitRedis, greet: greetRedis}
}

func TestTLSSwitchRedis(t *testing.T) {
	for name, c := range map[string]struct {
		engine redistest.Engine
		fields string
	}{"alone": {redistest.Redis72, "members: 2"}, "Sentinel": {redistest.Valkey91, "members: 2, sentinel: {}"}} {
		t.Run(name, func(t *testing.T) {
			r := redistest.StartRedis(t, c.engine, c.fields)
			s, before, primary := redisForTLS(r, c.engine, c.fields), r.Pods(t), r.Primary(t)
			s.whileBoth = func(t *testing.T) {
				harness.Must(t, r.Ledgers[0].Failure())
				switchOver(t, r, "both")
			}
			s.turnOnAndOff(t)
			expectSamePods(t, r.Cluster, before)
			info, err := r.Connect(t, primary.Pod).InfoMap(t.Context(), "server").Result()
			harness.Must(t, err)
			expectEqual(t, "the first primary's run", info["Server"]["run_id"], primary.Info["run_id"])
		})
	}
}

func TestTLSSwitchRedisCluster(t *testing.T) {
	for _, spec := range []redistest.Spec{
		{Engine: redistest.Redis72, Shards: 2, Members: 2, More: "expose: {type: NodePort}"},
		{Engine: redistest.Valkey91, Shards: 1, Members: 2},
	} {
		t.Run(spec.Engine.String(), func(t *testing.T) {
			c := redistest.Start(t, spec)
			s := redisClusterForTLS(t, c, spec)
			var before redistest.Survey
			s.whileBoth = func(t *testing.T) {
				harness.Must(t, c.Ledger.Failure())
				primary := c.Primary(t, 0).Pod
				harness.DeletePods(t, primary)
				harness.AwaitSuccessor(t, primary)
				c.Settle(t)
				c.Reshard(t, 3-spec.Shards, nil)
				before = c.Survey(t)
			}
			s.turnOnAndOff(t)
			expectNoRestart(t, before, c.Survey(t))
		})
	}
}

// The agents are held back, so the change must bring the new ones that it needs.
func TestTLSSwitchOnClustersFromTheRelease(t *testing.T) {
	harness.NeedLab(t, "loads the image of another release")
	harness.InstallRelease(t, released)
	r := redistest.StartRedis(t, redistest.Redis72, "members: 2")
	e := zktest.Start(t, "members: 1")
	spec := redistest.Spec{Shards: 1, Members: 2, More: "tls: {enabled: true}"}
	secure, plain := redistest.Start(t, spec), redistest.Start(t, redistest.Spec{Shards: 1, Members: 1})
	harness.Reinstall(t, "agentRollouts=0")

	edits := map[*tlsSubject]string{
		redisForTLS(r, redistest.Redis72, "members: 2"): "tls: {enabled: true}",
		zooKeeperForTLS(t, e, "members: 1"):             "tls: {enabled: true}",
		redisClusterForTLS(t, secure, spec):             "tls: null",
	}
	before := map[*tlsSubject]map[string]string{}
	for s, edit := range edits {
		before[s] = s.binding(t)
		s.Edit(t, edit)
	}
	for s := range edits {
		s.awaitSwitch(t)
		s.expectServed(t, s.binding(t))
		s.expectRefused(t, before[s])
	}
	plain.ExpectRefusal(t, "tls: {enabled: true}", "plaintext cluster bus.*follow")
	plain.Edit(t, "tls: null")
	plain.Settle(t)
}

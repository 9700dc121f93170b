//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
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

// awaitDeparture returns as soon as the record has left a stage.
func (s *tlsSubject) awaitDeparture(t *testing.T, from string) {
	t.Helper()
	harness.AwaitClosely(t, "the record to leave the stage "+from, func() error {
		if s.stage(t) == from {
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
		s.awaitDeparture(t, "off")
		t.Log("killing the operator in the stage", s.stage(t))
		harness.KillOperator(t)
		s.awaitSwitch(t)
		secure = s.binding(t)
		expectEqual(t, "ssl in the binding", secure["ssl"], "true")
		s.expectServed(t, plain)
		s.expectServed(t, secure)
		s.AwaitAdvice(t, "remove tls.allowPlaintext")
	})
	s.Step(t, "only TLS", func(t *testing.T) {
		s.Edit(t, "tls: {allowPlaintext: null}")
		s.awaitSwitch(t)
		s.expectServed(t, secure)
		s.expectRefused(t, plain)
	})
	s.Step(t, "turning it off is taken back half way", func(t *testing.T) {
		s.Edit(t, "tls: null")
		s.awaitDeparture(t, "required")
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

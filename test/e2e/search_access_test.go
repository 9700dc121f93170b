//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/searchtest"
)

func expectSamePods(t *testing.T, c *harness.Cluster, before []corev1.Pod) {
	t.Helper()
	for _, old := range before {
		expectEqual(t, "the UID of "+old.Name, c.Pod(t, old.Name).UID, old.UID)
	}
}

func readerBinding(t *testing.T, c *searchtest.Cluster) map[string]string {
	t.Helper()
	secret, err := harness.Kube.CoreV1().Secrets(c.Namespace.Name).Get(t.Context(), c.Name+"-search-user-reader", metav1.GetOptions{})
	harness.Must(t, err)
	binding := map[string]string{}
	for name, value := range secret.Data {
		binding[name] = string(value)
	}
	return binding
}

func readerRole(privilege string) string {
	return fmt.Sprintf(`roles: [{name: public-reader, indices: [{names: ["public*"], privileges: [%s]}]}]`, privilege)
}

// addReader returns the binding of a user who may read one index of two.
func addReader(t *testing.T, c *searchtest.Cluster) map[string]string {
	t.Helper()
	for _, index := range []string{"public", "private"} {
		c.Call(t, "PUT /"+index, `{"settings": {"auto_expand_replicas": "0-all"}}`)
		c.Call(t, "PUT /"+index+"/_doc/1", `{"kept": true}`)
	}
	c.Namespace.SetPassword(t, "reader", "a:b \"c\" ü\n")
	c.Edit(t, "users: [{name: reader, secretName: reader, roles: [public-reader]}], "+readerRole("read"))
	c.Settle(t)
	return readerBinding(t, c)
}

func statusFor(t *testing.T, binding map[string]string, pod corev1.Pod, line, body string) int {
	t.Helper()
	_, err := searchtest.NewClient(binding).Do(t.Context(), 20*time.Second, pod.Status.PodIP, line, body)
	if refusal, is := errors.AsType[searchtest.StatusError](err); is {
		return refusal.Status
	}
	harness.Must(t, err)
	return http.StatusOK
}

func expectReadsOnly(t *testing.T, reader map[string]string, pod corev1.Pod) {
	t.Helper()
	expectEqual(t, "the status of a read", statusFor(t, reader, pod, "GET /public/_doc/1?preference=_local", ""), http.StatusOK)
	for _, line := range []string{"GET /private/_doc/1", "PUT /public/_doc/2", "PUT /reader", "DELETE /public", "GET /_nodes"} {
		body := map[bool]string{true: "{}"}[strings.HasPrefix(line, "PUT")]
		expectEqual(t, "the status of "+line, statusFor(t, reader, pod, line, body), http.StatusForbidden)
	}
}

func TestSearchAccess(t *testing.T) { searchtest.OnEach(t, changeAccess) }

func changeAccess(t *testing.T, e searchtest.Engine) {
	c := searchtest.Watched(t, harness.NewNamespace(t), "db")
	c.Namespace.SetPassword(t, "mine", "first")
	harness.Must(t, c.TryCreate(e.Fields(t, "nodeSets: [{name: all, members: 2}], auth: {secretName: mine}")))
	c.StartLedger(t)
	pods, reader := c.Pods(t), addReader(t, c)
	logsIn := func(t *testing.T, binding map[string]string, status int) {
		t.Helper()
		for _, pod := range pods {
			expectEqual(t, "the status for "+binding["username"], statusFor(t, binding, pod, "GET /public/_doc/1", ""), status)
		}
	}
	step := func(name string, work func(t *testing.T)) {
		c.Step(t, name, func(t *testing.T) {
			work(t)
			c.Settle(t)
			expectSamePods(t, c.Cluster, pods)
		})
	}

	step("a new password works once the cluster is Ready", func(t *testing.T) {
		old := c.LiveBinding()()
		c.Namespace.SetPassword(t, "mine", "second")
		awaitOutput(t, "the binding's password", "second", func() string { return c.LiveBinding()()["password"] })
		c.Edit(t, "deletionPolicy: Delete") // So that Ready is about a later look.
		c.AwaitCondition(t, harness.Ready, true)
		logsIn(t, c.LiveBinding()(), http.StatusOK)
		logsIn(t, old, http.StatusUnauthorized)
	})
	step("with an overlap, both work", func(t *testing.T) {
		c.Edit(t, "auth: {overlap: 30s}")
		c.Settle(t)
		old := readerBinding(t, c)
		c.Namespace.SetPassword(t, "reader", "next")
		awaitOutput(t, "the binding's password", "next", func() string { return readerBinding(t, c)["password"] })
		for _, binding := range []map[string]string{reader, old, readerBinding(t, c)} {
			logsIn(t, binding, http.StatusOK)
		}
		harness.Await(t, "the old password to end", func() error {
			return harness.Says(fmt.Sprint(statusFor(t, old, pods[0], "GET /public/_doc/1", "")), "401")
		})
		c.Settle(t)
		reader["password"] = "next"
		logsIn(t, reader, http.StatusOK)
	})
	step("mistakes are named", func(t *testing.T) {
		c.Edit(t, "users: [{name: reader, secretName: reader, roles: [no-such-role]}]")
		c.AwaitCondition(t, harness.Stalled, true, "reader", "no-such-role")
		builtIn := map[string]string{"Elasticsearch": "editor", "OpenSearch": "readall"}[e.Distribution]
		c.Edit(t, fmt.Sprintf("users: [{name: reader, secretName: reader, roles: [%s]}], roles: [{name: %[1]s}]", builtIn))
		c.AwaitCondition(t, harness.Stalled, true, builtIn+".* one of "+e.Distribution+"'s own")
		expectEqual(t, "the status of a read", statusFor(t, reader, pods[0], "GET /private/_doc/1", ""), http.StatusForbidden)
		c.Edit(t, "roles: null")
		c.Namespace.SetPassword(t, "reader", strings.Repeat("long", 20))
		c.AwaitCondition(t, harness.Stalled, true, "more than 72 bytes")
		c.Edit(t, "users: null, roles: null")
	})
	logsIn(t, reader, http.StatusUnauthorized)

	watch := c.WatchCertificates(t, func(pod corev1.Pod) string { return pod.Status.PodIP + ":9200" })
	step("certificates are renewed", func(t *testing.T) {
		c.Edit(t, "tls: {lifetime: 1m}")
		watch.Await(t, 3*time.Minute, len(pods), "two renewals", renewedTwice)
		c.Edit(t, "tls: null")
	})
	step("an outside address", func(t *testing.T) {
		c.Edit(t, "expose: {type: LoadBalancer}")
		harness.Await(t, "a client that verifies it", func() error {
			binding := maps.Clone(c.LiveBinding()())
			binding["host"] = c.Namespace.Kubectl(t, "get", "service", "db-search", "-o", "jsonpath={.status.loadBalancer.ingress[0].ip}")
			_, err := searchtest.NewClient(binding).Do(t.Context(), time.Second, binding["host"], "GET /public/_doc/1", "")
			return err
		})
	})
	step("the user's own certificate", func(t *testing.T) {
		c.Namespace.SetSecret(t, "certificate", harness.NewCertificate(t, "theirs", c.Client(t).Service()))
		c.Edit(t, "tls: {secretName: certificate}")
		watch.Await(t, notice+harness.Deadline, len(pods), "their certificate", lastIssuedBy("theirs"))
	})
	c.Step(t, "a node restarts with it", func(t *testing.T) {
		harness.DeletePods(t, pods[0])
		pod := harness.AwaitSuccessor(t, pods[0])
		c.Settle(t)
		log, err := harness.Logs(pod, nil)
		if harness.Must(t, err); strings.Contains(log, "insecure file permissions") {
			t.Fatal("the server warns of its config folder")
		}
	})
}

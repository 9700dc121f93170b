package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Cluster is an Object that has members.
type Cluster struct {
	Object
	describeEngines func() string
}

// Cluster names a cluster, which need not exist yet. A dump includes what describeEngines returns.
func (n *Namespace) Cluster(kind Kind, name string, describeEngines func() string) *Cluster {
	c := &Cluster{Kind: kind, Namespace: n, Name: name, describeEngines: describeEngines}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.clusters = append(n.clusters, c)
	return c
}

// Step is the Step of the cluster's namespace.
func (c *Cluster) Step(t *testing.T, name string, step func(t *testing.T)) {
	t.Helper()
	c.Namespace.Step(t, name, step)
}

// Edit merges fields into the spec.
func (c *Cluster) Edit(t *testing.T, fields string) {
	t.Helper()
	Must(t, c.TryEdit(fields))
}

// HelmWait installs or upgrades the cluster chart with the spec's fields, and returns when Helm's wait does.
func (c *Cluster) HelmWait(t *testing.T, verb, fields string) {
	t.Helper()
	values := filepath.Join(t.TempDir(), "values.yaml")
	Must(t, os.WriteFile(values, fmt.Appendf(nil, "{kind: %s, spec: {%s}}", c.Kind.Name, fields), 0o600))
	Helm(t, verb, c.Name, Path("charts/drover-cluster"), "-n", c.Namespace.Name, "-f", values, "--wait", "--timeout=2m")
}

// Status returns the status as it is now.
func (c *Cluster) Status(t *testing.T) Status {
	t.Helper()
	state, err := c.Read()
	Must(t, err)
	return state.Status
}

// Expect is State.Expect on a fresh reading.
func (o Object) Expect(condition string, value bool, patterns ...string) error {
	state, err := o.Read()
	if err != nil {
		return err
	}
	return state.Expect(condition, value, patterns...)
}

// AwaitCondition waits until Expect holds.
func (o Object) AwaitCondition(t *testing.T, condition string, value bool, patterns ...string) {
	t.Helper()
	Await(t, fmt.Sprintf("%s=%t on %s", condition, value, o.Name), func() error { return o.Expect(condition, value, patterns...) })
}

// AwaitCondition also has the plugin explain a cause that keeps the cluster from being Ready.
func (c *Cluster) AwaitCondition(t *testing.T, condition string, value bool, patterns ...string) {
	t.Helper()
	if c.Object.AwaitCondition(t, condition, value, patterns...); len(patterns) > 0 && condition != Available && value != (condition == Ready) {
		c.expectExplained(t, patterns)
	}
}

// AwaitTrouble waits until Ready is False for the given cause. A trouble may pass, so it must not be Stalled.
func (c *Cluster) AwaitTrouble(t *testing.T, causes ...string) {
	t.Helper()
	Await(t, "status to name the cause", func() error {
		state, err := c.Read()
		if err != nil {
			return err
		}
		if state.Expect(Stalled, true) == nil {
			t.Fatalf("Stalled over something that may pass:%s", state.Status.Summary())
		}
		return state.Expect(Ready, false, causes...)
	})
	c.expectExplained(t, causes)
}

// AwaitStopped waits until status says that the cluster is stopped, and requires that it has no pods.
func (c *Cluster) AwaitStopped(t *testing.T) {
	t.Helper()
	c.AwaitCondition(t, Ready, false, "is stopped")
	c.AwaitCondition(t, Reconciling, false)
	if pods := c.Pods(t); len(pods) > 0 {
		t.Fatalf("status says that %s is stopped, but %s is still there", c.Name, pods[0].Name)
	}
}

// ExpectRefusal makes an edit that either the API server or status must refuse, naming the cause.
func (c *Cluster) ExpectRefusal(t *testing.T, fields, cause string) {
	t.Helper()
	if err := c.TryEdit(fields); err != nil {
		ExpectInvalid(t, err, cause)
		return
	}
	c.AwaitCondition(t, Stalled, true, cause)
}

// ExpectInvalid requires err to be the API server's refusal, naming the cause.
func ExpectInvalid(t *testing.T, err error, cause string) {
	t.Helper()
	if !apierrors.IsInvalid(err) || !regexp.MustCompile("(?i)"+cause).MatchString(err.Error()) {
		t.Fatalf("want a refusal that matches %q, got: %v", cause, err)
	}
}

// Binding returns the entries of the binding Secret.
func (c *Cluster) Binding() (map[string]string, error) {
	name := c.Name + "-" + c.Kind.Suffix
	secret, err := Kube.CoreV1().Secrets(c.Namespace.Name).Get(context.Background(), name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the binding: %w", err)
	}
	entries := map[string]string{}
	for key, value := range secret.Data {
		entries[key] = string(value)
	}
	return entries, nil
}

//go:build e2e

package e2e

import (
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

// Each tool's return is followed by a single look at the servers, with no waiting.
func TestCoreWaitingToolsReturnOnlyOnAMatch(t *testing.T) {
	t.Parallel()
	namespace := harness.NewNamespace(t)
	c := redistest.Watched(t, namespace, "db")
	kubectlWait := func(t *testing.T) {
		t.Helper()
		namespace.Kubectl(t, "wait", "--for=condition=Ready", "rediscluster/"+c.Name, "--timeout=2m")
	}
	expectMatch := func(t *testing.T) {
		t.Helper()
		if _, err := c.Matches(); err != nil {
			t.Fatal("the wait returned early:", err)
		}
	}

	c.HelmWait(t, "install", redistest.Spec{Shards: 2, Members: 1}.Fields(t))
	expectMatch(t)
	c.StartLedger(t)

	c.Step(t, "helm upgrade", func(t *testing.T) {
		c.HelmWait(t, "upgrade", redistest.Spec{Shards: 2, Members: 2}.Fields(t))
		expectMatch(t)
	})
	c.Step(t, "kubectl wait after a setting", func(t *testing.T) {
		c.Edit(t, "config: {slowlog-max-len: 77}")
		kubectlWait(t)
		expectSetting(t, c, "slowlog-max-len", "77")
	})
	c.Step(t, "kubectl wait after scaling", func(t *testing.T) {
		c.Edit(t, "shards: 1")
		kubectlWait(t)
		expectMatch(t)
		c.Settle(t)
	})
}

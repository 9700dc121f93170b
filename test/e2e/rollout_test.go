//go:build e2e

package e2e

import (
	"strconv"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestCoreRollingRestart(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 3, Members: 2})
	before := c.Settle(t)
	c.Operate(t, "restart", "type: Restart").AwaitEnd(t, harness.Ready)
	expectAllRestarted(t, before, c.Settle(t))
}

func TestUpgrade(t *testing.T) {
	t.Parallel()
	redistest.Redis88.Image(t)
	c := redistest.Start(t, redistest.Spec{Shards: 3, Members: 2})
	before := c.Settle(t)
	c.Edit(t, "version: "+redistest.Redis88.Version)
	upgraded := c.Settle(t)
	expectAllRestarted(t, before, upgraded)

	c.Step(t, "a downgrade is refused", func(t *testing.T) {
		c.ExpectRefusal(t, "version: "+redistest.Redis72.Version, `downgrade|8\.8`)
		expectServing(t, c)
		expectNoRestart(t, upgraded, c.Survey(t))
	})
	c.Step(t, "healing goes on under the accepted spec", func(t *testing.T) {
		old := c.Survey(t).Replicas()[0]
		harness.DeletePods(t, old.Pod)
		expectEqual(t, "the new pod's image", harness.AwaitSuccessor(t, old.Pod).Spec.Containers[0].Image, old.Pod.Spec.Containers[0].Image)
		c.Edit(t, "version: "+redistest.Redis88.Version)
		expectSameMembers(t, before, c.Settle(t))
	})
}

func TestChangingSettings(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 1, Members: 2})
	// change returns the members before and after an edit.
	change := func(t *testing.T, fields string) (before, after redistest.Survey) {
		t.Helper()
		before = c.AwaitReady(t)
		c.Edit(t, fields)
		return before, c.Settle(t)
	}

	c.Step(t, "live settings restart nothing", func(t *testing.T) {
		before, after := change(t, `config: {slowlog-max-len: 321, activerehashing: false,
			proto-max-bulk-len: 1000000000, latency-tracking-info-percentiles: [50, 90]}`)
		expectNoRestart(t, before, after)
		expectSetting(t, c, "slowlog-max-len", "321")
		expectSetting(t, c, "activerehashing", "no")
		expectSetting(t, c, "proto-max-bulk-len", "1000000000")
		expectSetting(t, c, "latency-tracking-info-percentiles", "50 90")
	})
	c.Step(t, "a removed setting returns to its default", func(t *testing.T) {
		before, after := change(t, "config: {slowlog-max-len: null}")
		expectNoRestart(t, before, after)
		expectSetting(t, c, "slowlog-max-len", "128")
	})
	c.Step(t, "a setting that needs a restart rolls", func(t *testing.T) {
		before, after := change(t, "config: {io-threads: 2}")
		expectAllRestarted(t, before, after)
		expectSetting(t, c, "io-threads", "2")
	})
	c.Step(t, "resources and the pod template roll", func(t *testing.T) {
		before, after := change(t, `config: null, resources: {limits: {memory: 256Mi}},
			podTemplate: {metadata: {annotations: {example.com/team: blue}}}`)
		expectAllRestarted(t, before, after)
		expectSetting(t, c, "io-threads", "1")
		for _, m := range after {
			expectEqual(t, "the annotation of "+m.Pod.Name, m.Pod.Annotations["example.com/team"], "blue")
			if size, _ := strconv.Atoi(m.Info["maxmemory"]); size < 128<<20 || size > 192<<20 {
				t.Fatalf("maxmemory of %s is %s under a limit of 256Mi", m.Pod.Name, m.Info["maxmemory_human"])
			}
		}
	})
}

func TestPaused(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 1, Members: 1})
	before := c.Settle(t)

	c.Edit(t, "paused: true, membersPerShard: 2, config: {slowlog-max-len: 55}")
	c.AwaitCondition(t, harness.Ready, false, "pause")
	harness.Hold(t, quietPeriod, "status goes on reporting", func() error { return c.Expect(harness.Available, true) })
	expectNoRestart(t, before, c.Survey(t))
	expectSetting(t, c, "slowlog-max-len", "128")

	c.Edit(t, "paused: false")
	c.Settle(t)
	expectSetting(t, c, "slowlog-max-len", "55")
}

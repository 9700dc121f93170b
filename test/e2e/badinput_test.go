//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestCoreBadInput(t *testing.T) {
	t.Parallel()
	spec := redistest.Spec{Shards: 1, Members: 2}
	c := redistest.Start(t, spec)
	before := c.Settle(t)

	for _, bad := range []struct{ name, edit, cause, correction string }{
		{"no shards", "shards: 0", "shards", "shards: 1"},
		{"unknown setting", "config: {no-such-setting: 1}", "no-such-setting", "config: null"},
		{"owned setting", "config: {cluster-enabled: false}", "cluster-enabled", "config: null"},
		{"newline in a value", `config: {maxmemory-policy: "noeviction\nappendonly no"}`, "maxmemory-policy", "config: null"},
		{"misspelt podTemplate field", "podTemplate: {spec: {nodeSelecter: {disk: fast}}}", "nodeSelecter", "podTemplate: null"},
	} {
		c.Step(t, bad.name, func(t *testing.T) {
			c.ExpectRefusal(t, bad.edit, bad.cause)
			expectServing(t, c)
			c.Edit(t, bad.correction)
			expectSameMembers(t, before, c.Settle(t))
			expectSetting(t, c, "appendonly", "yes")
		})
	}
	c.Step(t, "name too long", func(t *testing.T) {
		tooLong := harness.Object{Kind: redistest.Kind, Namespace: c.Namespace, Name: strings.Repeat("n", 41)}
		harness.ExpectInvalid(t, tooLong.TryCreate(spec.Fields(t)), "40 characters")
		longest := redistest.Watched(t, c.Namespace, strings.Repeat("n", 40))
		longest.Create(t, redistest.Spec{Shards: 1, Members: 1})
		longest.AwaitReady(t)
	})
}

func TestForeignObjectIsLeftAlone(t *testing.T) {
	t.Parallel()
	namespace := harness.NewNamespace(t)
	const taken = "db-rediscluster"
	namespace.Kubectl(t, "create", "service", "clusterip", taken, "--tcp=80")
	version := func() string {
		return namespace.Kubectl(t, "get", "service", taken, "-o", "jsonpath={.metadata.uid}/{.metadata.resourceVersion}")
	}
	before := version()

	c := redistest.Watched(t, namespace, "db")
	c.Create(t, redistest.Spec{Shards: 1, Members: 1})
	c.AwaitCondition(t, harness.Stalled, true, taken)
	harness.Hold(t, quietPeriod, "the name stays taken", func() error { return c.Expect(harness.Ready, false) })
	expectEqual(t, "the foreign Service's version", version(), before)

	namespace.Kubectl(t, "delete", "service", taken)
	c.AwaitReady(t)
	expectBindingServes(t, c)
}

func TestBadSpecIsEscaped(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 2, Members: 2})
	before := c.Settle(t)
	repository, _, _ := strings.Cut(redistest.Redis72.Image(t), ":")

	for _, bad := range []struct{ name, edit, cause, revert string }{
		{"wrong image tag", `image: "` + repository + `:no-such-tag"`, "no-such-tag", "image: null"},
		{"impossible node selector", "podTemplate: {spec: {nodeSelector: {disk: none}}}", "affinity|selector", "podTemplate: null"},
	} {
		c.Step(t, bad.name, func(t *testing.T) {
			primaries := c.Survey(t).Primaries()
			c.Edit(t, bad.edit)
			c.AwaitTrouble(t, bad.cause, "db-shard-")
			harness.Hold(t, quietPeriod, "the cluster serves", func() error { return c.Expect(harness.Available, true) })
			expectNoRestart(t, primaries, c.Survey(t).Primaries())
			expectServing(t, c)
			c.Edit(t, bad.revert)
			expectSameMembers(t, before, c.Settle(t))
		})
	}
	c.Step(t, "value that the server rejects", func(t *testing.T) {
		c.Edit(t, "config: {maxmemory-policy: whatever}")
		c.AwaitCondition(t, harness.Stalled, true, "maxmemory-policy", "must be one of")
		expectServing(t, c)
		c.Edit(t, "config: null")
		expectSameMembers(t, before, c.Settle(t))
	})
}

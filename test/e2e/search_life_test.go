//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/searchtest"
)

func TestSearchGrowsAndShrinks(t *testing.T) { searchtest.OnEach(t, growAndShrink) }

func growAndShrink(t *testing.T, e searchtest.Engine) {
	const closed = "example.com/closed=true:NoSchedule"
	c := e.Start(t, oneNode)
	c.Call(t, "PUT /everywhere", `{"settings": {"auto_expand_replicas": "0-all"}}`)
	c.Call(t, "PUT /nearly", `{"settings": {"auto_expand_replicas": "0-9"}}`) // Elasticsearch frees only 0-all from the rule of zones.
	scale := func(t *testing.T, members int) {
		c.Namespace.Kubectl(t, "scale", c.Argument(), fmt.Sprint("--replicas=", members))
		expectEqual(t, "the nodes", len(c.Settle(t)), members)
	}

	c.Step(t, "to four, on uneven zones", func(t *testing.T) {
		nodes := harness.Nodes(t)
		first := slices.IndexFunc(nodes, func(node corev1.Node) bool { return node.Name == c.Pods(t)[0].Spec.NodeName })
		defer harness.Taint(t, nodes[first].Name, closed)()
		defer harness.Taint(t, nodes[(first+1)%len(nodes)].Name, closed)()
		scale(t, 4)
		c.AwaitAdvice(t, "has 3 of its 4 copies")
	})
	c.Step(t, "to three", func(t *testing.T) {
		scale(t, 3)
		awaitClaims(t, c.Cluster, 3)
	})
	c.Step(t, "a roll, with an index that has no room for its replica", func(t *testing.T) {
		c.Call(t, "PUT /"+searchtest.Cramped, `{"settings": {"index.routing.allocation.require._name": "db-search-all-1"}}`)
		c.AwaitAdvice(t, "index cramped has 1 of its 2 copies.*filters")
		restart := c.Operate(t, "restart", "type: Restart")
		harness.AwaitWithin(t, searchtest.Deadline, "the roll", func() error { return restart.Expect(harness.Ready, true) })
		c.Call(t, "DELETE /"+searchtest.Cramped, "")
		c.Settle(t)
	})
	c.Step(t, "shards wait for a slow restart", func(t *testing.T) {
		delays := func() string { return c.Call(t, "GET /"+searchtest.Index+"/_settings/index.unassigned.*", "") }
		c.Call(t, "PUT /"+searchtest.Index+"/_settings", `{"auto_expand_replicas": false, "number_of_replicas": 1}`)
		slow := c.Pod(t, "db-search-all-0")
		untaint := harness.Taint(t, slow.Spec.NodeName, closed)
		harness.DeletePods(t, slow)
		harness.Await(t, "a longer delay", func() error { return harness.Says(delays(), "301s") })
		untaint()
		c.Settle(t)
		awaitOutput(t, "the index's settings", "{}", delays)
	})
	c.Step(t, "a lost volume", func(t *testing.T) {
		harness.DeleteWithVolumes(t, c.Pod(t, "db-search-all-2"))
		c.AwaitCondition(t, harness.Ready, false)
		c.Settle(t)
	})
}

// buildPlugin is run in a node's pod, whose image has a compiler. It prints an archive in base64.
const buildPlugin = `set -e; cd "$(mktemp -d)"; home=/usr/share/%[1]s
	echo 'package example; public class Empty extends org.%[1]s.plugins.Plugin {}' >Empty.java
	$home/jdk/bin/javac -proc:none -cp "$home/lib/*" -d . Empty.java
	$home/jdk/bin/jar cf empty.jar example
	printf '%%s\n' name=empty description=empty version=1 classname=example.Empty java.version=17 %[1]s.version=%[2]s >plugin-descriptor.properties
	$home/jdk/bin/jar cMf empty.zip empty.jar plugin-descriptor.properties
	base64 -w0 empty.zip`

func TestSearchPluginOutlivesItsSource(t *testing.T) { searchtest.OnEach(t, keepPlugin) }

func keepPlugin(t *testing.T, e searchtest.Engine) {
	c := e.Start(t, oneNode)
	built := c.Namespace.Kubectl(t, "exec", c.Pods(t)[0].Name, "--", "bash", "-c", fmt.Sprintf(buildPlugin, e.Program(), e.Version))
	archive, err := base64.StdEncoding.DecodeString(built[strings.LastIndex(built, "\n")+1:])
	harness.Must(t, err)
	c.Namespace.SetSecret(t, "source", map[string]string{"empty.zip": string(archive)})
	c.Edit(t, `plugins: ["file:///source/empty.zip"], nodeSets: [{name: all, members: 1, podTemplate: {spec: {
		volumes: [{name: source, secret: {secretName: source, optional: true}}],
		containers: [{name: engine, volumeMounts: [{name: source, mountPath: /source}]}]}}}]`)
	expectInstalled := func() {
		t.Helper()
		c.Settle(t)
		if plugins := c.Call(t, "GET /_nodes/plugins?filter_path=nodes.*.plugins.name", ""); !strings.Contains(plugins, `"empty"`) {
			t.Fatalf("the plugins are %s", plugins)
		}
	}
	expectInstalled()

	c.Namespace.Kubectl(t, "delete", "secret", "source")
	pod := c.Pods(t)[0]
	harness.DeletePods(t, pod)
	harness.AwaitSuccessor(t, pod)
	expectInstalled()
}

//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/searchtest"
)

const oneNode = "nodeSets: [{name: all, members: 1}]"

func TestSearchImageWithoutSecurity(t *testing.T) {
	harness.NeedLab(t, "has an image with no plugins")
	c := searchtest.Watched(t, harness.NewNamespace(t), "db")
	harness.Must(t, c.TryCreate(searchtest.Bare.Shortest(t)))
	c.AwaitCondition(t, harness.Stalled, true, "security plugin", `auth\.disabled`)
	expectEqual(t, "health", c.Status(t).Health, "unknown")
	c.Edit(t, "auth: {disabled: true}")
	c.AwaitReady(t)
}

func TestCoreSearchOnOneNode(t *testing.T) { searchtest.OnEach(t, changeOneNode) }

func changeOneNode(t *testing.T, e searchtest.Engine) {
	c := e.Start(t, oneNode)
	expectColumns(t, c.Cluster, map[string]string{"READY": "True", "HEALTH": "green", "MEMBERS": "1", "VERSION": e.Version})

	c.Step(t, "a user comes with no restart", func(t *testing.T) {
		before := c.Pods(t)
		expectReadsOnly(t, addReader(t, c), before[0])
		expectSamePods(t, c.Cluster, before)
	})
	c.Step(t, "a config change and a keystore entry, with a short outage", func(t *testing.T) {
		c.Namespace.Kubectl(t, "create", "secret", "generic", "seed", "--from-literal=keystore.seed=abcdefghijklmnopqrst")
		c.Edit(t, `config: {node.attr.rack: "a: [b] #c"}, keystore: [{secretName: seed}]`)
		c.AwaitCondition(t, harness.Available, false)
		c.Settle(t)
		if attributes := c.Call(t, "GET /_cat/nodeattrs", ""); !strings.Contains(attributes, "a: [b] #c") {
			t.Fatalf("the node's attributes are:\n%s", attributes)
		}
		if events := c.Namespace.Kubectl(t, "events", "--for", "searchcluster/"+c.Name); !strings.Contains(events, "the cluster is down until it is back") {
			t.Fatalf("no Event announces the outage:\n%s", events)
		}
	})
	c.Step(t, "bad input", func(t *testing.T) {
		for _, bad := range [][3]string{
			{"config: {path.data: /tmp}", "owned by Drover", "config: {path.data: null}"},
			{"nodeSets: [{name: all, members: 1, roles: [data]}]", "role master", oneNode},
			{"nodeSets: [{name: all, members: 1, storage: {ephemeral: true}}]", "masters need volumes", oneNode},
			{"version: 1.3.0", "version", "version: " + e.Version},
		} {
			c.ExpectRefusal(t, bad[0], bad[1])
			c.Edit(t, bad[2])
		}
		c.Operate(t, "switch", "type: Switchover").AwaitCondition(t, harness.Stalled, true, "elect their master")
		c.Settle(t)
	})
}

func TestSearchRejectedConfigAndRenaming(t *testing.T) { searchtest.OnEach(t, rejectAndRename) }

func rejectAndRename(t *testing.T, e searchtest.Engine) {
	c := e.Start(t, "nodeSets: [{name: old, members: 1}]")
	uuid := c.Settle(t)[0].ClusterUUID
	c.Step(t, "a setting that the server does not know", func(t *testing.T) {
		c.Edit(t, "config: {no.such.setting: 1}")
		c.AwaitCondition(t, harness.Stalled, true, `unknown setting \[no.such.setting\]`)
		c.Edit(t, "config: null")
		c.Settle(t)
	})
	c.Step(t, "the only node set is renamed", func(t *testing.T) {
		c.Edit(t, "nodeSets: [{name: new, members: 1}]")
		expectEqual(t, "the cluster's UUID", c.Settle(t)[0].ClusterUUID, uuid)
		awaitClaims(t, c.Cluster, 1)
	})
}

func TestSearchScaling(t *testing.T) { searchtest.OnEach(t, scaleNodeSets) }

func scaleNodeSets(t *testing.T, e searchtest.Engine) {
	harness.NeedLab(t, "kills a node")
	c := e.Start(t, nodeSets(3, 3))
	c.Call(t, "PUT /_cluster/settings", `{"persistent": {"cluster.routing.allocation.exclude._name": "someone-else"}}`)
	const leaver = "db-search-data-2"

	c.Step(t, "masters go to one", func(t *testing.T) {
		c.Edit(t, nodeSets(1, 3))
		c.Settle(t)
	})
	c.Step(t, "a drain that cannot finish, whose node is killed", func(t *testing.T) {
		c.Call(t, "PUT /pinned", `{"settings": {"number_of_replicas": 0, "index.routing.allocation.require._name": "`+leaver+`"}}`)
		c.Call(t, "PUT /pinned/_doc/only", `{"kept": true}`)
		leaving := c.Pod(t, leaver)
		c.Edit(t, "nodeSets: [{name: masters, members: 1, roles: [master]}, {name: data, members: 2, roles: [data], resources: {limits: {memory: 1100Mi}}}]")
		harness.AwaitWithin(t, searchtest.Deadline, "status to name the index", func() error {
			return c.Expect(harness.Ready, false, "index pinned cannot leave "+leaver)
		})
		expectEqual(t, "the UID of the leaving pod, which is not rolled", c.Pod(t, leaver).UID, leaving.UID)

		untaint := harness.Taint(t, leaving.Spec.NodeName, "example.com/closed=true:NoSchedule")
		harness.Kill(t, leaving)
		harness.DeletePods(t, leaving)
		harness.AwaitSuccessor(t, leaving)
		expectKept := func() error {
			if claims := c.Namespace.Claims(t); len(claims) != 4 || claims[2].DeletionTimestamp != nil {
				return errors.New("its claim is going")
			}
			return c.Expect(harness.Ready, false)
		}
		harness.Hold(t, 2*quietPeriod, "an absent node is not taken for empty", expectKept)
		master := c.Pod(t, "db-search-masters-0")
		harness.Signal(t, master, "java", "STOP")
		harness.Hold(t, quietPeriod, "an API that does not answer means wait", expectKept)
		harness.Signal(t, master, "java", "CONT")
		untaint()

		c.Call(t, "PUT /pinned/_settings", `{"index.routing.allocation.require._name": null}`)
		for _, m := range c.Settle(t).In("data") {
			expectEqual(t, "the memory limit of "+m.Pod.Name, m.Pod.Spec.Containers[0].Resources.Limits.Memory().String(), "1100Mi")
		}
		awaitClaims(t, c.Cluster, 3)
		c.Call(t, "GET /pinned/_doc/only", "")
	})
	c.Step(t, "data nodes go to one, and masters back to three", func(t *testing.T) {
		c.Edit(t, "nodeSets: [{name: masters, members: 3, roles: [master]}, {name: data, members: 1, roles: [data], resources: {limits: {memory: 1100Mi}}}]")
		c.Settle(t)
		awaitClaims(t, c.Cluster, 4)
		harness.Await(t, "Drover's exclusions to go, and the user's to stay", func() error {
			settings := c.Call(t, "GET /_cluster/settings?flat_settings=true", "") +
				c.Call(t, "GET /_cluster/state/metadata?filter_path=metadata.cluster_coordination.voting_config_exclusions", "")
			if strings.Contains(settings, "db-search") || strings.Contains(settings, "awareness") || !strings.Contains(settings, `"someone-else"`) {
				return errors.New(settings)
			}
			return nil
		})
	})
}

// The lab has no security plugin for a later OpenSearch.
func TestSearchUpgrade(t *testing.T) {
	t.Run("Elasticsearch", func(t *testing.T) { upgradeSearch(t, searchtest.Elasticsearch, "10.0.0") })
	t.Run("OpenSearch", func(t *testing.T) { upgradeSearch(t, searchtest.Bare, "4.0.0") })
}

func upgradeSearch(t *testing.T, e searchtest.Engine, nextMajor string) {
	c := e.Start(t, nodeSets(3, 2))
	before, older, later := c.Settle(t), e.Version, e.Later
	c.Edit(t, e.Release(t, later))

	var upgraded string
	harness.AwaitWithin(t, searchtest.Deadline, "the first upgraded node", func() error {
		for line := range strings.Lines(c.Call(t, "GET /_cat/nodes?h=name,version", "")) {
			if name, version, _ := strings.Cut(line, " "); strings.Contains(version, later) {
				upgraded = name
				return nil
			}
		}
		return errors.New("none has joined")
	})
	// Its primary is on the new version, so its replica has nowhere to go until another node is.
	c.Call(t, "PUT /midway", `{"settings": {"number_of_replicas": 0, "index.routing.allocation.require._name": "`+upgraded+`"}}`)
	c.Call(t, "PUT /midway/_settings", `{"number_of_replicas": 1, "index.routing.allocation.require._name": null}`)

	at := slices.IndexFunc(before.In("masters"), func(m searchtest.Member) bool { return m.Master != m.Pod.Name })
	evicted := before.In("masters")[at].Pod
	harness.DeletePods(t, evicted)
	if image := harness.AwaitSuccessor(t, evicted).Spec.Containers[0].Image; !strings.HasSuffix(image, older) {
		t.Fatalf("a master that was evicted early returns on %s", image)
	}

	after := c.Settle(t)
	for _, master := range after.In("masters") {
		for _, data := range after.In("data") {
			if master.Pod.CreationTimestamp.Before(&data.Pod.CreationTimestamp) {
				t.Fatalf("%s was upgraded before %s", master.Pod.Name, data.Pod.Name)
			}
		}
	}
	expectEqual(t, "the cluster's UUID", after[0].ClusterUUID, before[0].ClusterUUID)
	c.ExpectRefusal(t, e.Release(t, older), fmt.Sprintf("no downgrade to %s", older))
	c.ExpectRefusal(t, "version: "+nextMajor, "cannot open index .*, which version "+older[:1]+" created")
}

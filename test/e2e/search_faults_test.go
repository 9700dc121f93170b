//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/searchtest"
)

func nodeSets(masters, data int) string {
	return fmt.Sprintf("nodeSets: [{name: masters, members: %d, roles: [master]}, {name: data, members: %d, roles: [data]}]", masters, data)
}

func TestSearchFaults(t *testing.T) { searchtest.OnEach(t, breakSearch) }

func breakSearch(t *testing.T, e searchtest.Engine) {
	harness.NeedLab(t, "stops processes")
	c := e.Start(t, nodeSets(3, 2))
	reader := addReader(t, c)
	first := c.Settle(t)
	expectSameNodes := func(t *testing.T, after searchtest.Survey) {
		t.Helper()
		for i, m := range after {
			expectEqual(t, "the cluster UUID on "+m.Pod.Name, m.ClusterUUID, first[i].ClusterUUID)
			expectEqual(t, "the node ID of "+m.Pod.Name, m.NodeID, first[i].NodeID)
		}
	}

	c.Step(t, "pods return while it is red, masterless, and without the operator", func(t *testing.T) {
		c.Call(t, "PUT /nowhere?wait_for_active_shards=0", `{"settings": {"index.routing.allocation.require._name": "nobody"}}`)
		c.AwaitCondition(t, harness.Available, false, "red", "nowhere")
		expectEqual(t, "health", c.Status(t).Health, "red")

		masters, data := first.In("masters").Pods(), first.In("data").Pods()
		var resume []func()
		for _, pod := range masters[1:] {
			harness.Signal(t, pod, "java", "STOP")
			resume = append(resume, func() { harness.Signal(t, pod, "java", "CONT") })
		}
		c.AwaitCondition(t, harness.Available, false, "master")
		harness.Await(t, "the API to answer 503", func() error {
			_, err := c.Client(t).Do(t.Context(), 5*time.Second, masters[0].Status.PodIP, "GET /_cluster/health?master_timeout=1s", "")
			if refusal, _ := errors.AsType[searchtest.StatusError](err); refusal.Status != http.StatusServiceUnavailable {
				return errors.Join(errors.New("it does not"), err)
			}
			return c.Expect(harness.Available, false, "no master")
		})
		expectEqual(t, "health", c.Status(t).Health, "unknown")
		expectReadsOnly(t, reader, data[0])

		harness.DeletePods(t, data[0])
		harness.AwaitSuccessor(t, data[0])
		start := harness.StopOperator(t)
		harness.DeletePods(t, data[1])
		harness.AwaitSuccessor(t, data[1])
		for _, undo := range resume {
			undo()
		}
		c.Call(t, "DELETE /nowhere?ignore_unavailable=true", "")
		harness.AwaitWithin(t, searchtest.Deadline, "green with no operator", func() error { _, err := c.Matches(); return err })
		start()
		expectSameNodes(t, c.Settle(t))
		expectEqual(t, "health", c.Status(t).Health, "green")
	})
	c.Step(t, "all masters are deleted together", func(t *testing.T) {
		masters := c.Survey(t).In("masters").Pods()
		harness.DeletePods(t, masters...)
		for _, pod := range masters {
			harness.AwaitSuccessor(t, pod)
		}
		expectSameNodes(t, c.Settle(t))
	})
	c.Step(t, "a node that lost its volume is refilled, and a lost shard waits for consent", func(t *testing.T) {
		victim := c.Survey(t).In("data")[0].Pod
		c.Call(t, "PUT /single", fmt.Sprintf(`{"settings": {"number_of_replicas": 0, "index.routing.allocation.require._name": %q}}`, victim.Name))
		harness.DeleteWithVolumes(t, victim)
		c.AwaitCondition(t, harness.Stalled, true, "index single", "AcceptDataLoss")
		c.Operate(t, "shard", fmt.Sprintf("type: AcceptDataLoss, confirm: %q", c.Status(t).DataLossToken)).AwaitEnd(t, harness.Ready)
		c.Settle(t)
		if shards := c.Call(t, "GET /_cat/shards/"+searchtest.Index, ""); strings.Count(shards, victim.Name) != 3 {
			t.Fatalf("%s does not have a copy of each shard:\n%s", victim.Name, shards)
		}
	})
	c.Step(t, "all master volumes are gone", func(t *testing.T) {
		c.Ledger.Stop()
		harness.DeleteWithVolumes(t, c.Survey(t).In("masters").Pods()...)
		c.AwaitCondition(t, harness.Stalled, true, "every master's volume", "AcceptDataLoss")
		harness.Await(t, "the masters to run", func() error { return c.Expect(harness.Available, false, "3 of the 3") })
		harness.Hold(t, 2*quietPeriod, "no cluster forms by itself", func() error {
			for _, m := range c.Survey(t).In("masters") {
				if m.Master != "" {
					return fmt.Errorf("%s follows %s", m.Pod.Name, m.Master)
				}
			}
			return c.Expect(harness.Stalled, true)
		})

		c.Operate(t, "masters", fmt.Sprintf("type: AcceptDataLoss, confirm: %q", c.Status(t).DataLossToken)).AwaitEnd(t, harness.Ready)
		c.AwaitReady(t)
		var dangling struct {
			Indices []struct {
				Name string `json:"index_name"`
				UUID string `json:"index_uuid"`
			} `json:"dangling_indices"`
		}
		harness.Must(t, json.Unmarshal([]byte(c.Call(t, "GET /_dangling", "")), &dangling))
		for _, index := range dangling.Indices {
			c.Call(t, "POST /_dangling/"+index.UUID+"?accept_data_loss=true", "")
		}
		harness.Await(t, "the imported ledger", func() error {
			audit, err := c.Ledger.Audit(t.Context())
			if err == nil && len(audit.Lost) > 0 {
				t.Fatal(audit)
			}
			return err
		})
	})
}

// OpenSearch drops the new terms when a node that stayed up wins the election, and the old primaries' nodes are back for it.
func TestSearchElectionAmongRestartedNodes(t *testing.T) {
	harness.NeedLab(t, "stops processes")
	c := searchtest.Bare.Start(t, "nodeSets: [{name: quick, members: 1}, {name: slow, members: 2, config: {cluster.election.initial_timeout: 10s}}]")
	c.Call(t, "PUT /.with.dots", `{"settings": {"number_of_shards": 3}}`)
	restart := func(members searchtest.Survey) {
		for _, m := range members {
			harness.Signal(t, m.Pod, "java", "STOP") // So that none sees another go.
		}
		for _, m := range members {
			harness.Kill(t, m.Pod, "java")
		}
		c.AwaitCondition(t, harness.Ready, false)
	}
	for range 5 {
		restart(c.Settle(t).In("quick")) // The others take the lead, and all primaries.
		restart(c.Settle(t).In("slow"))
		quick := c.Settle(t).In("quick")[0]
		c.Call(t, "POST /.with.dots/_refresh", "") // It needs every primary.
		log, err := harness.Logs(quick.Pod, nil)
		if harness.Must(t, err); strings.Contains(log, "promoted with no new term") {
			return
		}
	}
	t.Fatal("no election dropped a term; if this version has no such fault, the scenario needs an older one")
}

//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/glustertest"
	"drover.dev/drover/test/harness/promtest"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/searchtest"
	"drover.dev/drover/test/harness/zktest"
)

// awaitData names all the queries that give nothing, since a run is too slow to learn of them one by one.
func awaitData(t *testing.T, prometheus *promtest.Server, queries ...string) {
	t.Helper()
	harness.Await(t, "every query to give data", func() error {
		var problems []error
		queries = slices.DeleteFunc(queries, func(query string) bool {
			series, err := prometheus.Query(query)
			if len(series) == 0 {
				problems = append(problems, errors.Join(fmt.Errorf("no data from %s", query), err))
			}
			return len(series) > 0
		})
		return errors.Join(problems...)
	})
}

// awaitScraped looks at the pods of the operator and of these clusters only, since those of earlier scenarios may be on their way out.
func awaitScraped(t *testing.T, prometheus *promtest.Server, clusters ...*harness.Cluster) {
	t.Helper()
	harness.Await(t, "every pod to be scraped", func() error {
		prometheus.Discover(t, harness.Kube)
		targets, err := prometheus.Targets()
		problems := []error{err}
		pods := harness.OperatorPods(t)
		for _, c := range clusters {
			pods = append(pods, c.Pods(t)...)
		}
		for _, pod := range pods {
			i := slices.IndexFunc(targets, func(target promtest.Target) bool {
				return target.Labels["namespace"] == pod.Namespace && target.Labels["pod"] == pod.Name
			})
			if i < 0 {
				problems = append(problems, fmt.Errorf("%s is not a target", pod.Name))
			} else if targets[i].Health != "up" {
				problems = append(problems, fmt.Errorf("%s is %s: %s", pod.Name, targets[i].Health, targets[i].LastError))
			}
		}
		return errors.Join(problems...)
	})
}

func TestMonitoring(t *testing.T) {
	program := programFrom(t, "DROVER_PROMETHEUS")
	monitors, err := promtest.ParseMonitors(harness.Helm(t, "template", "drover", harness.Path("charts/drover"),
		"--namespace", harness.OperatorLeader(t).Namespace, "--show-only", "templates/pod-monitors.yaml",
		"--set", "monitoring.podMonitors.enabled=true,monitoring.podMonitors.interval=6s"))
	harness.Must(t, err)
	prometheus := promtest.Start(t, program, harness.Path("charts/drover/monitoring/alerts.yaml"), monitors)

	namespace := harness.NamedNamespace(t, harness.PoolNamespaces[0])
	sharded, single := redistest.Watched(t, namespace, "sharded"), redistest.WatchedRedis(t, namespace, "single")
	ensemble, search := zktest.Watched(t, namespace, "ensemble"), searchtest.Watched(t, namespace, "search")
	pool := glustertest.Watched(t, namespace, "pool")
	clusters := []*harness.Cluster{sharded.Cluster, single.Cluster, ensemble.Cluster, search.Cluster, pool.Cluster}
	// One by one, so that a small machine is not starved.
	pool.Create(t, "members: 3, deletionPolicy: Delete")
	pool.AwaitReady(t)
	harness.Must(t, search.TryCreate(searchtest.Bare.Fields(t, "nodeSets: [{name: all, members: 1}]")))
	search.AwaitReady(t)
	ensemble.Create(t, "members: 1")
	ensemble.AwaitReady(t)
	single.Create(t, redistest.Redis72, "members: 1")
	single.AwaitReady(t)
	sharded.Create(t, redistest.Spec{Shards: 1, Members: 1})
	sharded.AwaitReady(t)

	namespace.Step(t, "every pod is scraped, under its cluster's name", func(t *testing.T) {
		awaitScraped(t, prometheus, clusters...)
		engineUp := []string{"redis_up", "redis_up", "zk_up", "elasticsearch_node_stats_up", "gluster_brick_up"}
		var queries []string
		for i, c := range clusters {
			members := fmt.Sprintf("{namespace=%q, drover_kind=%q, drover_cluster=%q}", namespace.Name, c.Kind.Name, c.Name)
			queries = append(queries, "min("+engineUp[i]+members+") == 1", "min(drover_member_ready"+members+") == 1",
				fmt.Sprintf(`drover_cluster_condition{condition="Ready", namespace=%q, kind=%q, name=%q} == 1`, namespace.Name, c.Kind.Name, c.Name))
		}
		awaitData(t, prometheus, queries...)
	})
	namespace.Step(t, "a new shard shows as data moved", func(t *testing.T) {
		redistest.Bulk{Keys: 1000, ValueBytes: 100}.Write(t, sharded.Client(t))
		sharded.Edit(t, "shards: 2")
		sharded.AwaitReady(t)
		awaitScraped(t, prometheus, clusters...)
		awaitData(t, prometheus, `increase(drover_moved_parts_total{kind="RedisCluster"}[1h]) > 0`, `increase(drover_moved_bytes_total{kind="RedisCluster"}[1h]) > 0`)
	})
	namespace.Step(t, "every query of the dashboard gives data", func(t *testing.T) {
		variables := strings.NewReplacer("$namespace", namespace.Name, "$kind", ".*", "$name", ".*", "$__rate_interval", "5m")
		awaitData(t, prometheus, promtest.DashboardQueries(t, harness.Path("charts/drover/monitoring/dashboard.json"), variables)...)
	})
	namespace.Step(t, "the alerts are quiet, until a cluster is Stalled", func(t *testing.T) {
		harness.Await(t, "the alerts to be quiet", func() error {
			rules, err := prometheus.Rules()
			if len(rules) == 0 {
				return errors.Join(errors.New("no rule is loaded"), err)
			}
			for _, rule := range rules {
				if rule.Health != "ok" {
					return fmt.Errorf("%s is %s: %s", rule.Name, rule.Health, rule.LastError)
				}
				for _, alert := range rule.Alerts {
					// Volumes may lie on this machine's disk, however full that is.
					if in := alert.Labels["namespace"]; (in == "" || in == namespace.Name) && rule.Name != "DroverVolumeNearlyFull" {
						return fmt.Errorf("an alert is raised: %v", alert.Labels)
					}
				}
			}
			return nil
		})
		single.Edit(t, "config: {maxmemory-policy: whatever}")
		awaitData(t, prometheus, fmt.Sprintf(`ALERTS{alertname="DroverClusterStalled", kind="Redis", namespace=%q, name=%q}`, namespace.Name, single.Name))
	})
}

//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

// awaitRedirectsTo waits until CLUSTER SLOTS lists the IPs that kubectl finds in a field of some objects.
func awaitRedirectsTo(t *testing.T, c *redistest.Cluster, kind, field string) (ips string) {
	t.Helper()
	var wanted []string
	for _, pod := range c.Pods(t) {
		wanted = append(wanted, c.Namespace.Kubectl(t, "get", kind, pod.Name, "-o", "jsonpath={"+field+"}"))
	}
	ips = strings.Join(slices.Sorted(slices.Values(wanted)), " ")
	client := c.Client(t)
	awaitOutput(t, "the members' addresses", ips, func() string {
		ranges, err := client.ClusterSlots(t.Context()).Result() //nolint:staticcheck // It is what most clients ask.
		if err != nil {
			return err.Error()
		}
		var hosts []string
		for _, slots := range ranges {
			for _, member := range slots.Nodes {
				host, _, _ := net.SplitHostPort(member.Addr)
				hosts = append(hosts, host)
			}
		}
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(hosts))), " ")
	})
	return ips
}

func TestMembersKeepTheirAddresses(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 1, Members: 2})
	toServices := func(t *testing.T) string { return awaitRedirectsTo(t, c, "service", ".spec.clusterIP") }
	toPods := func(t *testing.T) { awaitRedirectsTo(t, c, "pod", ".status.podIP") }

	c.Step(t, "through a roll", func(t *testing.T) {
		before := toServices(t)
		c.Operate(t, "restart", "type: Restart").AwaitEnd(t, harness.Ready)
		c.Settle(t)
		expectEqual(t, "the addresses", toServices(t), before)
	})
	c.Step(t, "a quota holds up no growth", func(t *testing.T) {
		services := len(strings.Fields(c.Namespace.Kubectl(t, "get", "services", "-o", "name")))
		c.Namespace.Kubectl(t, "create", "quota", "few", fmt.Sprint("--hard=services=", services))
		c.Edit(t, "shards: 2")
		harness.Await(t, "slots for the new shard", func() error {
			if owners := slices.DeleteFunc(c.Survey(t), func(m redistest.Member) bool { return len(m.Self.Slots) != 8192 }); len(owners) != 2 {
				return fmt.Errorf("%d members have half of the slots", len(owners))
			}
			return nil
		})
		toPods(t)
		c.AwaitCondition(t, harness.Ready, false, "quota")
		c.Namespace.Kubectl(t, "delete", "quota", "few")
		c.Settle(t)
		toServices(t)
	})
	c.Step(t, "a Service is deleted during a pause", func(t *testing.T) {
		primary := c.Primary(t, 0).Pod.Name
		c.Edit(t, "paused: true")
		c.AwaitReady(t)
		c.Namespace.Kubectl(t, "delete", "service", primary)
		c.AwaitCondition(t, harness.Available, false, "Service "+primary)
		c.Edit(t, "paused: false")
		c.Settle(t)
		toServices(t)
	})
	c.Step(t, "pods' IPs are asked for", func(t *testing.T) {
		c.Edit(t, "announce: PodIP")
		c.Settle(t)
		toPods(t)
		expectEqual(t, "a member's Service", c.Namespace.Kubectl(t, "get", "service", c.Pods(t)[0].Name, "--ignore-not-found"), "")
	})
}

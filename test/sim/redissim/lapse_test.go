package redissim

import (
	"fmt"
	"testing"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/test/sim"
)

// The primary is cut off until its replicas are told to bar it. Then it is back, and the operator is not.
func TestAnUnfinishedFailoverLapses(t *testing.T) {
	for name, engine := range map[string]*sim.Engine{"RedisCluster": Engine, "Redis": Unsharded} {
		for _, members := range []int{2, 3} {
			spec := sim.Spec{Groups: map[*sim.Engine]int{Engine: 1}[engine], Members: members, Version: "7.2.11", VolumeSize: 1 << 30}
			t.Run(fmt.Sprint(name, members), func(t *testing.T) {
				sim.Run(t, engine, sim.Options{Spec: spec}, abandonFailover)
			})
		}
	}
}

func abandonFailover(t *testing.T, c *sim.Cluster) {
	c.Settle()
	c.Isolate(c.NodeOf(firstWith(c, plan.RolePrimary)))
	c.Trace = func(sim.Line) { // The promotion would come within the same tick.
		if c.Tally["step Uphold"] > 0 {
			c.Trace = nil
			c.CrashOperator(time.Minute)
		}
	}
	for c.Trace != nil && c.Now() < time.Minute {
		c.Wait(sim.Tick)
	}
	c.Heal()
	if c.Wait(2 * time.Second); c.Model.WhyUnavailable() == "" {
		t.Fatal("the bar does not close the primary")
	}
	if c.Wait(node.BarLapse); c.Model.WhyUnavailable() != "" {
		t.Fatalf("the failover has not lapsed: %s", c.Model.WhyUnavailable())
	}
	if c.Settle(); c.Failure() != nil {
		t.Fatal(c.Failure())
	}
}

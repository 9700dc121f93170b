package redissim

import (
	"slices"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/test/sim"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func firstWith(c *sim.Cluster, role string) string {
	members := c.Status().Members
	return members[slices.IndexFunc(members, func(m v1.MemberStatus) bool { return m.Role == role })].Name
}

// forEachShape plays on settled clusters whose shards have two members, and whose primaries may be silent for so long.
func forEachShape(t *testing.T, timeout time.Duration, play func(*testing.T, *sim.Cluster)) {
	t.Run("Redis", func(t *testing.T) { playOn(t, *Unsharded, sim.Spec{Members: 2}, timeout, play) })
	t.Run("1 shard", func(t *testing.T) { playOn(t, *Engine, sim.Spec{Groups: 1, Members: 2}, timeout, play) })
	t.Run("2 shards", func(t *testing.T) { playOn(t, *Engine, sim.Spec{Groups: 2, Members: 2}, timeout, play) })
}

func playOn(t *testing.T, engine sim.Engine, spec sim.Spec, timeout time.Duration, play func(*testing.T, *sim.Cluster)) {
	manifest := engine.Manifest
	engine.Manifest = func(spec sim.Spec) v1.Cluster {
		cluster, failover := manifest(spec), v1.Failover{Timeout: &metav1.Duration{Duration: timeout}}
		if sharded, is := cluster.(*v1.RedisCluster); is {
			sharded.Spec.Failover = failover
		} else {
			cluster.(*v1.Redis).Spec.Failover = failover
		}
		return cluster
	}
	spec.Version, spec.VolumeSize = "7.2.11", 1<<30
	sim.Run(t, &engine, sim.Options{Spec: spec}, func(t *testing.T, c *sim.Cluster) {
		c.Settle()
		c.Wait(node.UnpledgedOver)
		play(t, c)
		c.Heal()
		if c.Settle(); c.Failure() != nil {
			t.Fatal(c.Failure())
		}
	})
}

func TestAPrimaryThatHasHandedOverStaysClosedWithNoNewsOfItsHeir(t *testing.T) {
	playOn(t, *Unsharded, sim.Spec{Members: 2}, time.Minute, func(t *testing.T, c *sim.Cluster) {
		heir := firstWith(c, plan.RoleReplica)
		c.LoseCalls(string(node.Greet))
		c.Request(v1.OperationSwitchover, heir, "")
		if c.Wait(10 * time.Second); firstWith(c, plan.RolePrimary) != heir {
			t.Fatal(c.Summary())
		}
	})
}

func TestALongLeaseIsWaitedOutWhenItsPledgeIsLost(t *testing.T) {
	const timeout = time.Minute
	playOn(t, *Engine, sim.Spec{Groups: 1, Members: 3}, timeout, func(_ *testing.T, c *sim.Cluster) {
		replicas := slices.DeleteFunc(slices.Clone(c.Status().Members), func(m v1.MemberStatus) bool { return m.Role == plan.RolePrimary })
		primary := c.NodeOf(firstWith(c, plan.RolePrimary))
		c.Cut(primary, c.NodeOf(replicas[0].Name))
		c.Wait(sim.Tick)
		c.Hide(primary)
		c.Wait(2 * timeout)
		c.Cut(primary, c.NodeOf(replicas[1].Name))
		c.Wipe(replicas[1].Name)
		c.Wait(2 * timeout)
	})
}

func TestAPrimaryThatGoesOnAloneNeedsNobody(t *testing.T) {
	forEachShape(t, node.Lease, func(t *testing.T, c *sim.Cluster) {
		c.Cut(c.NodeOf(firstWith(c, plan.RolePrimary)), c.NodeOf(firstWith(c, plan.RoleReplica)))
		c.Wait(2 * node.Lease)
		c.FreezeAPI(time.Minute)
		c.CrashOperator(time.Minute)
		for range time.Minute / sim.Tick {
			if c.Wait(sim.Tick); c.Model.WhyUnavailable() != "" {
				t.Fatalf("at %s %s", c.Now(), c.Model.WhyUnavailable())
			}
		}
	})
}

func TestNoReplicaReplacesAPrimaryThatGoesOnAlone(t *testing.T) {
	forEachShape(t, node.Lease, func(t *testing.T, c *sim.Cluster) {
		primary := c.NodeOf(firstWith(c, plan.RolePrimary))
		c.Cut(primary, c.NodeOf(firstWith(c, plan.RoleReplica)))
		c.Wait(2 * node.Lease)
		c.Isolate(primary)
		if c.Wait(time.Minute); c.Tally["step Fence"] > 0 {
			t.Fatal(c.Summary())
		}
	})
}

func TestAPrimaryThatIsSeenToEndIsNotWaitedFor(t *testing.T) {
	const timeout = time.Minute
	for name, blow := range map[string]sim.Blow{"server": sim.ServerCrash, "container": sim.ContainerKill} {
		t.Run(name, func(t *testing.T) {
			forEachShape(t, timeout, func(t *testing.T, c *sim.Cluster) {
				old := firstWith(c, plan.RolePrimary)
				c.Kill(old, blow)
				if blow == sim.ContainerKill { // So its next agent cannot speak for it.
					c.Cut(c.NodeOf(old), c.NodeOf(firstWith(c, plan.RoleReplica)))
					c.Hide(c.NodeOf(old))
				}
				if c.Wait(timeout / 4); c.Tally["step TakeOver"] == 0 && c.Model.WhyUnavailable() != "" {
					t.Fatal(c.Summary())
				}
			})
		})
	}
}

func TestASilentPrimaryIsWaitedFor(t *testing.T) {
	const timeout = time.Minute
	forEachShape(t, timeout, func(t *testing.T, c *sim.Cluster) {
		c.PowerOff(c.NodeOf(firstWith(c, plan.RolePrimary)), false)
		if c.Wait(timeout - node.Lease - time.Second); c.Tally["step Fence"] > 0 {
			t.Fatal("it is fenced early")
		}
		if c.Wait(timeout / 4); c.Model.WhyUnavailable() != "" {
			t.Fatal(c.Summary())
		}
	})
}

func TestAReplicaThatHasRestartedOutranksThePrimaryThatItReplaces(t *testing.T) {
	script := sim.Script{
		Spec: sim.Spec{Groups: 1, Members: 2, Version: "7.0.15", VolumeSize: 2 << 30}, Noise: 896,
		Events: []sim.Event{
			{Kind: "crash server", Pick: 24810}, {Kind: "crash server", Pick: 60661, Within: 1, Then: 8 * time.Second},
			{Kind: "isolate node", Pick: 13214, Then: 8 * time.Second},
		},
	}
	if err := script.Run(t, Engine, sim.Tally{}, nil); err != nil {
		t.Fatal(err)
	}
}

package glustersim

import (
	"testing"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/test/sim"
	"drover.dev/drover/test/sim/glustersim/contract"
)

func TestContractOfModel(t *testing.T) {
	m, engine := &keyedModel{}, *Engine
	engine.New = func(c *sim.Cluster) sim.Model {
		m.model = &model{world: c}
		return m
	}
	spec := sim.Spec{Members: 3, Version: "10.3", VolumeSize: 1 << 30}
	sim.Run(t, &engine, sim.Options{Spec: spec}, func(t *testing.T, c *sim.Cluster) {
		c.Settle()
		spec.Paused = true
		c.Apply(spec)
		c.Wait(5 * time.Second)
		pool := contract.Pool{
			IP: func(member int) string { return m.pods[member].IP },
			Remove: func(member int) func() {
				c.Locked(func() { c.Isolate(m.pods[member].Node) })
				return func() { c.Locked(c.Heal) }
			},
			KillGlusterd: func(member int) { c.Locked(func() { c.Kill(m.pods[member].Name, sim.ServerCrash) }) },
			Pass:         func(span time.Duration) { c.Locked(func() { c.Wait(span) }) },
		}
		c.Aside(func() {
			var err error
			if pool.Agents, err = c.Network().Connect(m.key, nil); err != nil {
				t.Fatal(err)
			}
			contract.Check(t, pool)
		})
	})
}

// keyedModel notes what it takes to call the members' agents.
type keyedModel struct {
	*model
	key  channel.Key
	pods [brick.Copies]*sim.Pod
}

func (m *keyedModel) Agent(pod *sim.Pod, host agent.Host) (agent.Member, error) {
	if pod.Volume != nil {
		m.world.Locked(func() { m.key, m.pods[pod.Ordinal] = host.Key, pod })
	}
	return m.model.Agent(pod, host)
}

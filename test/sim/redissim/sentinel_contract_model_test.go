package redissim

import (
	"errors"
	"testing"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/test/sim"
)

func TestSentinelContractOfModel(t *testing.T) {
	bare, engine := &bareHosts{byGroup: map[string][]agent.Host{}}, *Unsharded
	engine.New = func(c *sim.Cluster) sim.Model {
		bare.model = newModel(c, false)
		return bare
	}
	sim.Run(t, &engine, sim.Options{Spec: sim.Spec{Groups: 3, Members: 2, Version: "7.2.11", VolumeSize: 1 << 30}}, func(t *testing.T, c *sim.Cluster) {
		c.Wait(2 * sim.Tick)
		c.CrashOperator(time.Hour)
		c.Wait(10 * time.Second)
		contract := sentinelContract{T: t}
		contract.pass = func(span time.Duration) {
			var broken error
			c.Locked(func() {
				c.Wait(span)
				broken = c.Failure()
			})
			contract.done(broken)
		}
		c.Aside(func() { contract.check(bare.byGroup[node.DataGroup], bare.byGroup[node.SentinelGroup]) })
	})
}

// bareHosts is the model without its clients, and with containers in which nothing starts by itself.
type bareHosts struct {
	*model
	byGroup map[string][]agent.Host
}

func (m *bareHosts) Tick() {
	m.runServers()
	for _, s := range m.sentinels {
		s.tick()
	}
}

func (m *bareHosts) Agent(_ *sim.Pod, host agent.Host) (agent.Member, error) {
	m.world.Locked(func() { m.byGroup[host.Group] = append(m.byGroup[host.Group], host) })
	time.Sleep(9 * time.Minute)
	return nil, errors.New("the contract has ended")
}

package redissim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/node"
	adapter "drover.dev/drover/internal/engine/redis/server"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/test/sim"
)

func TestContractOfModel(t *testing.T) {
	r, engine := &modelRig{}, *Engine
	engine.New = func(c *sim.Cluster) sim.Model {
		r.model = newModel(c, true)
		return serversOnly{r.model}
	}
	sim.Run(t, &engine, sim.Options{Spec: sim.Spec{Groups: 1, Members: len(r.all), Version: "7.2.11", VolumeSize: 1 << 30}}, func(t *testing.T, c *sim.Cluster) {
		c.Wait(2 * sim.Tick)
		c.CrashOperator(time.Hour)
		c.Wait(4 * sim.Tick)
		for i, s := range r.servers {
			r.all[i] = step.Peer{Name: s.name(), Shard: s.pod.Group, IP: s.ip, ID: s.self.id}
		}
		r.options = adapter.Options{Network: c.Network(), Port: node.Port, PeerPort: node.Port, BusPort: node.BusPort, Key: contractKey}
		c.Aside(func() { checkContract(t, r) })
	})
}

// serversOnly is the model without its clients, and with an agent that only starts the server, once.
type serversOnly struct{ *model }

func (m serversOnly) Tick() { m.runServers() }

func (serversOnly) Agent(_ *sim.Pod, host agent.Host) (agent.Member, error) {
	config := contractConfig(host.DataDir, host.IP, node.Port, node.BusPort) + fmt.Sprintf("unixsocket %q\n", host.RunPath("socket"))
	_, err := host.RunTool(context.Background(), agent.Command{Input: config, Server: true})
	time.Sleep(9 * time.Minute)
	return nil, errors.Join(err, errors.New("the server has ended"))
}

type modelRig struct {
	*model
	options adapter.Options
	all     [3]step.Peer
}

func (r *modelRig) Server(ctx context.Context, peer step.Peer) (step.Server, error) {
	return adapter.Dial(ctx, peer, r.options)
}

func (r *modelRig) peers() [3]step.Peer { return r.all }

func (r *modelRig) write(on step.Peer, key int) (err error) {
	r.world.Locked(func() {
		s := serverOf(r.world.PodAt(on.IP))
		if !slices.Contains(r.writers(), s) || s.route(key, r.writers()) != s {
			err = errors.New("refused or redirected")
		} else {
			s.set(key, s.data[key]+1)
		}
	})
	return err
}

func (r *modelRig) stop(peer step.Peer) {
	r.world.Locked(func() { r.world.Kill(peer.Name, sim.ServerCrash) })
}

func (r *modelRig) pause() (goOn bool) {
	r.world.Locked(func() {
		r.world.Wait(sim.Tick)
		goOn = r.world.Failure() == nil && r.world.Now() < 5*time.Minute
	})
	return goOn
}

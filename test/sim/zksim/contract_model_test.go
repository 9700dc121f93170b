package zksim

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/test/sim"
)

func TestContractOfModel(t *testing.T) {
	for noise := range uint64(4) {
		t.Run(fmt.Sprint("noise ", noise), func(t *testing.T) {
			r, engine := &modelRig{pods: map[peer.ID]*sim.Pod{}, ips: peer.Addresses{}, held: map[*sim.Pod]bool{}}, *Engine
			engine.New = func(c *sim.Cluster) sim.Model {
				r.model = newModel(c).(*model)
				return r
			}
			spec := sim.Spec{Members: len(everyone), Version: "3.8.0", VolumeSize: 1 << 30}
			sim.Run(t, &engine, sim.Options{Spec: spec, Noise: noise}, func(t *testing.T, c *sim.Cluster) {
				// The operator makes the pods, and is gone before they run.
				c.Wait(sim.Tick)
				c.CrashOperator(time.Hour)
				c.Wait(time.Minute)
				var err error
				c.Aside(func() {
					if r.client, err = c.Network().Connect(r.key, nil); err != nil {
						t.Fatal(err)
					}
					checkContract(t, r)
				})
			})
		})
	}
}

// modelRig is the model, with a hand on the start of its agents and servers.
type modelRig struct {
	*model
	key    channel.Key
	client *channel.Client
	pods   map[peer.ID]*sim.Pod
	ips    peer.Addresses
	held   map[*sim.Pod]bool
}

func (r *modelRig) Agent(pod *sim.Pod, host agent.Host) (agent.Member, error) {
	r.world.Locked(func() {
		id := peer.ID(pod.Ordinal + 1)
		r.key, r.pods[id], r.ips[id] = host.Key, pod, host.IP
	})
	return r.model.Agent(pod, host)
}

func (r *modelRig) Start(process *sim.Process) {
	if r.held[process.Pod] {
		process.Exit(1, "held")
	} else {
		r.model.Start(process)
	}
}

func (r *modelRig) agents() *channel.Client { return r.client }

func (r *modelRig) addresses() (ips peer.Addresses) {
	r.world.Locked(func() { ips = maps.Clone(r.ips) })
	return ips
}

func (r *modelRig) hold(id peer.ID) {
	r.world.Locked(func() {
		r.held[r.pods[id]] = true
		r.world.Kill(r.pods[id].Name, sim.ServerCrash)
	})
}

func (r *modelRig) release(id peer.ID) { r.world.Locked(func() { delete(r.held, r.pods[id]) }) }

func (r *modelRig) wipe(id peer.ID) {
	r.world.Locked(func() {
		pod := r.pods[id]
		r.world.Kill(pod.Name, sim.ContainerKill)
		for _, name := range pod.Volume.Disk.Files("") {
			pod.Volume.Disk.Remove(name)
		}
		r.Destroy(pod.Volume, false)
	})
}

func (r *modelRig) pause() (err error) {
	r.world.Locked(func() {
		r.world.Wait(sim.Tick)
		err = r.world.Failure()
	})
	return err
}

package searchsim

import (
	"fmt"
	"testing"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/test/sim"
)

func TestContractOfModel(t *testing.T) {
	for noise := range uint64(4) {
		t.Run(fmt.Sprint("noise ", noise), func(t *testing.T) {
			r, engine := &modelRig{held: map[*sim.Pod]bool{}}, *Engine
			engine.New = func(c *sim.Cluster) sim.Model {
				r.model = &model{world: c, unreplicated: true}
				return r
			}
			spec := sim.Spec{Members: len(r.pods), Version: "2.19.1", VolumeSize: 1 << 30}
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
	pods   [2]*sim.Pod
	held   map[*sim.Pod]bool
}

func (r *modelRig) Agent(pod *sim.Pod, host agent.Host) (agent.Member, error) {
	r.world.Locked(func() { r.key, r.pods[pod.Ordinal] = host.Key, pod })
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
func (r *modelRig) name(member int) string  { return r.pods[member].Name }
func (r *modelRig) ip(member int) string    { return r.pods[member].IP }

// furnish is left to the model's own clients.
func (*modelRig) furnish() error { return nil }

func (r *modelRig) hold(member int) {
	r.world.Locked(func() {
		r.held[r.pods[member]] = true
		r.world.Kill(r.name(member), sim.ServerCrash)
	})
}

func (r *modelRig) release(member int) { r.world.Locked(func() { delete(r.held, r.pods[member]) }) }

func (r *modelRig) pause() (err error) {
	r.world.Locked(func() {
		r.world.Wait(sim.Tick)
		err = r.world.Failure()
	})
	return err
}

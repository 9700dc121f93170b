package redissim

import (
	"errors"
	"slices"
	"testing"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/test/sim"
)

func TestContractOfModel(t *testing.T) { checkContract(t, newModelRig()) }

// serversOnly is the model without its clients and its agents' rules: every server is open.
type serversOnly struct{ *model }

func (m serversOnly) Tick() {
	for _, a := range m.agents {
		a.keepServer()
	}
	m.runServers()
	for _, a := range m.agents {
		if a.server != nil {
			a.server.open, a.server.feeds = true, true
		}
	}
}

type modelRig struct {
	fleet
	all [3]step.Peer
}

// newModelRig has the operator create the pods, and go away before it has told them anything.
func newModelRig() *modelRig {
	r := &modelRig{}
	engine := &sim.Engine{New: func(world *sim.World) sim.Model {
		r.model = newModel(world)
		return serversOnly{r.model}
	}}
	world := sim.NewWorld(engine, sim.Options{Spec: sim.Spec{Groups: 1, Members: len(r.all), Version: "7.2.11"}})
	world.Wait(2 * sim.Tick)
	world.CrashOperator(time.Hour)
	world.Wait(4 * sim.Tick)
	for i, a := range r.agents {
		a.configure(node.Settings{})
		world.Wait(sim.Tick)
		r.all[i] = step.Peer{Name: a.pod.Name, Shard: a.pod.Group, IP: a.ip, ID: a.server.self.id}
	}
	return r
}

func (r *modelRig) peers() [3]step.Peer { return r.all }

func (r *modelRig) write(on step.Peer, key int) error {
	s := r.agentOf(r.world.Ask(on.IP)).server
	if !slices.Contains(r.writers(), s) || s.route(key, r.writers()) != s {
		return errors.New("refused or redirected")
	}
	s.set(key, s.data[key]+1)
	return nil
}

func (r *modelRig) stop(peer step.Peer) {
	a := r.agentOf(r.world.Ask(peer.IP))
	a.loseServer(sim.ServerCrash)
	a.restartAt = time.Hour
}

func (r *modelRig) pause() bool {
	r.world.Wait(sim.Tick)
	return r.world.Failure() == nil && r.world.Now() < 5*time.Minute
}

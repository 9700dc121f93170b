package memcached_test

import (
	"fmt"
	"maps"
	"slices"

	"drover.dev/drover/examples/memcached/member"
	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/test/sim"
)

// model stands in for the servers of one cluster. It has no clients, since a cache owes them no write.
type model struct {
	cluster *sim.Cluster
	// servers holds the options of each process that listens.
	servers map[*sim.Process]map[string]string
}

func newModel(cluster *sim.Cluster) sim.Model {
	return &model{cluster: cluster, servers: map[*sim.Process]map[string]string{}}
}

func (*model) Agent(_ *sim.Pod, host agent.Host) (agent.Member, error) { return member.New(host) }

func (m *model) Start(process *sim.Process) {
	options, complaint := parse(process.Command.Args)
	if complaint != "" {
		m.cluster.Tally["options rejected"]++
		process.Exit(1, complaint)
		return
	}
	process.OnEnd = func(bool) { delete(m.servers, process) }
	m.cluster.After(m.cluster.Jitter(4), func() {
		if !process.Ended() {
			m.servers[process] = options
			process.Listen(options["port"], func() sim.Session { return session(process.Pod.Release.Version) })
		}
	})
}

// With no data and no peers, there is nothing for faults to excuse or for time to move.
func (*model) Hit(*sim.Pod, sim.Blow)    {}
func (*model) Destroy(*sim.Volume, bool) {}
func (*model) Spoil(*sim.Volume)         {}
func (*model) Partitioned()              {}
func (*model) Tick()                     {}

func (m *model) WhyUnavailable() string {
	if len(m.servers) == 0 {
		return "no server listens"
	}
	return ""
}

func (m *model) WhyUnready(spec sim.Spec) string {
	for ordinal := range spec.Members {
		process := m.serverAt(ordinal)
		if process == nil {
			return fmt.Sprintf("member %d does not listen", ordinal)
		}
		options := maps.Clone(m.servers[process])
		if options["memory-limit"] == "" {
			return process.Pod.Name + " was not told its memory"
		}
		delete(options, "memory-limit")
		delete(options, "port")
		if !maps.Equal(options, spec.Config) {
			return fmt.Sprintf("%s runs with %v", process.Pod.Name, options)
		}
	}
	return ""
}

// serverAt ignores a server that runs on behind a partition after its pod was deleted by force.
func (m *model) serverAt(ordinal int) *sim.Process {
	for process := range m.servers {
		if process.Pod.Ordinal == ordinal && !process.Pod.Abandoned {
			return process
		}
	}
	return nil
}

// Audit fails a plan that restarts a serving member while another that the spec keeps is away, or restarts too.
func (m *model) Audit(snapshot *lifecycle.Snapshot, plan *lifecycle.Plan) {
	var stopped, away []string
	for _, place := range snapshot.Members {
		process := m.serverAt(place.Ordinal)
		switch {
		case snapshot.Leaving(place):
		case process == nil || process.Pod.Terminating():
			away = append(away, place.Name)
		case place.Claim == nil || place.Claim.Terminating || m.cluster.AskedToReplace(place.Name):
			// A person has taken its volume, which is no restart.
		case slices.ContainsFunc(plan.Steps, func(step lifecycle.Step) bool {
			deletion, is := step.(lifecycle.DeletePod)
			return is && deletion.Member == place.Name
		}):
			stopped = append(stopped, place.Name)
		}
	}
	if len(stopped) > 0 && len(stopped)+len(away) > 1 {
		m.cluster.Failf("two members down: the plan stops %v while %v are away", stopped, away)
	}
}

package searchsim

import (
	"maps"
	"time"

	realagent "drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/test/sim"
)

// disk is a volume's content.
type disk struct {
	volume *sim.Volume

	// The agent's notes.
	settings *node.Settings
	proven   map[string]string
	identity node.Identity
	seeds    []string

	// The server's. release is the highest that has opened them.
	id      string
	release lifecycle.Release
	term    int
	// state is nil until the node has joined a cluster, and after it is detached.
	state *state
	// copies holds allocation IDs by the shard's key.
	copies map[string]string

	// spare means that nothing depended on it alone when Drover last decided to give it up.
	spare bool
}

// agent mirrors internal/engine/search/member.
type agent struct {
	*model
	pod  *sim.Pod
	disk *disk
	// server is nil while none runs.
	server             *server
	restartAt, inDNSAt time.Duration
	lastExit           string
	trial              realagent.Trial
}

func (a *agent) keepServer() {
	switch s := a.server; {
	case s == nil && a.disk.settings != nil && a.world.Now() >= a.restartAt:
		a.startServer()
	case s == nil || s.loaded || a.world.Now() < s.loadedAt:
	case s.launch.Config[fatalSetting] != "":
		a.exited("exit status 1: unknown setting", true)
	case a.pod.Inputs.Release.Compare(a.disk.release) < 0:
		a.exited("exit status 1: cannot downgrade a node", true)
	default:
		s.load()
	}
}

func (a *agent) startServer() {
	d := a.disk
	founds := d.settings.Founder && (d.identity.ClusterUUID == "" || d.identity.Era < d.settings.Era)
	a.enterEra()
	a.server = &server{agent: a, launch: a.nextLaunch(), era: d.settings.Era, founds: founds, loadedAt: a.world.Now() + sim.Tick + a.world.Jitter(3)}
}

func (a *agent) enterEra() {
	d := a.disk
	switch {
	case d.identity.Era >= d.settings.Era:
		return
	case d.identity.ClusterUUID == "":
	case d.settings.Founder:
		a.world.Tally["unsafe-bootstrap"]++
		d.state = d.state.clone()
		d.state.uuid, d.state.era, d.state.voters, d.state.excludedVoters = a.world.NewID("cluster-"), d.settings.Era, []string{d.id}, nil
	default:
		a.world.Tally["detach-cluster"]++
		d.state, d.term = nil, 0
	}
	d.identity = node.Identity{NodeID: d.identity.NodeID, Era: d.settings.Era}
}

func (a *agent) nextLaunch() node.Launch {
	launch := a.disk.settings.Launch
	launch.Config = a.trial.Pick(launch.Config, a.disk.proven)
	return launch
}

func (a *agent) stopServer() {
	if a.server != nil {
		a.server.ended, a.server.master, a.server = true, nil, nil
	}
}

func (a *agent) exited(cause string, gaveUp bool) {
	if !a.server.served {
		a.trial.Failed(realagent.Exit{Cause: cause, GaveUp: gaveUp}, a.server.launch.Config, a.disk.settings.Config, a.disk.proven)
	}
	a.stopServer()
	a.lastExit, a.restartAt = cause, a.world.Now()+a.world.Jitter(4)
}

func (a *agent) configure(settings node.Settings) {
	d := a.disk
	if d.settings == nil {
		d.proven = settings.Fallback
	}
	if d.settings == nil || !maps.Equal(d.settings.Config, settings.Config) {
		a.trial = realagent.Trial{}
	}
	if d.settings, a.restartAt = &settings, 0; a.server != nil && a.server.era != settings.Era {
		a.stopServer()
	}
}

func (a *agent) look() {
	s, d := a.server, a.disk
	if s == nil || !s.loaded {
		return
	}
	a.trial.Answered()
	if d.identity.NodeID, s.ready = d.id, s.master != nil; s.ready {
		d.identity.ClusterUUID, d.identity.Version = d.state.uuid, max(d.identity.Version, d.state.version)
		s.served, a.lastExit, d.proven = true, "", s.launch.Config
	}
}

func (a *agent) facts() *node.Facts {
	a.look()
	d, s := a.disk, a.server
	facts := &node.Facts{Settings: d.settings, InForce: d.proven, Rejected: a.trial.Rejected(), Seeds: d.seeds, Identity: d.identity}
	if s == nil {
		facts.Silence = "the server is not running"
		return facts
	}
	facts.Running, facts.NeedsRestart = true, !s.launch.Equal(a.nextLaunch())
	if !s.loaded {
		facts.Silence = "the server is starting"
		return facts
	}
	if facts.Version = a.pod.Inputs.Release.Version; s.master != nil {
		facts.MasterID = s.master.disk.id
	}
	if s.master == s {
		facts.View = s.report()
	}
	return facts
}

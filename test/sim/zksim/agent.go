package zksim

import (
	"maps"
	"time"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/test/sim"
)

// stored is the agent's note on the volume.
type stored struct {
	settings peer.Settings
	proven   map[string]string
	founding peer.Founding
	founded  bool
}

// trial is what is known against the config in the settings.
type trial struct {
	complaint string
	confirmed bool
}

// agent mirrors internal/engine/zookeeper/member.
type agent struct {
	*model
	directory
	pod  *sim.Pod
	id   peer.ID
	disk *disk
	// server is nil while none runs.
	server    *server
	restartAt time.Duration
	lastExit  string
	trial     trial
}

func newAgent(m *model, pod *sim.Pod, d *disk) *agent {
	a := &agent{model: m, pod: pod, id: peer.ID(pod.Ordinal + 1), disk: d}
	a.openDirectory()
	return a
}

func (a *agent) keepServer() {
	switch s := a.server; {
	case s == nil && a.disk.stored != nil && a.world.Now() >= a.restartAt:
		a.startServer()
	case s == nil || s.loaded || a.world.Now() < s.actAt:
	case s.config[fatalSetting] != "":
		a.exited("exit status 1: ClassNotFoundException", true)
	default:
		s.load()
	}
}

func (a *agent) startServer() {
	d := a.disk
	if d.stored.settings.Overrules(d.proposed) {
		a.world.Tally["abandoned proposal dropped"]++
		d.proposed = peer.Membership{}
	}
	start := peer.NextStart(a.id, d.committed.Newer(d.stored.settings.Seed), d.stored.founding, d.stored.founded)
	if start.Founding > 0 {
		d.acceptedEpoch, d.proposed = max(d.acceptedEpoch, start.Founding), peer.Membership{}
	}
	d.committed = start.Membership
	a.server = &server{agent: a, start: start, config: a.configToStart(), actAt: a.world.Now() + sim.Tick + a.world.Jitter(3)}
}

func (a *agent) configToStart() map[string]string {
	if a.trial.complaint != "" {
		return a.disk.stored.proven
	}
	return a.disk.stored.settings.Config
}

func (a *agent) stopServer() {
	if a.server != nil {
		a.server.ended, a.server = true, nil
	}
}

func (a *agent) restartServer() {
	a.stopServer()
	a.restartAt = 0
}

func (a *agent) exited(cause string, gaveUp bool) {
	switch s, noted := a.server, a.disk.stored; {
	case s.served || a.trial.confirmed || !gaveUp:
	case a.trial.complaint != "":
		a.trial = trial{}
	case maps.Equal(s.config, noted.settings.Config) && !maps.Equal(s.config, noted.proven):
		a.trial.complaint = cause
	}
	a.stopServer()
	a.lastExit, a.restartAt = cause, a.world.Now()+a.world.Jitter(4)
}

func (a *agent) look() {
	s, noted := a.server, a.disk.stored
	if s == nil || !s.loaded {
		return
	}
	s.seenAs, a.trial.confirmed = s.mode(), a.trial.complaint != ""
	if s.seenAs != peer.NotServing {
		s.served, a.lastExit, noted.proven = true, "", s.config
		noted.founded = noted.founded || s.start.Founding > 0 && s.start.Founding == noted.founding.Epoch
	}
}

func (a *agent) ready() bool { return a.server != nil && a.server.seenAs != peer.NotServing }

func (a *agent) facts() *peer.Facts {
	a.calledAt = a.world.Now()
	a.look()
	d, s := a.disk, a.server
	facts := &peer.Facts{
		Addresses: d.addresses, HasData: d.hasData, Position: d.position(), AcceptedEpoch: d.acceptedEpoch,
		Committed: d.committed, Proposed: d.proposed,
	}
	switch {
	case s == nil:
		facts.Silence = "the server is not running"
	case !s.loaded:
		facts.Silence = "the server is starting, or loading its data"
	case s.seenAs != peer.NotServing:
		facts.Mode, facts.Version, facts.SyncedVoters, facts.Position.Zxid = s.seenAs, a.pod.Inputs.Release.Version, s.syncedVoters(), 0
	}
	if d.stored != nil {
		settings := d.stored.settings
		facts.Settings, facts.InForce, facts.Founding, facts.Founded = &settings, d.stored.proven, d.stored.founding.Epoch, d.stored.founded
		facts.Running, facts.NeedsRestart = s != nil, s != nil && !maps.Equal(s.config, a.configToStart())
	}
	if a.trial.confirmed {
		facts.Rejected = a.trial.complaint
	}
	return facts
}

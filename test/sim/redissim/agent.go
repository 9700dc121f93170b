package redissim

import (
	"errors"
	"maps"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/test/sim"
)

// lately is how long a word from a peer counts as fresh.
const lately = 3 * sim.Tick

// agent follows package member, with one tick for its intervals of watching and polling.
type agent struct {
	// holder and role are for a Redis, and reportedAt is when the operator last called.
	holder
	role       role
	reportedAt time.Duration

	model *model
	world *sim.World
	pod   *sim.Pod
	ip    string
	disk  *disk
	born  time.Duration

	copy                                      node.Copy
	pledge                                    node.Pledge
	rejected, lastExit                        string
	stopping                                  bool
	barredAt, heardAt, confirmedAt, yieldedAt time.Duration
	succeededAt, leaveBy, restartAt           time.Duration

	// server is nil while none runs. What follows holds for its present run.
	server   *server
	run      string
	gate     node.Gate
	closedAt time.Duration
	started  map[string]string
}

type stored struct {
	settings node.Settings
	accepted map[string]string
}

func newAgent(m *model, pod *sim.Pod, d *disk) *agent {
	a := &agent{
		model: m, world: m.world, pod: pod, ip: pod.IP, disk: d, born: m.world.Now(), copy: d.copy,
		heardAt: -lately, confirmedAt: -lately, yieldedAt: -electionRetry, succeededAt: -node.Regroup,
	}
	a.pledge = node.PledgeTo(a.standing().Follows, 0)
	return a
}

func (a *agent) clock() time.Duration { return a.world.Now() - a.born }

// keepServer starts the server, closed, once there are settings.
func (a *agent) keepServer() {
	if a.server != nil || a.disk.stored == nil || a.world.Now() < a.restartAt {
		return
	}
	a.adopt(a.disk.stored.settings)
	a.server = newServer(a)
	a.run, a.gate, a.closedAt, a.started = a.world.NewID("run-"), node.Gate{}, 0, a.disk.stored.accepted
	if a.roster != nil {
		a.startUnsharded()
	}
}

func (a *agent) adopt(settings node.Settings) {
	next, previous := stored{settings, settings.Fallback}, node.Settings{}
	if old := a.disk.stored; old != nil {
		next.accepted, previous = old.accepted, old.settings
	}
	if _, unknown := settings.Config[unknownSetting]; unknown {
		a.rejected = unknownSetting + ": Bad directive or wrong number of arguments"
	} else {
		next.accepted, a.rejected = settings.Config, ""
	}
	if !settings.Bar.Equal(previous.Bar) {
		a.barredAt = a.clock()
	}
	a.disk.stored = &next
}

func (a *agent) configure(settings node.Settings) {
	a.adopt(settings)
	a.restartAt = 0
	a.enforce()
}

func (a *agent) grant(token node.Token) error {
	if a.server == nil || a.run != token.Run || token.Clock < a.closedAt || token.Clock > a.clock() {
		return errors.New("the server has restarted or closed since it was observed")
	}
	if a.gate.Trusted = true; a.disk.stored.settings.Sentinels == 0 {
		a.gate.Grant(token.Clock)
	}
	a.enforce()
	return nil
}

func (a *agent) standing() node.Standing {
	standing := node.Standing{Copy: a.copy, Backs: a.pledge.Backs(a.clock()), Unwilling: a.stopping}
	if t := a.disk.table; t != nil {
		standing.ID, standing.Follows, standing.HasSlots, standing.Epoch = t.self.id, t.self.follows, !t.self.slots.Empty(), t.leaderOf(t.self).epoch
	}
	if stored := a.disk.stored; stored != nil {
		standing.Barred = stored.settings.Bar.Covers(node.Entry{ID: standing.ID, Follows: standing.Follows})
		standing.Unwilling = a.stopping || stored.settings.Standby
	}
	return standing
}

// look is one round of watching: the gate, the age of the copy, and the primary's address.
func (a *agent) look() {
	s := a.server
	if s == nil {
		return
	}
	self := a.standing()
	if a.roster == nil || s.self.replica == (self.Follows != "") {
		a.gate.Notice(a.clock(), self, a.disk.stored.settings.Lone)
	}
	a.enforce()
	if a.ready() {
		a.lastExit = ""
	}
	switch current := s.linkUp() || !s.self.replica && s.self.follows == "" && a.gate.Trusted; {
	case !s.up():
		a.copy.Live = false
	case current || a.copy.Live && s.history == a.copy.History:
		before := a.copy
		a.copy = node.Copy{History: s.history, Offset: s.offset, NotedAt: before.NotedAt, Live: true}
		if s.rewrittenAt == 0 || before.Kept == node.KeptRecent && before.History == s.history || !s.self.replica {
			a.copy.Kept = node.KeptRecent
		}
		if a.copy != before {
			a.copy.NotedAt = a.world.Time().UnixMilli()
			a.noteCopy()
		}
	}
	if primary := s.leaderOf(s.self); a.roster == nil && s.up() && primary != s.self && primary.ip != "" && primary.ip != s.primaryIP && primary.votes() {
		s.follow(primary)
	}
}

func (a *agent) noteCopy() {
	a.disk.copy = a.copy
	a.disk.copy.Live = false
}

func (a *agent) enforce() {
	if s := a.server; s != nil {
		self, settings := a.standing(), &a.disk.stored.settings
		s.open, s.feeds, s.abstains = a.gate.Writable(a.clock(), self, settings.Lone), a.gate.Trusted, settings.Standby || self.Barred
		if a.roster != nil {
			a.align()
		}
	}
}

func (a *agent) ready() bool {
	s := a.server
	return s.up() && s.clusterOK && (s.linkUp() || !s.self.replica && s.open && s.self.follows == "")
}

func (a *agent) needsRestart() bool {
	return a.server != nil && a.started[immutableSetting] != a.disk.stored.accepted[immutableSetting]
}

func (a *agent) runsWith(config map[string]string) bool {
	return a.server != nil && maps.Equal(a.disk.stored.accepted, config) && !a.needsRestart()
}

func (a *agent) facts() *plan.Observed {
	a.look()
	now := a.clock()
	seen := &plan.Observed{Facts: node.Facts{
		Standing: a.standing(), Rejected: a.rejected,
		Unconfirmed: now-a.confirmedAt >= lately, HearsPrimary: now-a.heardAt < lately, BarredFor: now - a.barredAt,
	}}
	if stored := a.disk.stored; stored != nil {
		seen.Settings, seen.InForce = &stored.settings, stored.accepted
	}
	if a.roster != nil {
		seen.Roster = new(a.roster.Clone())
	}
	s := a.server
	if s == nil {
		seen.Silence = "the server is not running"
		return seen
	}
	seen.Token, seen.Trusted, seen.Writable = node.Token{Run: a.run, Clock: now}, a.gate.Trusted, s.open
	seen.Applied, seen.NeedsRestart, seen.Server = s.up(), a.needsRestart(), s.info()
	if s.up() {
		seen.Peers = s.view()
		for _, pending := range s.meeting {
			seen.Handshakes = append(seen.Handshakes, pending.ip)
		}
	}
	return seen
}

// stopServer is a clean stop, in which the server lets its replicas catch up and saves all.
func (a *agent) stopServer() {
	s := a.server
	if s == nil {
		return
	}
	for _, f := range s.followers {
		if f.server.source == s && !f.server.exited {
			f.server.catchUp()
		}
	}
	a.disk.written, a.disk.flushed = s.data, s.data
	if a.copy.Live {
		a.copy.Kept = node.KeptAll
	}
	a.noteCopy()
	s.exit(true)
}

func (a *agent) loseServer(blow sim.Blow) {
	if blow == sim.PowerCut {
		a.disk.written = a.disk.flushed
	}
	if a.server == nil {
		return
	}
	a.server.exit(blow != sim.PowerCut)
	a.server, a.copy.Live, a.lastExit, a.restartAt = nil, false, "signal: killed", a.world.Now()+a.world.Jitter(4)
}

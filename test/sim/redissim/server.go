package redissim

import (
	"strconv"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/test/sim"
)

const (
	nodeTimeout = node.NodeTimeout
	// startDelay is how long a primary that has just started holds the cluster down.
	startDelay = 2 * time.Second
	// baseMemory is what an empty server uses.
	baseMemory = 1 << 20
)

// disk is what a member's volume holds.
type disk struct {
	volume    *sim.Volume
	destroyed bool
	// table is nil until a server has run here.
	table *table
	// written is in the append-only file, and flushed is the part of it that survives a power cut.
	written, flushed dataset
	// stored and copy are the agent's notes.
	stored *stored
	copy   node.Copy
	// roster is nil in a RedisCluster.
	roster *node.Roster
}

// server is one run of redis-server.
type server struct {
	*table
	agent *agent
	world *sim.World
	data  dataset
	// open is false while the agent makes it refuse writes, and feeds while it lets no replica log in.
	open, feeds bool
	// abstains is cluster-replica-no-failover.
	abstains bool
	exited   bool

	startedAt, loadedAt, minorityAt time.Duration
	clusterOK                       bool
	meeting                         []handshake
	// banned tells until when gossip may not bring back a node that was forgotten.
	banned           map[string]time.Duration
	electAt, retryAt time.Duration
	// electedAt is when it won an election.
	electedAt time.Duration
	replication
}

func newServer(a *agent) *server {
	world, d := a.world, a.disk
	s := &server{agent: a, world: world, data: d.written, startedAt: world.Now(), banned: map[string]time.Duration{}}
	if d.table == nil {
		// Which of two colliding epochs rises depends on the order of the IDs.
		d.table = newTable(world.NewID(string(rune('a' + world.Roll(26)))))
	} else {
		s.loadedAt = world.Now() + world.Jitter(2)
	}
	s.table, s.history = d.table, world.NewID("history-")
	s.self.ip = a.ip
	for _, p := range s.peers {
		p.contact = contact{failed: p.failed, failedAt: world.Now()}
	}
	s.primaryIP = s.leaderOf(s.self).ip
	return s
}

func (s *server) up() bool { return s != nil && !s.exited && s.world.Now() >= s.loadedAt }

func (s *server) name() string { return s.agent.pod.Name }

// peerAt returns the server that s finds at an address, or nil.
func (s *server) peerAt(ip string) *server {
	if a := s.agent.model.dial(s.agent.pod, ip); a != nil && a.server.up() {
		return a.server
	}
	return nil
}

// store puts a change of the data into the append-only file, unless that is being made anew.
func (s *server) store() {
	if s.rewrittenAt == 0 {
		s.agent.disk.written = s.data
	}
}

func (s *server) persist() {
	if s.rewrittenAt != 0 && s.world.Now() >= s.rewrittenAt {
		s.rewrittenAt = 0
		s.store()
	}
	s.agent.disk.flushed = s.agent.disk.written
}

// updateState is clusterUpdateState, with cluster-require-full-coverage off.
func (s *server) updateState() {
	now, primary := s.world.Now(), !s.self.replica
	if primary && !s.clusterOK && now-s.startedAt < startDelay {
		return
	}
	reachable := 0
	for _, p := range s.peers {
		if p.votes() && !p.failing() {
			reachable++
		}
	}
	if reachable < s.quorum() {
		s.clusterOK, s.minorityAt = false, now
	} else if !primary || s.minorityAt == 0 || now-s.minorityAt >= nodeTimeout {
		s.clusterOK = true
	}
}

func (s *server) memory() (used, limit int64) {
	if text, set := s.agent.disk.stored.accepted[memorySetting]; set {
		limit, _ = strconv.ParseInt(text, 10, 64)
	}
	return baseMemory + s.data.keys()*keyBytes, limit
}

func (s *server) full() bool {
	used, limit := s.memory()
	return limit > 0 && used >= limit
}

// takesWrites reports whether the server accepts writes to the slots that it owns.
func (s *server) takesWrites() bool {
	return s.up() && !s.self.replica && s.clusterOK && s.open && !s.full()
}

func (s *server) view() node.View {
	if roster := s.agent.roster; roster != nil {
		return roster.View()
	}
	return s.table.view(s.world.Time().Add(-s.world.Now()).UnixMilli())
}

func (s *server) info() node.Info {
	info := node.Info{
		Version: s.agent.pod.Inputs.Release.Version, Now: s.world.Time().UnixMilli(), Loading: !s.up(), ClusterOK: s.up() && s.clusterOK,
		Keys: s.data.keys(), Dataset: s.data.keys() * keyBytes, AppendOnly: true, Rewriting: s.rewrittenAt != 0,
		Replica: s.self.replica, LinkUp: s.linkUp(), History: s.history, Offset: s.offset,
	}
	info.Memory, info.MaxMemory = s.memory()
	if info.Replica {
		info.PrimaryIP = s.primaryIP
	}
	for _, f := range s.followers {
		from := node.Announce{Host: f.server.agent.ip}
		if roster := f.server.agent.roster; roster != nil {
			from = roster.Self.Address()
		}
		info.Links = append(info.Links, node.Link{IP: from.Host, Port: from.Port, Offset: f.offset, Lag: int64((s.world.Now() - f.ackedAt) / time.Second)})
	}
	return info
}

package redissim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/vfs"
	"drover.dev/drover/test/sim"
)

const (
	nodeTimeout = node.NodeTimeout
	// startDelay is how long a primary that has just started holds the cluster down.
	startDelay = 2 * time.Second
	// baseMemory is what an empty server uses.
	baseMemory = 1 << 20
)

// server is one run of redis-server. One that is not in a cluster has a table all the same, in which a primary has every slot.
type server struct {
	*table
	model   *model
	world   *sim.Cluster
	process *sim.Process
	pod     *sim.Pod
	ip      string
	disk    *disk
	config  map[string]string
	users   acl
	// busKey is what a peer must have too.
	busKey string
	data   dataset
	exited bool
	// current means that it has taken writes, or been in step with a primary.
	current bool

	startedAt, loadedAt, minorityAt, pausedUntil time.Duration
	clusterOK                                    bool
	// held means that a pause has been prolonged, which that of a hand-over is not.
	held    bool
	meeting []handshake
	// banned tells until when gossip may not bring back a node that was forgotten.
	banned           map[string]time.Duration
	electAt, retryAt time.Duration
	// electedAt is when it won an election.
	electedAt time.Duration
	// imports are the atomic moves that it has run.
	imports []reply
	// tableChanged means that a command may have changed its table, or by a message another's.
	tableChanged bool
	replication
	persistence
}

func (m *model) startServer(process *sim.Process) {
	world, pod := m.world, process.Pod
	s := &server{model: m, world: world, process: process, pod: pod, ip: pod.IP, startedAt: world.Now(), banned: map[string]time.Duration{}}
	s.config, s.users, _ = parseConfig(process.Command.Input)
	if _, set := s.config[unknownSetting]; set {
		process.Exit(1, ">>> '"+unknownSetting+" 1'\nBad directive or wrong number of arguments")
		return
	}
	socket := s.config["unixsocket"]
	_ = vfs.WriteFile(socket, nil) // The container's own disk has room.
	if s.config["port"] == "0" && s.config["tls-port"] == "" {
		process.Listen(socket, func() sim.Session { return converse(s.users, s.answerSetting, func() {}) })
		return
	}
	key, _ := vfs.ReadFile(s.config["tls-key-file"])
	s.disk, s.busKey, s.history = m.diskOf(pod.Volume), string(key), world.NewID("history-")
	if err := cmp.Or(s.loadTable(), s.load()); err != nil {
		process.Exit(1, err.Error())
		return
	}
	if s.disk.joined {
		s.loadedAt = world.Now() + world.Jitter(2)
	}
	m.servers = append(m.servers, s)
	accept := func() sim.Session { return converse(s.users, s.answer, s.afterCommands) }
	process.Listen(socket, accept)
	process.Listen(strconv.Itoa(node.Port), accept)
	process.OnTerminate, process.OnEnd = s.shutDown, s.exit
}

func (s *server) up() bool { return s != nil && !s.exited && s.world.Now() >= s.loadedAt }

func (s *server) name() string { return s.pod.Name }

// peerAt returns the server that s can talk to at an address, or nil.
func (s *server) peerAt(address string) *server {
	other := serverOf(s.world.Dial(s.pod, address))
	if !other.up() || other.busKey != s.busKey {
		return nil
	}
	if other.model != s.model && s.model.sharded {
		s.world.Failf("copy meets original: %s and the other namespace's %s talk on the bus", s.name(), other.name())
	}
	return other
}

// shutDown lets the replicas catch up, and saves all. A server that cannot save goes on.
func (s *server) shutDown() {
	for _, f := range s.followers {
		if f.server.source == s && !f.server.exited {
			f.server.catchUp()
		}
	}
	if s.flush(); s.config["save"] == "" || !s.up() || s.saveSnapshot(s.data, time.Now()) == nil {
		s.process.Exit(0, "")
	}
}

// exit follows the end of the process. Its node, if that has power, closes the connections.
func (s *server) exit(closes bool) {
	s.exited, s.model.servers = true, slices.DeleteFunc(s.model.servers, func(other *server) bool { return other == s })
	if !closes {
		return
	}
	s.unlink()
	for _, other := range s.model.servers {
		if !s.reaches(other) {
			continue
		}
		if other.source == s {
			other.unlink()
		}
		if p := other.find(s.self.id); p != nil {
			p.linked = false
		}
	}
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
	limit, _ = strconv.ParseInt(s.config[memorySetting], 10, 64)
	return baseMemory + s.data.keys()*keyBytes, limit
}

func (s *server) open() bool { return cmp.Or(s.config["min-replicas-to-write"], "0") == "0" }

func (s *server) paused() bool { return s.world.Now() < s.pausedUntil }

// serves reports whether the server accepts writes to the slots that it owns, perhaps after a pause.
func (s *server) serves() bool {
	used, limit := s.memory()
	hasRoom := (limit == 0 || used < limit) && !s.diskError()
	return s.up() && !s.self.replica && s.clusterOK && s.open() && !s.held && hasRoom
}

func (s *server) takesWrites() bool { return s.serves() && !s.paused() }

// replicaOf is that command. With no address it promotes.
func (s *server) replicaOf(address string) {
	switch {
	case address != "" && (!s.self.replica || address != s.primaryIP):
		s.world.Notef("engine", "%s follows %s", s.name(), address)
		s.self.replica, s.self.slots = true, nil
		s.dialPrimary(address)
	case address == "" && s.self.replica:
		s.world.Notef("engine", "%s is promoted", s.name())
		s.self.replica, s.self.slots = false, slots.All()
		s.beginHistory()
	}
}

func (s *server) runs(series string) bool {
	return s.pod.Release.CompareSeries(lifecycle.Release{Version: series}) >= 0
}

func flag(holds bool, yes, no string) string {
	if holds {
		return yes
	}
	return no
}

func (s *server) info() string {
	used, limit := s.memory()
	text := fmt.Appendf(nil, "redis_version:%s\r\nserver_time_usec:%d\r\nloading:%s\r\nused_memory:%d\r\nused_memory_startup:%d\r\nmaxmemory:%d\r\n",
		s.pod.Release.Version, time.Now().UnixMicro(), flag(s.up(), "0", "1"), used, baseMemory, limit)
	text = fmt.Appendf(text, "aof_enabled:%s\r\naof_rewrite_in_progress:%s\r\nrdb_bgsave_in_progress:%s\r\naof_last_write_status:%s\r\nrdb_last_bgsave_status:%s\r\n",
		flag(s.appendOnly(), "1", "0"), flag(s.rewrittenAt != 0, "1", "0"), flag(s.savedAt != 0, "1", "0"), flag(s.unwritten == nil, "ok", "err"), flag(s.saveFailed, "err", "ok"))
	text = fmt.Appendf(text, "role:%s\r\nmaster_replid:%s\r\nmaster_repl_offset:%d\r\ndb0:keys=%d,expires=0\r\n",
		flag(s.self.replica, "slave", "master"), s.history, s.offset, s.data.keys())
	if s.self.replica {
		text = fmt.Appendf(text, "master_host:%s\r\nmaster_port:%d\r\nmaster_link_status:%s\r\nmaster_sync_in_progress:%s\r\n",
			s.primaryIP, s.primaryPort, flag(s.linkUp(), "up", "down"), flag(s.syncedAt != 0, "1", "0"))
	}
	for i, f := range s.followers {
		text = fmt.Appendf(text, "slave%d:ip=%s,port=%d,state=online,offset=%d,lag=%d\r\n", i, f.address, node.Port, f.offset, (s.world.Now()-f.ackedAt)/time.Second)
	}
	return string(text)
}

func (s *server) answerSetting(name string, args []string) reply {
	switch {
	case name != "CONFIG":
		return unknown(name, args)
	case strings.EqualFold(args[0], "GET") && args[1] == "*":
		var pairs []string
		for name, value := range s.config {
			pairs = append(pairs, name, value)
		}
		return words(pairs...)
	case strings.EqualFold(args[0], "GET"):
		return words(args[1], cmp.Or(s.config[args[1]], "0"))
	case slices.Contains(args, immutableSetting):
		return refusal("ERR CONFIG SET failed (possibly related to argument '" + immutableSetting + "') - can't set immutable config")
	}
	appended := s.appendOnly()
	for pair := range slices.Chunk(args[1:], 2) {
		s.config[pair[0]] = pair[1]
	}
	if appended != s.appendOnly() {
		s.switchLogging()
	}
	return ok
}

func (s *server) answer(name string, args []string) reply {
	switch {
	case name == "INFO":
		if s.source != nil && s.source.paused() { // A stream that has stopped is read to its end in far less than a tick.
			s.catchUp()
		}
		return bulk(s.info())
	case name == "CONFIG":
		return s.answerSetting(name, args)
	case name == "CLIENT":
		return s.answerClient(args)
	case !s.up():
		return refusal("LOADING Redis is loading the dataset in memory")
	}
	switch name {
	case "CLUSTER":
		return s.answerCluster(strings.ToUpper(args[0]), args[1:])
	case "MIGRATE":
		return outcome(s.migrate(args[0], args[slices.Index(args, "KEYS")+1:]))
	case "REPLICAOF":
		s.primaryPort, _ = strconv.Atoi(args[1])
		s.replicaOf(strings.TrimPrefix(args[0], "NO"))
	case "BGREWRITEAOF":
		s.rewrittenAt = s.world.Now() + sim.Tick
	case "BGSAVE":
		s.savedAt, s.saving, s.savingSince = s.world.Now()+sim.Tick+s.world.Jitter(3), s.data, time.Now()
	case "MEMORY":
		return integer(1 << 10) // The weight of a key stands for many small ones.
	case "EVAL":
		return integer(1)
	case "FUNCTION":
		return array()
	default:
		return unknown(name, args)
	}
	return ok
}

func (s *server) answerClient(args []string) reply {
	switch strings.ToUpper(args[0]) {
	case "PAUSE":
		millis, _ := strconv.Atoi(args[1])
		s.held = s.paused()
		s.pausedUntil = s.world.Now() + time.Duration(millis)*time.Millisecond
	case "UNPAUSE":
		s.pausedUntil, s.held = 0, false
	case "KILL":
		if strings.EqualFold(args[2], "master") {
			s.unlink()
		}
		return integer(0)
	}
	return ok
}

// afterCommands holds the promise of one writer between ticks too.
func (s *server) afterCommands() {
	if s.tableChanged {
		s.tableChanged = false
		s.model.saveTables()
	}
	s.model.checkWriters(s.model.writers())
}

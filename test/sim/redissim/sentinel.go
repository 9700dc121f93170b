package redissim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/vfs"
	"drover.dev/drover/test/sim"
)

const (
	// failoverRetry is twice the failover-timeout.
	failoverRetry = 2 * nodeTimeout
	// wrongRoleTime is how long a primary may call itself a replica before it counts as down.
	wrongRoleTime = nodeTimeout + 20*time.Second
)

// sentinel is one run of redis-sentinel. It knows servers and peers by their hosts.
type sentinel struct {
	model             *model
	world             *sim.Cluster
	pod               *sim.Pod
	address, password string
	quorum            int

	primary                   string
	replicas, peers           []string
	configEpoch, currentEpoch uint64
	// answeredAt is when each last answered a ping, and ledAt when the primary last called itself one.
	answeredAt     map[string]time.Duration
	ledAt, retryAt time.Duration
	// chooseAt is when a failover that it was voted to lead picks a replica, whatever has become of the primary by then.
	chooseAt time.Duration
	// chosen has been told to lead in the failover with the epoch failoverEpoch.
	chosen        string
	failoverEpoch uint64
}

func (m *model) startSentinel(process *sim.Process) {
	text, _ := vfs.ReadFile(process.Command.Args[0])
	settings, users, lines := parseConfig(string(text))
	s := &sentinel{model: m, world: m.world, pod: process.Pod, answeredAt: map[string]time.Duration{}, ledAt: m.world.Now()}
	for _, line := range lines {
		switch line[0] {
		case "announce-ip":
			s.address = line[1]
		case "monitor":
			s.primary, s.quorum, s.answeredAt[line[2]] = line[2], number(line[4]), m.world.Now()
		case "config-epoch":
			s.configEpoch, s.currentEpoch = uint64(number(line[2])), uint64(number(line[2]))
		case "auth-pass":
			s.password = line[2]
		case "known-replica":
			s.learn(&s.replicas, line[2])
		case "known-sentinel":
			s.learn(&s.peers, line[2])
		}
	}
	m.sentinels = append(m.sentinels, s)
	process.OnEnd = func(bool) {
		m.sentinels = slices.DeleteFunc(m.sentinels, func(other *sentinel) bool { return other == s })
	}
	process.Listen(settings["unixsocket"], func() sim.Session { return converse(users, s.answer, func() {}) })
}

func (s *sentinel) learn(list *[]string, address string) {
	if address != s.primary && address != s.address && !slices.Contains(*list, address) {
		*list, s.answeredAt[address] = append(*list, address), s.world.Now()
	}
}

// serverAt returns the server if it takes that command from this Sentinel.
func (s *sentinel) serverAt(address, command string) *server {
	found := serverOf(s.world.Dial(s.pod, address))
	if found.up() && found.users.admits(node.SentinelUser, s.password) && found.users.allows(node.SentinelUser, command) {
		return found
	}
	return nil
}

func (s *sentinel) peerAt(address string) *sentinel {
	pod := s.world.Dial(s.pod, address)
	if at := slices.IndexFunc(s.model.sentinels, func(other *sentinel) bool { return other.pod == pod }); at >= 0 {
		return s.model.sentinels[at]
	}
	return nil
}

func (s *sentinel) switchTo(primary string, epoch uint64) {
	if former := s.primary; primary != former {
		s.primary, s.answeredAt[primary], s.ledAt, s.chosen, s.chooseAt = primary, s.world.Now(), s.world.Now(), "", 0
		s.replicas = slices.DeleteFunc(s.replicas, func(address string) bool { return address == primary })
		s.learn(&s.replicas, former)
	}
	s.configEpoch, s.currentEpoch = epoch, max(s.currentEpoch, epoch)
}

func (s *sentinel) silence(address string) time.Duration {
	return s.world.Now() - s.answeredAt[address]
}

func (s *sentinel) down() bool {
	return s.silence(s.primary) > nodeTimeout || s.world.Now()-s.ledAt > wrongRoleTime
}

func (s *sentinel) tick() {
	now := s.world.Now()
	if primary := s.serverAt(s.primary, "info"); primary == nil || !primary.self.replica {
		if s.ledAt = now; primary != nil {
			for _, f := range primary.followers {
				s.learn(&s.replicas, f.address)
			}
		}
	}
	for _, address := range append(slices.Clone(s.replicas), s.primary) {
		if s.serverAt(address, "ping") != nil {
			s.answeredAt[address] = now
		}
	}
	for _, address := range s.peers {
		if other := s.peerAt(address); other != nil {
			if s.answeredAt[address] = now; s.world.Roll(4) == 0 {
				other.hear(s.address, s.primary, s.configEpoch)
			}
		}
	}
	switch chosen := s.serverAt(s.chosen, "info"); {
	case chosen != nil && !chosen.self.replica && s.world.Roll(3) == 0:
		s.finishFailover()
	case s.chooseAt != 0 && now >= s.chooseAt:
		s.choose()
	case now >= s.retryAt:
		s.chosen = ""
		s.beginFailover()
	}
}

// hear takes in a hello message.
func (s *sentinel) hear(from, primary string, epoch uint64) {
	if s.learn(&s.peers, from); epoch > s.configEpoch {
		s.switchTo(primary, epoch)
	}
}

func (s *sentinel) beginFailover() {
	voters := []*sentinel{s}
	for _, address := range s.peers {
		if other := s.peerAt(address); other != nil && other.primary == s.primary && other.down() {
			voters = append(voters, other)
		}
	}
	if !s.down() || len(voters) < max(s.quorum, (len(s.peers)+1)/2+1) || s.world.Roll(3) != 0 {
		return
	}
	for _, voter := range voters {
		s.failoverEpoch = max(s.failoverEpoch, voter.currentEpoch+1)
	}
	for _, voter := range voters {
		voter.currentEpoch, voter.retryAt = s.failoverEpoch, s.world.Now()+failoverRetry
	}
	s.chooseAt = s.world.Now() + s.world.Jitter(4)
}

func (s *sentinel) choose() {
	s.chooseAt = 0
	var best *server
	var bestAt string
	for _, address := range s.replicas {
		if replica := s.serverAt(address, "ping"); replica != nil && replica.config["replica-priority"] != "0" && (best == nil || replica.offset > best.offset) {
			best, bestAt = replica, address
		}
	}
	if s.serverAt(bestAt, "replicaof") != nil {
		s.world.Tally["election"]++
		s.chosen = bestAt
		best.replicaOf("")
	}
}

func (s *sentinel) finishFailover() {
	former := s.primary
	s.switchTo(s.chosen, s.failoverEpoch)
	for _, address := range s.replicas {
		if replica := s.serverAt(address, "replicaof"); replica != nil && address != former {
			replica.primaryPort = node.Port
			replica.replicaOf(s.primary)
		}
	}
}

func (s *sentinel) answer(name string, args []string) reply {
	switch name {
	case "INFO":
		return bulk("redis_version:" + s.pod.Release.Version + "\r\nsentinel_tilt:0\r\n")
	case "PUBLISH":
		hello := strings.Split(args[1], ",")
		s.hear(hello[0], hello[5], uint64(number(hello[7])))
		return integer(1)
	}
	switch strings.ToUpper(args[0]) {
	case "GET-MASTER-ADDR-BY-NAME":
		return words(s.primary, strconv.Itoa(node.Port))
	case "MASTER":
		return s.describe(s.primary, node.Port, "master"+flag(s.chosen != "" || s.chooseAt != 0, ",failover_in_progress", ""))
	case "REPLICAS":
		return s.describeAll(s.replicas, node.Port, "slave")
	case "SENTINELS":
		return s.describeAll(s.peers, node.SentinelPort, "sentinel")
	case "DEBUG":
		return ok
	}
	return unknown(name, args)
}

func (s *sentinel) describe(address string, port int, flags string) reply {
	return words("ip", address, "port", strconv.Itoa(port), "flags", flags+flag(s.silence(address) > nodeTimeout, ",s_down", ""),
		"config-epoch", fmt.Sprint(s.configEpoch), "last-ok-ping-reply", fmt.Sprint(s.silence(address).Milliseconds()))
}

func (s *sentinel) describeAll(addresses []string, port int, flags string) reply {
	items := make([]reply, len(addresses))
	for i, address := range addresses {
		items[i] = s.describe(address, port, flags)
	}
	return array(items...)
}

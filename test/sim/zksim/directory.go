package zksim

import (
	"maps"
	"time"

	"drover.dev/drover/internal/engine/zookeeper/peer"
)

const (
	greetInterval = time.Second
	operatorAway  = 5 * time.Second
	// dnsTicks is how long cluster DNS may take to learn of a pod.
	dnsTicks = 60
)

// directory is the agent's way to its peers. The addresses themselves are on the disk.
type directory struct {
	greeted           idSet
	greetAt, calledAt time.Duration
	// inDNSAt is when others can look this pod up.
	inDNSAt time.Duration
}

func (a *agent) openDirectory() {
	now := a.world.Now()
	a.directory = directory{calledAt: now, inDNSAt: now + a.world.Jitter(dnsTicks)}
}

// learn replaces the map, which earlier reports share.
func (a *agent) learn(id peer.ID, ip string) {
	if id != a.id && a.disk.addresses[id] != ip {
		next := peer.Addresses{}
		maps.Copy(next, a.disk.addresses)
		next[id], a.disk.addresses = ip, next
	}
}

// dial returns whoever has the address that a knows for a peer.
func (a *agent) dial(id peer.ID) *agent {
	return a.agentOf(a.world.Dial(a.pod, a.disk.addresses[id]))
}

func (a *agent) greetPeers() {
	if a.world.Now() < a.greetAt {
		return
	}
	a.greetAt = a.world.Now() + greetInterval
	for id := range (setOf(a.disk.committed.Voters) | setOf(a.disk.committed.Observers)).all {
		if id == a.id || a.ready() && a.greeted.has(id) {
			continue
		}
		if a.greeted &^= only(id); a.greet(a.dial(id)) == id || a.greet(a.lookUp(id)) == id {
			a.greeted |= only(id)
		}
	}
}

// greet returns who answered, or 0.
func (a *agent) greet(other *agent) peer.ID {
	if other == nil {
		return 0
	}
	other.learn(a.id, a.pod.IP)
	a.learn(other.id, other.pod.IP)
	return other.id
}

func (a *agent) lookUp(id peer.ID) *agent {
	if a.world.Now()-a.calledAt <= operatorAway {
		return nil
	}
	for _, other := range a.agents {
		if other.id == id && !other.pod.Abandoned && a.world.Now() >= other.inDNSAt && a.pod.Node.Reaches(other.pod.Node) {
			a.world.Tally["address from DNS"]++
			return other
		}
	}
	return nil
}

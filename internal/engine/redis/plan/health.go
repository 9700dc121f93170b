package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/lifecycle"
)

// The roles in status.
const (
	RolePrimary = "primary"
	RoleReplica = "replica"
)

// Health says how the cluster and each member is.
func (c *Cluster) Health() *lifecycle.Health { return c.health }

func (c *Cluster) assess() *lifecycle.Health {
	if c.snapshot.Follows() {
		return c.assessFollowing()
	}
	health := &lifecycle.Health{
		Members: make(map[string]lifecycle.MemberHealth, len(c.members)), Delicate: map[string]bool{}, Bereft: map[string]bool{},
		Outage: c.outage(), Loss: cmp.Or(c.damageLoss(), c.loss()), TLS: c.tlsHealth(), Keeps: c.lastingMemory(),
	}
	for _, m := range c.members {
		member := c.healthOf(m)
		member.TLS = c.tlsOf(m, member.Unready == nil)
		health.Members[m.Name] = member
		if m.unsound() {
			health.Delicate[m.Group] = true
		}
		if m.unsound() && m == m.shard.primary && !m.seen.Server.DiskError {
			health.InUse = lifecycle.Findingf(v1.ReasonStopping, "%s could not start from its files, and writes them anew before it stops", m.Name)
		}
	}
	for _, s := range c.shards {
		health.Bereft[s.name] = s.primaryLost() && s.Promised.Empty() && !s.slots.Empty()
	}
	for _, move := range c.memory.Moves {
		if state := c.snapshot.Jobs[move.id()]; state.Running && state.Err == "" {
			health.Delicate[move.From], health.Delicate[move.To] = true, true
		}
	}
	return health
}

func keepsNoFiles(config map[string]string) bool {
	save, set := config["save"]
	return set && save == "" && config["appendonly"] == "no"
}

func (c *Cluster) healthOf(m *member) lifecycle.MemberHealth {
	health := lifecycle.MemberHealth{Unready: m.whyUnready(), Unweighed: !m.up()}
	if m.seen == nil {
		health.Volatile = keepsNoFiles(c.wish.Config)
		return health
	}
	health.NeedsRestart, health.Down = m.seen.NeedsRestart, m.seen.Token.Run == ""
	health.Release, health.Volatile = m.release(), keepsNoFiles(m.seen.InForce)
	if server := &m.seen.Server; m.up() && server.Keys > 0 { // One that evicts must still load it all first.
		health.DiskNeeded = 3 * server.Dataset // The old base, a log as large, and the new base.
		if health.MemoryNeeded = node.LimitFor(server.Dataset); server.Evicts {
			health.MemoryNeeded = node.PeakLimit(server.Dataset)
		}
	}
	switch {
	case m.leads() && m == m.shard.primary:
		health.Role, health.Leader = RolePrimary, !m.self.Slots.Empty() || m.seen.Server.Keys > 0
		health.Sole = health.Leader && len(m.shard.members) == 1
	case m.up() && m.self.Follows != "":
		health.Role = RoleReplica
	}
	return health
}

func (m *member) release() lifecycle.Release {
	switch server := &m.seen.Server; {
	case server.Version == "":
		return lifecycle.Release{}
	case server.Valkey:
		return lifecycle.Release{Distribution: string(v1.DistributionValkey), Version: server.Version}
	default:
		return lifecycle.Release{Distribution: string(v1.DistributionRedis), Version: server.Version}
	}
}

func (m *member) whyUnready() *lifecycle.Finding {
	switch {
	case m.seen == nil:
		return lifecycle.Unreadyf("its state is unknown")
	case m.seen.Settings == nil:
		return lifecycle.Findingf(v1.ReasonStarting, "waiting for its settings")
	case m.seen.Server.Loading:
		return lifecycle.Unreadyf("loading its data")
	case !m.up():
		return lifecycle.Unreadyf("%s", m.seen.Silence)
	case m.seen.Certificate.Expired(time.UnixMilli(m.seen.Server.Now)):
		return lifecycle.Unreadyf("its certificate has expired")
	case m.seen.Server.DiskError:
		return lifecycle.Findingf(v1.ReasonDiskFull, "the server cannot write to its disk, and refuses writes")
	case m.unsound() && m != m.shard.primary:
		return lifecycle.Findingf(v1.ReasonRecovering, "it writes its files anew, since %s", m.seen.Unsound)
	case m != m.shard.primary && m.self.Follows == "":
		return lifecycle.Findingf(v1.ReasonJoining, "joining %s", m.shard.title)
	case !m.seen.Server.ClusterOK:
		return lifecycle.Unreadyf("the server says that the cluster is down")
	case m.self.Follows != "" && !m.inSync():
		return lifecycle.Unreadyf("not in sync with a primary of %s", m.shard.title)
	case m.self.Follows == "" && !m.seen.Writable:
		return lifecycle.Unreadyf("takes no writes until it is confirmed as primary")
	}
	return nil
}

// inSync asks both ends, since a replica believes in a dead link for a minute.
func (m *member) inSync() bool {
	primary := m.shard.primary
	if !m.up() || !primary.leads() || m.self.Follows != primary.id || !m.seen.Server.LinkUp {
		return false
	}
	return slices.ContainsFunc(primary.seen.Server.Links, func(link node.Link) bool {
		if m.seen.Roster != nil {
			return m.seen.Roster.Self.Address() == node.Announce{Host: link.IP, Port: link.Port} && link.Lag <= node.MaxAckLag
		}
		return link.IP == m.Pod.IP && link.Lag <= node.MaxAckLag
	})
}

func (c *Cluster) outage() *lifecycle.Finding {
	if !c.snapshot.Record.Bootstrapped {
		return lifecycle.Findingf(v1.ReasonForming, "the cluster has not formed yet")
	}
	owners := c.owners()
	for _, s := range owners {
		if outage := c.shardOutage(s, owners); outage != nil {
			return outage
		}
	}
	if unserved := c.unserved(); !unserved.Empty() {
		return lifecycle.Findingf(v1.ReasonNotServing, "%s", c.word(fmt.Sprintf("no primary serves %d slots", unserved.Len()), "no primary takes writes"))
	}
	return nil
}

func (c *Cluster) shardOutage(s *shard, owners []*shard) *lifecycle.Finding {
	primary := s.primary
	if !primary.leads() {
		return lifecycle.Findingf(v1.ReasonNotServing, "%s has no primary that answers", s.title)
	}
	if unready := primary.whyUnready(); unready != nil {
		return lifecycle.Findingf(v1.ReasonNotServing, "%s, the primary of %s: %s", primary.Name, s.title, unready.Message)
	}
	if primary.seen.TakenOver {
		return lifecycle.Findingf(v1.ReasonFenced, "%s refuses writes, since another cluster has taken over from this one", primary.Name)
	}
	if server := &primary.seen.Server; server.MemoryFull() || primary.seen.Full {
		return lifecycle.Findingf(v1.ReasonMemoryFull, "%s refuses writes, having used all of its %s; raise the memory limit%s",
			primary.Name, lifecycle.Bytes(server.MaxMemory), c.word(" or add shards", ""))
	}
	if why := primary.seen.TurnsAway; why != "" {
		return lifecycle.Findingf(v1.ReasonNotServing, "clients cannot write to %s: %s", primary.Name, why)
	}
	if _, has := c.wish.Addresses[primary.Name]; !has && primary.seen.Settings.Announce.Inside {
		return lifecycle.Findingf(v1.ReasonNotServing, "clients are sent to Service %s, which is gone", primary.Name)
	}
	if needed, has := node.ReplicasNeeded(primary.seen.InForce), primary.seen.Server.GoodReplicas; has < needed {
		return lifecycle.Findingf(v1.ReasonNotServing, "%s refuses writes: min-replicas-to-write is %d, and it has %d", primary.Name, needed, has)
	}
	// Each server says "ok" for a while after all have moved, although its redirects lead nowhere.
	for _, other := range owners {
		if other != s && other.primary.leads() && !primary.locates(other.primary) {
			return lifecycle.Findingf(v1.ReasonNotServing, "%s does not know where %s is", primary.Name, other.primary.Name)
		}
	}
	return nil
}

// unserved returns the slots that no serving primary owns.
func (c *Cluster) unserved() slots.Set {
	left := slots.All()
	for _, s := range c.shards {
		if s.primary.serves() {
			left = left.Minus(s.slots)
		}
	}
	// Members are not read at one instant, so a moving slot can seem to have left before it has arrived.
	for _, move := range c.memory.Moves {
		if from, to := c.shard(move.From), c.shard(move.To); from != nil && to != nil && from.primary.up() && to.primary.serves() {
			if target := from.primary.seen.Peers.Find(to.Primary); target != nil && c.snapshot.Jobs[move.id()].Running {
				left = left.Minus(target.Slots.Intersect(move.Slots))
			}
		}
	}
	return left
}

// locates reports whether m has the right address for other. Both must be up.
func (m *member) locates(other *member) bool {
	entry := m.seen.Peers.Find(other.id)
	// Where the server shows clients another address than its peers use, only the link can tell.
	return entry != nil && (entry.IP == other.Pod.IP || entry.IP == other.self.IP && !entry.Unlinked && entry.Answers(m.seen.Server.Now))
}

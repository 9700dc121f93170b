package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/lifecycle"
)

// configure brings every agent's settings in line with the spec and with its place in the shard.
func (c *Cluster) configure(plan *lifecycle.Plan) {
	// A server that waits more than two seconds for its slots then holds itself down for five more,
	// so the first servers start together.
	if !plan.Record.Bootstrapped && slices.ContainsFunc(c.members, func(m *member) bool { return m.seen == nil }) {
		return
	}
	for _, m := range c.members {
		c.configureOne(plan, m, func(m *member) node.Settings { return c.settings(m, plan.Record.Following) })
	}
}

func (c *Cluster) configureOne(plan *lifecycle.Plan, m *member, settings func(*member) node.Settings) {
	if _, has := c.wish.Addresses[m.Name]; c.wish.Addressed && !has && m.Pod != nil && m.Pod.Node.Name != "" {
		plan.Report(v1.ReasonAwaitingAddress, "Service %s has no address for clients yet", m.Name)
	}
	if m.seen == nil {
		return
	}
	if what := m.seen.PutBack; len(what) > 0 {
		plan.Do(lifecycle.Notef("PutBack", "putting back what was changed on %s and not in the spec: %s", m.Name, strings.Join(what, ", ")))
	}
	if c.needsCertificate(m) {
		plan.Do(lifecycle.Certify{Target: m.Target(), Verb: node.Certify, Unit: "redis", Wanted: c.wish.Certificate(m.Member)})
		plan.Report(v1.ReasonConfiguring, "giving members certificates")
	}
	switch wanted := settings(m); {
	case m.seen.Settings == nil || !m.seen.Settings.Equal(wanted):
		what := difference(m.seen.Settings, &wanted)
		plan.Do(lifecycle.Tell(m.Target(), node.Configure, wanted, lifecycle.AboutConfigure(m.Name, what)))
		plan.Report(v1.ReasonConfiguring, "giving members %s", what)
	case m.seen.Rejected != "" && !c.snapshot.AwaitsSeries(m.Member, c.health):
		plan.RejectConfig(m.seen.Rejected)
	case (m.up() || isSentinel(m.Member) && m.watches()) && !m.seen.Applied:
		plan.Report(v1.ReasonConfiguring, "%s is applying its settings", m.Name)
	}
}

func (c *Cluster) settings(m *member, following *lifecycle.Following) node.Settings {
	settings := node.Settings{
		Follow: c.followOrder(m, following),
		Config: c.wish.Config, Logins: c.wish.Logins, Setting: c.snapshot.TLSStage().Setting(), PrivateBus: c.PrivateBus(), Announce: c.announce(m), Timeout: c.timeout(m),
		Lone: c.lone(m), Standby: c.snapshot.Leaving(m.Member) && m.shard.index < c.goal() || m.losesVolume(), Bar: m.bar(),
	}
	if m.seen.Settings == nil {
		for _, other := range c.members {
			if other.seen != nil && other.seen.Settings != nil {
				settings.Fallback = other.seen.InForce
			}
		}
	}
	if c.revise != nil {
		c.revise(m, &settings)
	}
	return settings
}

// timeout is 0 for an agent that would drop it.
func (c *Cluster) timeout(m *member) time.Duration {
	if !m.current() {
		return 0
	}
	return c.wish.Timeout
}

// lone is true for the only member of a shard, and stays so until a second one is there to renew its lease.
func (c *Cluster) lone(m *member) bool {
	s := m.shard
	if m != s.primary || !s.Promised.Empty() || c.hasRemains(s) || !m.seen.Trusted && !m.wasLone() {
		return false
	}
	return len(s.members) == 1 || m.wasLone() && s.all(func(other *member) bool { return other == m || other.id == "" })
}

// hasRemains reports whether a removed member still runs, or could be brought back on its volume.
func (c *Cluster) hasRemains(s *shard) bool {
	return len(s.remains) > 0 || slices.ContainsFunc(c.snapshot.Members, func(m *lifecycle.Member) bool {
		return m.Group == s.name && c.recallable(m)
	})
}

// recallable reports whether m has been removed, and its volume is still there.
func (c *Cluster) recallable(m *lifecycle.Member) bool {
	return m != nil && c.snapshot.Retired(m) && m.Claim != nil && m.Claim.Bound && !m.Claim.Terminating
}

func (m *member) losesVolume() bool { return m.Claim != nil && m.Claim.Terminating }

func (m *member) wasLone() bool { return m.seen.Settings != nil && m.seen.Settings.Lone }

// announce has redirects use the members' addresses only once all are known, so that no redirect ever lacks a host.
func (c *Cluster) announce(m *member) node.Announce {
	var current node.Announce
	if m.seen.Settings != nil {
		current = m.seen.Settings.Announce
	}
	wanted, has := c.wish.Addresses[m.Name]
	switch {
	case !has && c.wish.Exposed:
		return current
	case !has:
		return node.Announce{}
	}
	wanted.Inside = wanted.Inside && m.current()
	wanted.Redirect = current.Redirect || m.up() && !slices.ContainsFunc(m.seen.Peers, func(entry node.Entry) bool {
		return entry.Hostname == "" && c.byID[entry.ID] != nil
	})
	wanted.Redirect = wanted.Redirect && !c.usesPodIPs()
	return wanted
}

// usesPodIPs reports whether redirects must lead to pods, since a member has no Service, as under a quota.
func (c *Cluster) usesPodIPs() bool {
	return !c.wish.Exposed && slices.ContainsFunc(c.members, func(m *member) bool {
		_, has := c.wish.Addresses[m.Name]
		return m.seen != nil && !has
	})
}

func difference(has, wanted *node.Settings) string {
	switch {
	case has == nil:
		return "the first settings"
	case !has.Bar.Equal(wanted.Bar):
		return "the state of the failover"
	case !has.Follow.Equal(wanted.Follow):
		return "the state of the cut-over"
	case !maps.Equal(has.Config, wanted.Config):
		return "the new config"
	case !has.Logins.Equal(wanted.Logins):
		return "the users and passwords"
	case has.Setting != wanted.Setting:
		return "the settings for TLS"
	case has.Sentinels != wanted.Sentinels:
		return "the number of Sentinels"
	case has.Announce != wanted.Announce:
		return "the addresses for clients"
	case has.Timeout != wanted.Timeout:
		return "the failover timeout"
	case has.Standby != wanted.Standby:
		return "a new failover priority"
	}
	return "the new number of members"
}

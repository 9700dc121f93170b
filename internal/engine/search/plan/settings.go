package plan

import (
	"cmp"
	"maps"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
)

// LabelClient is the role in the label of each pod that the client Service leads to.
const LabelClient = "client"

// label is for pods that were made with no such label, before the Service comes to select by it.
func (c *Cluster) label(plan *lifecycle.Plan) {
	unlabelled := c.where(func(m *member) bool { return m.roles.TakesClients() && m.Staying() && m.Pod.Role != LabelClient })
	for _, m := range unlabelled {
		plan.Do(lifecycle.LabelPod{Member: m.Name, UID: m.Pod.UID, Role: LabelClient})
	}
	c.memory.Labelled = c.memory.Labelled || len(unlabelled) == 0
}

// locate passes on the addresses of the masters, which DNS would be slow to.
func (c *Cluster) locate(plan *lifecycle.Plan) {
	var seeds []string
	for _, m := range c.members {
		if m.roles.Master() && m.Staying() && m.Pod.IP != "" {
			seeds = append(seeds, m.Pod.IP)
		}
	}
	for _, m := range c.members {
		if m.seen != nil && m.Staying() && slices.ContainsFunc(seeds, func(ip string) bool { return !slices.Contains(m.seen.Seeds, ip) }) {
			plan.Do(locate(m, seeds))
		}
	}
}

// configure brings every agent's settings in line with the spec.
func (c *Cluster) configure(plan *lifecycle.Plan) {
	hasLogins := func(m *member) bool { return m.joined && m.seen.PasswordID == c.wish.LoginsID }
	c.memory.HasAliases = c.memory.HasAliases || c.wish.Secure && c.master != nil && len(c.where(hasLogins)) == len(c.members)
	for _, m := range c.members {
		// A member that is leaving before it has started is best never started.
		if m.seen == nil || c.neverStarts(m) || m.seen.Settings == nil && c.memory.Era == 0 {
			continue
		}
		if c.wish.Secure {
			c.certify(plan, m)
		}
		wanted := c.settings(m)
		if m.holdsState() && c.memory.Founder == nil && c.master == nil { // Only a founder, or a master that serves, shows that a later era is real.
			wanted.Era = m.seen.Settings.Era
		}
		switch what := difference(m.seen.Settings, &wanted); {
		case what != "":
			plan.Do(Configure{m.Target(), wanted, what})
			plan.Report(v1.ReasonConfiguring, "giving members %s", what)
		case m.seen.Rejected != "" && !c.leaving(m) && !c.snapshot.AwaitsSeries(m.Member, c.health):
			plan.RejectConfig(m.seen.Rejected)
		case c.lacksFeatures(m):
			plan.Report(v1.ReasonConfiguring, "%s needs a new agent for users, roles, auth.overlap or tls; if it has no volume, create an Operation of type Restart", m.Name)
		case m.joined && c.wish.Secure && m.seen.PasswordID != wanted.Password.ID:
			plan.Report(v1.ReasonConfiguring, "%s is applying the users and passwords", m.Name)
		case m.seen.LoginsRefused != "":
			plan.Report(v1.ReasonConfigRejected, "the server does not take all of users and roles: %s", m.seen.LoginsRefused)
		}
	}
}

func (c *Cluster) certify(plan *lifecycle.Plan, m *member) {
	own, given := c.wish.Certificates(m.Member)
	// A node's address drops out while its pod restarts, and a new certificate could mean another restart.
	has, asBefore := m.seen.Certificate, own
	asBefore.Hosts = has.Hosts
	lacksHost := slices.ContainsFunc(own.Hosts, func(host string) bool { return !slices.Contains(has.Hosts, host) })
	if lacksHost = lacksHost && m.seen.TakesLogins; !has.Outdated(asBefore) { // An old agent would restart for a new name.
		own.Hosts = slices.Compact(slices.Sorted(slices.Values(slices.Concat(has.Hosts, own.Hosts))))
	}
	if lacksHost || has.Outdated(asBefore) || m.seen.TakesLogins && m.seen.GivenCertificate.Outdated(given) {
		plan.Do(Certify{m.Target(), own, given})
		plan.Report(v1.ReasonConfiguring, "giving members certificates")
	} else if m.seen.Reloading {
		plan.Report(v1.ReasonConfiguring, "%s is loading its new certificate", m.Name)
	}
}

// lacksFeatures reports whether the member must restart for a new agent.
func (c *Cluster) lacksFeatures(m *member) bool { return c.wish.NeedsNewAgents && !m.seen.TakesLogins }

// loginsID differs for an agent that keeps only the admin's password, so that its successor is given all.
func (c *Cluster) loginsID(m *member) string {
	if c.wish.Secure && !m.seen.TakesLogins {
		return c.wish.LoginsID + "-admin"
	}
	return c.wish.LoginsID
}

func (c *Cluster) settings(m *member) node.Settings {
	settings := node.Settings{
		Launch: c.wish.Launches[m.Group], ClusterName: c.wish.ClusterName, SeedHost: c.wish.SeedHost, Password: node.Password{ID: c.loginsID(m)},
		Era: c.memory.Era, Founder: c.memory.Founder != nil && c.memory.Founder.Member == m.Name && !c.founderGone(),
	}
	if _, inSpec := c.wish.Launches[m.Group]; !inSpec {
		settings.Launch = m.seen.Settings.Launch
	}
	settings.Secure, settings.Zone = c.wish.Secure, cmp.Or(m.Pod.Node.Zone, "none")
	for _, other := range c.members {
		if other.Group == m.Group && other.joined {
			settings.Fallback = other.seen.InForce
		}
	}
	return settings
}

func difference(has, wanted *node.Settings) string {
	switch {
	case has == nil || has.ClusterName != wanted.ClusterName || has.SeedHost != wanted.SeedHost:
		return "the first settings"
	case has.Era != wanted.Era || has.Founder != wanted.Founder:
		return "the bootstrap settings"
	case !has.Equal(wanted.Launch):
		return "the new config"
	case has.Password.ID != wanted.Password.ID:
		return "the users and passwords"
	}
	return ""
}

// configRejected reports whether a server has failed to start with the config that the spec has for the group now.
func (c *Cluster) configRejected(group string) bool {
	return slices.ContainsFunc(c.members, func(m *member) bool {
		return m.seen != nil && m.seen.Rejected != "" && maps.Equal(m.seen.Settings.Config, c.wish.Launches[group].Config)
	})
}

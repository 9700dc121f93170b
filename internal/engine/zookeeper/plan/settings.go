package plan

import (
	"maps"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
)

// locate passes on the addresses at which agents have just answered.
func (e *Ensemble) locate(plan *lifecycle.Plan) {
	for _, m := range e.members {
		if m.seen == nil || !m.Staying() {
			continue
		}
		news := peer.Addresses{}
		for _, other := range e.members {
			if other != m && other.seen != nil && other.Staying() && m.seen.Addresses[other.id] != other.Pod.IP {
				news[other.id] = other.Pod.IP
			}
		}
		if len(news) > 0 {
			plan.Do(locate(m, news))
		}
	}
}

// configure brings every agent's settings in line with the spec. No server can start before it knows a voter.
func (e *Ensemble) configure(plan *lifecycle.Plan) {
	if e.Voters() == 0 && !e.snapshot.Follows() {
		return
	}
	for _, m := range e.members {
		if m.seen == nil {
			continue
		}
		if e.needsCertificate(m) {
			plan.Do(lifecycle.Certify{Target: m.Target(), Verb: peer.Certify, Unit: "zookeeper", Wanted: e.wish.Certificate(m.Member)})
		} else if m.seen.Reloading {
			plan.Report(v1.ReasonConfiguring, "%s does not show its new certificate yet", m.Name)
		}
		if what := e.difference(m); what != "" {
			plan.Do(lifecycle.Tell(m.Target(), peer.Configure, e.settings(), lifecycle.AboutConfigure(m.Name, what)))
			plan.Report(v1.ReasonConfiguring, "giving members %s", what)
		} else if m.seen.Rejected != "" {
			plan.RejectConfig(m.seen.Rejected)
		} else if e.leadsByOutdatedMembership(m) {
			plan.Do(lifecycle.DeletePod{Member: m.Name, UID: m.Pod.UID, Why: "it leads by a membership that a later one has replaced"})
		}
	}
}

func (e *Ensemble) settings() peer.Settings {
	settings := peer.Settings{
		Config: e.wish.Config, Namespace: e.wish.Namespace, Subdomain: e.wish.Subdomain, Committed: e.memory.Committed,
		Setting: e.snapshot.TLSStage().Setting(), Login: e.wish.Login, Follows: e.snapshot.Follows(),
	}
	if e.leader != nil {
		settings.Fallback, settings.Epoch = e.leader.seen.InForce, e.leader.seen.Position.Epoch
	}
	return settings
}

// difference names what the member must be told, if anything.
func (e *Ensemble) difference(m *member) string {
	switch has := m.seen.Settings; {
	case has == nil || has.Namespace != e.wish.Namespace || has.Subdomain != e.wish.Subdomain:
		return "the first settings"
	case has.Follows != e.snapshot.Follows():
		return "the first membership"
	case !maps.Equal(has.Config, e.wish.Config):
		return "the new config"
	case has.Setting != e.settings().Setting:
		return "the settings for TLS"
	case !has.Login.Equal(e.wish.Login) && !e.needsAgentForLogin(m):
		return "the login"
	case has.Committed.Version < e.memory.Committed.Version && e.cannotLearnMembership(m):
		return "the present membership"
	case m.mode() == peer.NotServing && e.settings().Overrules(m.seen.Proposed) && !has.Overrules(m.seen.Proposed):
		return "the membership without an abandoned change"
	}
	return ""
}

func (e *Ensemble) cannotLearnMembership(m *member) bool {
	asksOnlyThoseWhoLeft := m.mode() == peer.NotServing && m.seen.Committed.Misleads(m.id, e.memory.Committed)
	return asksOnlyThoseWhoLeft || e.leadsByOutdatedMembership(m)
}

// leadsByOutdatedMembership lasts only after volumes were rolled back. A leader takes no membership from its peers,
// and those who know the later one do not follow it, so it has to start again from that.
func (e *Ensemble) leadsByOutdatedMembership(m *member) bool {
	leads := m.mode() == peer.Leading && m.Staying()
	outdated := e.leader == nil && !e.current(m)
	return leads && outdated && m.UnreadyFor > lifecycle.Patience
}

// needsAgentForLogin is true of an agent that may know nothing of logins. A restart replaces it.
func (e *Ensemble) needsAgentForLogin(m *member) bool {
	return e.wish.Login != nil && m.Pod.AgentOutdated && m.seen.Settings != nil && m.seen.Settings.Login == nil
}

// configRejected reports whether a server has failed to start with the config that the spec has now.
func (e *Ensemble) configRejected() bool {
	for _, m := range e.members {
		if m.seen != nil && m.seen.Rejected != "" && maps.Equal(m.seen.Settings.Config, e.wish.Config) {
			return true
		}
	}
	return false
}

package plan

import (
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/lifecycle"
)

// RoleSentinel is a Sentinel's in status.
const RoleSentinel = "sentinel"

// sentinels counts those that decide the member's failovers, by its own word.
func (m *member) sentinels() int {
	if m == nil || m.seen == nil || m.seen.Settings == nil {
		return 0
	}
	return m.seen.Settings.Sentinels
}

// watches reports whether a Sentinel runs and answers clients.
func (m *member) watches() bool {
	return m.seen != nil && m.seen.Token.Run != "" && m.seen.Silence == ""
}

func (u *Unsharded) sentinelHealth(m *member) lifecycle.MemberHealth {
	// Sentinels restart last, so that a release which the servers fail on is not noted as having run.
	health := lifecycle.MemberHealth{Tier: 1, Auxiliary: true}
	unready := func(format string, args ...any) *lifecycle.Finding {
		return lifecycle.Findingf(v1.ReasonJoining, format, args...)
	}
	if m.seen == nil {
		health.Unready = unready("its state is unknown")
		return health
	}
	health.Release, health.Down = m.release(), m.seen.Token.Run == ""
	if m.watches() {
		health.Role = RoleSentinel
	}
	switch primary := u.primary(); {
	case health.Down:
		health.Unready = unready("waiting for a primary to watch")
	case !m.watches():
		health.Unready = unready("%s", m.seen.Silence)
	case m.seen.Certificate.Expired(u.whole.Now):
		health.Unready = unready("its certificate has expired")
	case primary.serves() && m.seen.Roster.Self.Names.ID != primary.id:
		health.Unready = unready("it does not name %s as primary yet", primary.Name)
	}
	health.TLS = u.tlsOf(m, health.Unready == nil && m.seen.Trouble == "")
	return health
}

// wantedSentinels is how many count now: those that both exist and are to stay.
func (u *Unsharded) wantedSentinels() int {
	return min(len(u.sentinels), u.whole.Desired.Group(node.SentinelGroup).Members)
}

func (u *Unsharded) sentinelSettings(m *member) node.Settings {
	settings := node.Settings{Logins: u.wish.Logins, Setting: u.whole.TLSStage().Setting(), Name: u.whole.Name, Announce: u.address(m), Sentinels: u.wantedSentinels(), Timeout: u.timeout(m)}
	if settings.Sentinels == 0 {
		settings.Sentinels = len(u.sentinels) // They work on until they are removed.
	}
	return settings
}

// address keeps the one that a member has while its Service has none.
func (u *Unsharded) address(m *member) node.Announce {
	if address, has := u.wish.Addresses[m.Name]; has || m.seen.Settings == nil {
		return address
	}
	return m.seen.Settings.Announce
}

// reviseSettings orders the coming and going of Sentinels. The primary is the first to count on them and the last to stop,
// since one replica's word renews its lease only while Sentinel can elect no other.
func (u *Unsharded) reviseSettings(m *member, settings *node.Settings) {
	wanted, primary := u.wantedSentinels(), u.primary()
	watching := 0
	for _, sentinel := range u.sentinels[:wanted] {
		if sentinel.watches() {
			watching++
		}
	}
	switch {
	case primary != nil && primary.seen == nil:
		settings.Sentinels = m.sentinels() // The Sentinels may be with it, and go on renewing its lease.
	case primary == nil:
		settings.Sentinels = min(m.sentinels(), wanted)
	case m != primary:
		settings.Sentinels = min(primary.sentinels(), wanted)
	case wanted == 0:
		for _, other := range u.members {
			if other != m {
				settings.Sentinels = max(settings.Sentinels, other.sentinels())
			}
		}
	case watching > wanted/2:
		settings.Sentinels = wanted
	default:
		settings.Sentinels = min(m.sentinels(), wanted)
	}
	if settings.Announce = (node.Announce{}); wanted > 0 || settings.Sentinels > 0 {
		settings.Announce = u.address(m)
	}
}

// acquaint has a Sentinel's agent meet all others, and forget those that are gone.
func (u *Unsharded) acquaint(plan *lifecycle.Plan, m *member) {
	roster, meet := m.seen.Roster, step.Meet{Peer: m.peer(), Hurry: true}
	for _, other := range slices.Concat(u.members, u.sentinels) {
		if other == m || other.seen == nil || other.id == "" || !other.Staying() {
			continue
		}
		theirs, ours := roster.Find(other.id), other.seen.Roster.Find(m.id)
		if theirs == nil || ours == nil || theirs.IP != other.Pod.IP || ours.IP != m.Pod.IP {
			meet.Others = append(meet.Others, other.peer())
		} else if m.missesSinceItsStart(other) && !u.whole.Leaving(m.Member) && !u.whole.Leaving(other.Member) {
			plan.Report(v1.ReasonJoining, "%s has not reached %s since that started", m.Name, other.Name)
		}
	}
	if len(meet.Others) > 0 {
		plan.Do(meet)
		plan.Report(v1.ReasonJoining, "%s does not know all members yet", m.Name)
	} else if m.watches() && m.seen.Trouble != "" && !u.whole.Leaving(m.Member) {
		plan.Report(v1.ReasonJoining, "%s: %s", m.Name, m.seen.Trouble)
	}
}

// missesSinceItsStart reports whether a Sentinel last heard from an earlier run of the other. It takes seconds to flag that itself.
func (m *member) missesSinceItsStart(other *member) bool {
	answers := other.seen.Server.Version != ""
	return answers && m.seen.Unheard[other.seen.Roster.Self.Announce.String()] > other.seen.Server.Uptime+time.Second
}

// forgetSentinels drops what Cluster.forget cannot see: Sentinels in members' rosters, and anyone in a Sentinel's.
func (u *Unsharded) forgetSentinels(plan *lifecycle.Plan) {
	unsure := slices.ContainsFunc(u.members, func(m *member) bool { return m.shard.Nodes[m.Name].Unknown })
	for _, m := range slices.Concat(u.members, u.sentinels) {
		if m.seen == nil || m.id == "" {
			continue
		}
		forget := step.Forget{Peer: m.peer()}
		for _, card := range m.seen.Roster.Peers {
			stranger := isSentinel(m.Member) && card.Sentinel == 0 && !unsure && u.byID[card.ID] == nil && card.ID != m.seen.Roster.Self.Primary.ID
			if stranger || card.Sentinel > len(u.sentinels) {
				forget.IDs = append(forget.IDs, card.ID)
			}
		}
		if len(forget.IDs) > 0 {
			plan.Do(forget)
			plan.Report(v1.ReasonJoining, "a former member is still listed")
		}
	}
}

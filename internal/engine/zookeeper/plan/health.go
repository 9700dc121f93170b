package plan

import (
	"maps"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
)

// Distribution is the only one that there is.
const Distribution = "ZooKeeper"

// Health says how the ensemble and each member is.
func (e *Ensemble) Health() *lifecycle.Health { return e.health }

func (e *Ensemble) assess() *lifecycle.Health {
	health := &lifecycle.Health{
		Members: make(map[string]lifecycle.MemberHealth, len(e.members)),
		Outage:  e.outage(), Loss: e.loss(), Delicate: map[string]bool{Group: e.change != nil}, Epoch: e.memory.Epoch, TLS: e.tlsHealth(),
	}
	rejected := e.configRejected()
	for _, m := range e.members {
		member := lifecycle.MemberHealth{Role: string(m.mode()), Leader: m == e.leader, Unready: e.whyUnready(m)}
		member.Sole, member.Auxiliary = m == e.leader && e.Voters() == 1, e.wanted(m.id) == peer.Observer
		if m.seen != nil {
			member.Down, member.TLS = !m.seen.Running, e.tlsOf(m)
			changed := m.seen.NeedsRestart && !rejected && maps.Equal(m.seen.Settings.Config, e.wish.Config)
			member.NeedsRestart = changed || e.needsAgentForLogin(m)
		}
		if m.seen != nil && m.seen.Version != "" {
			member.Release = lifecycle.Release{Distribution: Distribution, Version: m.seen.Version}
		}
		health.Members[m.Name] = member
	}
	if e.snapshot.Follows() {
		e.assessFollowing(health)
	}
	return health
}

func (e *Ensemble) whyUnready(m *member) *lifecycle.Finding {
	switch {
	case m.seen == nil:
		return lifecycle.Unreadyf("its state is unknown")
	case m.seen.Settings == nil:
		return lifecycle.Findingf(v1.ReasonStarting, "waiting for its settings")
	case m.seen.Silence != "":
		return lifecycle.Unreadyf("%s", m.seen.Silence)
	case m.mode() == peer.NotServing && !m.seen.HasData:
		return lifecycle.Findingf(v1.ReasonJoining, "it is empty, and does not vote until it has synced with a leader")
	case m.mode() == peer.NotServing:
		return lifecycle.Unreadyf("it is looking for a leader, or syncing with one")
	case m.mode() == peer.Leading && m != e.leader:
		return lifecycle.Unreadyf("it leads too few voters")
	case m.seen.Expired:
		return lifecycle.Unreadyf("its certificate has expired")
	case m.astray:
		return lifecycle.Unreadyf("it follows another leader than %s", e.leader.Name)
	case e.seat(m.id) == peer.NoSeat:
		return lifecycle.Findingf(v1.ReasonJoining, "it has synced, and is not part of the ensemble")
	case (e.seat(m.id) == peer.Observer) != (m.mode() == peer.Observing):
		return lifecycle.Findingf(v1.ReasonJoining, "it has not taken its new role yet")
	}
	return nil
}

func (e *Ensemble) outage() *lifecycle.Finding {
	switch committed := e.memory.Committed; {
	case e.leader != nil:
		return nil
	case !e.snapshot.Record.Bootstrapped || e.memory.Founder != nil:
		return lifecycle.Findingf(v1.ReasonForming, "the ensemble has not formed yet")
	case e.Voters() == 0:
		return lifecycle.Findingf(v1.ReasonNoQuorum, "there is no quorum, and no member has said who votes")
	default:
		running := e.count(committed.Voters, func(m *member) bool { return m != nil && m.seen != nil && m.seen.HasData && m.seen.Silence == "" })
		if running >= committed.Quorum() {
			return lifecycle.Findingf(v1.ReasonNoQuorum, "there is no quorum, although %d of %d voters run; if this lasts, check that they reach each other on ports %d and %d",
				running, e.Voters(), peer.QuorumPort, peer.ElectionPort)
		}
		return lifecycle.Findingf(v1.ReasonNoQuorum, "there is no quorum: it takes %d of the %d voters, and %d run with their data", committed.Quorum(), e.Voters(), running)
	}
}

package redissim

import (
	"cmp"
	"slices"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/test/sim"
)

// holder follows package gossip.
type holder struct {
	owner   *model
	place   *sim.Pod
	roster  *node.Roster
	heard   map[string]time.Duration
	changed func()
}

func (m *model) holderOf(pod *sim.Pod) *holder {
	if a := m.agentOf(pod); a != nil {
		return &a.holder
	}
	if s := m.sentinelOf(pod); s != nil {
		return &s.holder
	}
	return nil
}

func (h *holder) gossip() {
	for i := 0; i < len(h.roster.Peers); i++ { //nolint:intrange // A greeting can add peers.
		if peer := h.roster.Peers[i]; h.heard[peer.ID] < h.owner.world.Now() || peer.Primary != h.roster.Self.Primary {
			h.greet(peer.IP)
		}
	}
	for i, peer := range h.roster.Peers {
		h.roster.Peers[i].Silent = h.heard[peer.ID] == 0 || h.owner.world.Now()-h.heard[peer.ID] > 3*time.Second
	}
}

func (h *holder) greet(ip string) {
	if other := h.owner.holderOf(h.owner.world.Dial(h.place, ip)); other != nil && other != h && other.roster.Self.ID != "" && h.roster.Self.ID != "" {
		other.hear(h.roster.Greeting())
		h.hear(other.roster.Greeting())
	}
}

func (h *holder) hear(greeting node.Greeting) {
	known := h.roster.Find(greeting.From.ID)
	news := known == nil || *known != greeting.From || greeting.From.Primary != h.roster.Self.Primary
	if h.heard[greeting.From.ID] = h.owner.world.Now(); news {
		h.roster.Hear(greeting)
		h.changed()
	}
}

// role follows the file of that name in package member.
type role struct {
	// following is whom the agent has told the server to follow, or "".
	following          string
	strayedAt, ownedAt time.Duration
	// answersPing and electable are what the rules of Sentinel's user allow.
	answersPing, electable bool
}

func (a *agent) openRoster() {
	a.disk.roster = cmp.Or(a.disk.roster, &node.Roster{})
	a.holder = holder{owner: a.model, place: a.pod, roster: a.disk.roster, heard: map[string]time.Duration{}, changed: a.noteRoster}
	a.roster.Self.IP = a.ip
}

// startUnsharded gives a server that has just started the role that the roster has for it.
func (a *agent) startUnsharded() {
	a.roster.Self.ID = a.server.self.id
	a.role = role{following: a.wantedPrimary(), ownedAt: a.clock()}
	a.server.self.replica, a.server.primaryIP = a.role.following != "", a.role.following
	a.noteRoster()
}

func (a *agent) wantedPrimary() string {
	if primary := a.roster.Self.Follows(); primary != "" {
		return a.roster.Find(primary).Address().Host
	}
	return ""
}

// noteRoster copies the roster into the table, by which the parts that both kinds share go.
func (a *agent) noteRoster() {
	t := a.disk.table
	if t == nil {
		return
	}
	if follows := a.roster.Self.Follows(); follows != "" && follows != t.self.follows {
		a.gate.LeaseEnd, a.heardAt = 0, a.clock()
		if s := a.server; s != nil && !t.self.slots.Empty() {
			a.model.checkDeposition(s, a.roster.Self.Primary.ID, slots.All())
		}
	}
	t.peers = t.peers[:0]
	for _, entry := range a.roster.View() {
		p := &peer{id: entry.ID}
		if entry.Myself {
			p = t.self
		}
		p.ip, p.follows, p.epoch, p.slots = entry.IP, entry.Follows, entry.Epoch, entry.Slots
		t.peers = append(t.peers, p)
	}
	if a.server != nil {
		a.server.clusterOK = a.roster.Self.Primary.ID != ""
		a.enforce()
	}
}

// align is the roster's part of enforce.
func (a *agent) align() {
	s, told, settings, self, before := a.server, &a.role, &a.disk.stored.settings, a.standing(), a.roster.Self
	a.roster.Announce(settings.Announce)
	if told.following != "" && !s.self.replica && settings.Sentinels > 0 && self.Fit() && a.roster.ClaimElection() {
		a.world.Tally["election claimed"]++
		s.electedAt = a.world.Now()
	}
	if !a.roster.Disowned() || !a.gate.Trusted {
		told.ownedAt = a.clock()
	} else if a.clock()-told.ownedAt > node.ReassertTime {
		a.world.Notef("engine", "%s goes on as primary", s.name())
		a.roster.Lead(0)
	}
	if a.roster.Self != before {
		a.noteRoster()
		a.gossip()
		return
	}

	watched := settings.Announce.Host != ""
	s.feeds, told.answersPing = a.gate.Trusted && self.HasSlots, watched && (self.Follows != "" || self.HasSlots && a.gate.Trusted)
	told.electable = watched && settings.Sentinels > 0 && self.Fit() && a.clock()-a.heardAt >= lately
	wanted, seen := a.wantedPrimary(), ""
	if s.self.replica {
		seen = s.primaryIP
	}
	if seen == told.following {
		told.strayedAt = a.clock()
	}
	if s.up() && (wanted != told.following || a.clock()-told.strayedAt >= node.StrayTime) {
		told.following, told.strayedAt = wanted, a.clock()
		s.replicaOf(wanted)
	}
}

// replicaOf is that command. With no address it promotes.
func (s *server) replicaOf(address string) {
	switch {
	case address != "" && (!s.self.replica || address != s.primaryIP):
		s.world.Notef("engine", "%s follows %s", s.name(), address)
		s.self.replica = true
		s.dialPrimary(address)
	case address == "" && s.self.replica:
		s.world.Notef("engine", "%s is promoted", s.name())
		s.self.replica = false
		s.unlink()
		s.formerHistory, s.formerEnd, s.history = s.history, s.offset, s.world.NewID("history-")
	}
}

// renewAmongSentinels follows the function of that name.
func (a *agent) renewAmongSentinels(sentinels int) {
	caller := a.caller(a.server.open)
	ask := func() (heard node.Endorsement) {
		for _, card := range a.roster.Sentinels(sentinels) {
			if s := a.model.sentinelOf(a.world.Dial(a.pod, card.IP)); s != nil && s.roster.Self.ID == card.ID {
				heard.Sentinels = append(heard.Sentinels, s.answerPoll(caller))
			}
		}
		_, heard.Replicas = a.poll(caller)
		return heard
	}
	heard := ask()
	if !caller.Writable && heard.Renews(a.roster, sentinels) {
		caller.Opening = true
		heard = ask()
	}
	if a.pledge.Hear(heard.Replicas); heard.Renews(a.roster, sentinels) {
		a.world.Tally["lease among Sentinels"]++
		a.gate.Grant(a.clock())
		a.confirmedAt = a.clock()
	} else if heard.Deposes() {
		a.gate.LeaseEnd = 0
	}
	a.enforce()
}

// behindService returns the agent that from finds at a pod's Service. One that was deleted by force is behind none.
func (m *model) behindService(from *sim.Pod, name string) *agent {
	at := slices.IndexFunc(m.agents, func(a *agent) bool { return a.pod.Name == name && !a.pod.Abandoned && from.Node.Reaches(a.pod.Node) })
	if at < 0 {
		return nil
	}
	return m.agents[at]
}

package redissim

import (
	"errors"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
)

const (
	leaveTimeout = 10 * time.Second
	// handOverTimeout is how long a primary stays paused while it waits to hear that it has been succeeded.
	handOverTimeout = 3 * time.Second
)

// keepLease has a primary ask its replicas whether they still follow it.
func (a *agent) keepLease() {
	s := a.server
	if s == nil || s.self.replica || s.self.follows != "" || a.clock() < a.closedAt {
		return
	}
	if settings := a.disk.stored.settings; settings.Sentinels > 0 && a.gate.Trusted && !s.self.slots.Empty() && !settings.Lone {
		a.renewAmongSentinels(settings.Sentinels)
		return
	}
	self, at, trusted := a.standing(), a.clock(), a.gate.Trusted
	asked, answers := a.poll(a.caller(s.open))
	if asked == 0 {
		return
	}
	if len(answers) > 0 && len(answers) < asked && a.outvotable() {
		answers = nil
	}
	a.pledge.Hear(answers)
	if a.gate.Hear(at, self, asked, answers) {
		a.confirmedAt = at
		a.enforce()
		return
	}
	if a.gate.Trusted != trusted {
		a.keepLease() // A closed primary polls several times in a tick.
		return
	}
	heir := node.Heir(self, answers)
	if !s.open && heir != nil && heir.Copy.Supersedes(self.Copy) && !self.Barred && at-a.yieldedAt >= electionRetry {
		a.yieldedAt = at
		if replica := s.peerAt(s.find(heir.ID).ip); replica != nil && a.roster == nil {
			replica.canvass(true)
		} else if replica != nil && replica.agent.roster.Amend(&node.Amendment{ID: heir.ID, Follows: self.ID, Lead: self.Epoch + 1}, true) == "" {
			a.world.Tally["yield"]++
			replica.agent.noteRoster()
		}
	}
}

func (a *agent) outvotable() bool {
	primaries, unheard := 1, 0
	for _, p := range a.server.peers {
		if p == a.server.self || p.slots.Empty() {
			continue
		}
		primaries++
		if other := a.model.dial(a.pod, p.ip); other == nil || other.standing().ID != p.id {
			unheard++
		}
	}
	return node.Outvotable(primaries, unheard)
}

func (a *agent) caller(writable bool) node.Caller {
	return node.Caller{ID: a.disk.table.self.id, Writable: writable, Untrusted: !a.gate.Trusted}
}

func (a *agent) answerPoll(caller node.Caller) node.Standing {
	standing := a.standing()
	if (caller.Writable || caller.Opening) && standing.Follows == caller.ID {
		a.heardAt, a.role.electable = a.clock(), false
	}
	if a.role.following != "" && a.server != nil && !a.server.self.replica {
		standing.Follows, standing.Promoted = "", true
	}
	return a.pledge.Answer(a.clock(), caller, standing)
}

func (a *agent) poll(caller node.Caller) (asked int, answers []node.Standing) {
	t := a.disk.table
	for _, p := range t.peers {
		if p.follows != t.self.id {
			continue
		}
		asked++
		replica := a.model.dial(a.pod, p.ip)
		if replica == nil {
			continue
		}
		if standing := replica.answerPoll(caller); standing.ID == p.id {
			answers = append(answers, standing)
		}
	}
	return asked, answers
}

// handOver takes no time, which stands for the pause of writes.
func (a *agent) handOver(heirID string) error {
	s := a.server
	if !a.ready() || s.self.replica || s.find(heirID) == nil {
		return errors.New("this member is not a serving primary with that replica")
	}
	if len(s.migrating)+len(s.importing) > 0 {
		return errors.New("slots are moving, and a replica would not know which")
	}
	heir := a.model.dial(a.pod, s.find(heirID).ip)
	if heir == nil {
		return errors.New("the replica does not answer")
	}
	if err := heir.succeed(s); err != nil {
		return err
	}
	if !s.self.replica {
		a.gate, a.closedAt = node.Gate{}, a.clock()+handOverTimeout
		a.enforce()
		return errors.New("it is not known whether the replica has taken over")
	}
	a.look()
	return nil
}

func (a *agent) succeed(from *server) error {
	if self := a.standing(); self.Unwilling || self.Barred {
		return errors.New(a.pod.Name + " is leaving, or part of a failover")
	}
	s := a.server
	if s.up() && s.linkUp() {
		s.catchUp()
	}
	if !s.up() || !s.linkUp() || s.offset < from.offset {
		return errors.New(a.pod.Name + " did not catch up")
	}
	primary := s.find(from.self.id)
	if primary == nil || s.self.follows != primary.id || primary.failing() || primary.epoch != from.self.epoch || !primary.slots.Equal(from.self.slots) {
		return errors.New(a.pod.Name + " does not yet see the cluster as its primary does")
	}
	a.pledge = node.Pledge{}
	if len(s.view().Followers(primary.id)) > 1 {
		a.succeededAt = a.clock()
	}
	a.gate.Grant(a.clock())
	a.look()
	if a.roster == nil {
		s.takeOver()
	} else {
		a.roster.Lead(0)
		a.noteRoster()
		a.gossip()
	}
	if s.self.epoch <= primary.epoch {
		a.gate.LeaseEnd = 0
	}
	a.look()
	return nil
}

// leave is one round of handing over after SIGTERM. It reports whether the server may stop.
func (a *agent) leave() bool {
	if !a.stopping {
		a.stopping, a.leaveBy = true, a.world.Now()+leaveTimeout
	}
	a.look()
	self := a.standing()
	clientsFollow := a.roster == nil || a.disk.stored != nil && a.disk.stored.settings.Sentinels > 0 || a.world.Now()-a.reportedAt < 5*time.Second
	if !a.ready() || !clientsFollow || !self.HasSlots || a.world.Now() >= a.leaveBy {
		return true
	}
	_, answers := a.poll(a.caller(true))
	heir := node.Heir(self, answers)
	if heir != nil && a.handOver(heir.ID) == nil {
		a.world.Tally["hand-over on SIGTERM"]++
	}
	return heir == nil && a.clock()-a.succeededAt >= node.Regroup
}

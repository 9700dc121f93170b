package member

import (
	"context"
	"slices"
	"sync"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/node"
)

const (
	pollInterval = 500 * time.Millisecond
	pollTimeout  = time.Second
	// yieldInterval is how long the servers need before they hold another election.
	yieldInterval = 4 * node.NodeTimeout
)

// round is what one attempt to renew a primary's lease goes by.
type round struct {
	run *run
	// at is before any question was sent, so a lease from then ends no later than the pledges behind it.
	at       time.Duration
	self     node.Standing
	caller   node.Caller
	replicas []node.Entry
	// sentinels is 0 unless they have a say in this round.
	sentinels int
}

// nextRound is nil unless the server is a primary that answers or is at work. Any other gets no lease, so that its replicas can be promoted.
func (m *Member) nextRound() *round {
	m.mu.Lock()
	defer m.mu.Unlock()
	run, self := m.run, m.standing()
	alive := run != nil && (run.silence == nil || run.busy)
	isPrimary := self.ID != "" && self.Follows == ""
	if !alive || !isPrimary {
		return nil
	}
	r := &round{run: run, at: m.clock(), self: self, replicas: m.view.Followers(self.ID)}
	r.caller = node.Caller{ID: self.ID, Writable: run.writable, Busy: run.busy, Untrusted: !run.gate.Trusted}
	settings, fitToLead := &m.stored.Get().Settings, run.gate.Trusted && self.HasSlots
	if fitToLead && !settings.Lone {
		r.sentinels = settings.Sentinels
	}
	return r
}

// keepLease has a primary ask, again and again, whether it still is one. It asks more often while it is closed.
func (m *Member) keepLease(ctx context.Context) {
	for yieldedAt := -yieldInterval; ctx.Err() == nil; {
		began, r, waiting := m.clock(), m.nextRound(), false
		switch {
		case r == nil:
			m.update(func() { waiting = m.standing().Follows == "" && m.standing().HasSlots })
		case r.sentinels > 0:
			waiting = !m.renewAmongSentinels(ctx, r) && !r.caller.Writable
		case len(r.replicas) > 0:
			answers, renewed := m.renewAmongReplicas(ctx, r)
			waiting = !renewed && !r.caller.Writable
			if heir := r.fresherReplica(answers); waiting && heir != nil && r.at-yieldedAt >= yieldInterval {
				yieldedAt = r.at
				m.topology.yieldTo(ctx, heir)
			}
		default:
			waiting = r.self.HasSlots && !r.caller.Writable
		}
		interval := pollInterval
		if waiting {
			interval = eagerInterval
		}
		agent.Pause(ctx, began+interval-m.clock())
	}
}

// fresherReplica is the one to which a primary that has come back with less should yield, or nil.
func (r *round) fresherReplica(answers []node.Standing) *node.Entry {
	heir := node.Heir(r.self, answers)
	switch {
	case heir == nil || !heir.Copy.Supersedes(r.self.Copy):
		return nil
	case r.self.Barred: // The operator is choosing the successor.
		return nil
	}
	return node.View(r.replicas).Find(heir.ID)
}

func (m *Member) renewAmongReplicas(ctx context.Context, r *round) (answers []node.Standing, renewed bool) {
	answers = m.poll(ctx, r.caller, r.replicas)
	onlySomeAnswer := len(answers) > 0 && len(answers) < len(r.replicas)
	if onlySomeAnswer && m.outvotable(ctx) {
		answers = nil // These replicas may be cut off with it, while a silent one is being elected.
	}
	return answers, m.hear(r, answers, func() bool { return r.run.gate.Hear(r.at, m.standing(), len(r.replicas), answers) })
}

// renewAmongSentinels takes the word of most Sentinels, or of all replicas. One replica's is not enough, since Sentinel could elect another.
func (m *Member) renewAmongSentinels(ctx context.Context, r *round) bool {
	roster := m.topology.roster()
	var voters []node.Entry
	for _, card := range roster.Sentinels(r.sentinels) {
		voters = append(voters, node.Entry{ID: card.ID, IP: card.IP})
	}
	ask := func() (heard node.Endorsement) {
		var asking sync.WaitGroup
		asking.Go(func() { heard.Sentinels = m.poll(ctx, r.caller, voters) })
		heard.Replicas = m.poll(ctx, r.caller, r.replicas)
		asking.Wait()
		return heard
	}
	heard := ask()
	// A failover that began while this server was away goes on although it is back, so the replicas must refuse that first.
	if !r.caller.Writable && heard.Renews(roster, r.sentinels) {
		r.caller.Opening = true
		heard = ask()
	}
	return m.hear(r, heard.Replicas, func() bool {
		renews := heard.Renews(roster, r.sentinels)
		if renews {
			r.run.gate.Grant(r.at)
		} else if heard.Deposes() {
			r.run.gate.LeaseEnd = 0
			m.wake.Ring()
		}
		return renews
	})
}

// outvotable asks the other shards' primaries whether they are there.
func (m *Member) outvotable(ctx context.Context) bool {
	m.mu.Lock()
	others := slices.DeleteFunc(slices.Clone(m.view), func(entry node.Entry) bool { return entry.Myself || entry.Slots.Empty() })
	m.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	return node.Outvotable(len(others)+1, len(others)-len(m.poll(ctx, node.Caller{}, others)))
}

// poll returns the standing of those nodes that answer.
func (m *Member) poll(ctx context.Context, caller node.Caller, nodes []node.Entry) []node.Standing {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	var asking sync.WaitGroup
	answers := make([]node.Standing, len(nodes))
	for i, asked := range nodes {
		asking.Go(func() {
			if standing, err := channel.Call(ctx, m.host.Peers, asked.IP, node.Poll, caller); err == nil && standing.ID == asked.ID {
				answers[i] = standing
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(answers, func(answer node.Standing) bool { return answer.ID == "" })
}

// outdated reports whether the answers of a round may no longer open the gate. It needs mu.
func (m *Member) outdated(r *round) bool {
	restarted := m.run != r.run
	closedSince := r.at < r.run.closedAt // By a hand-over that went wrong.
	// Replicas pledge nothing to an untrusted caller, so their answers must not extend what the operator has granted meanwhile.
	unpledged := r.caller.Untrusted && r.run.gate.Trusted
	return restarted || closedSince || unpledged
}

func (m *Member) hear(r *round, answers []node.Standing, renews func() bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.outdated(r) {
		return false
	}
	if m.pledge.Hear(answers); !renews() {
		return false
	}
	m.confirmedAt = r.at
	if m.armBackstop(); !r.run.writable {
		m.wake.Ring()
	}
	return true
}

// grant opens the gate on the operator's word.
func (m *Member) grant(ctx context.Context, token node.Token) error {
	m.mu.Lock()
	run := m.run
	sameRun := run != nil && run.id == token.Run
	if !sameRun || token.Clock < run.closedAt || token.Clock > m.clock() {
		m.mu.Unlock()
		return channel.NotDone("the server has restarted or closed since it was observed")
	}
	if m.stored.Get().Settings.Sentinels > 0 {
		run.gate.Trusted = true // The operator cannot know that Sentinel is electing nobody.
	} else {
		run.gate.Grant(token.Clock)
		m.armBackstop()
	}
	opens := !run.writable
	m.mu.Unlock()
	if opens {
		m.enforceNow(ctx)
	}
	return nil
}

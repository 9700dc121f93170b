package member

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/node"
)

const (
	pollInterval = 500 * time.Millisecond
	// pollTimeout lets two rounds that wait for a silent peer fit into one lease.
	pollTimeout = node.Lease / 3
	// yieldInterval is how long the servers need before they hold another election.
	yieldInterval = 4 * node.NodeTimeout
)

// round is what one attempt to renew a primary's lease goes by.
type round struct {
	// run is nil while no server answers.
	run *run
	// at is before any question was sent, so a lease from then ends no later than the pledges behind it.
	at       time.Duration
	self     node.Standing
	caller   node.Caller
	replicas []node.Entry
	// sentinels is 0 unless they have a say in this round.
	sentinels int
}

// caller needs mu.
func (m *Member) caller() node.Caller {
	caller := node.Caller{ID: m.view.Self().ID, Lease: node.Lease, Born: m.born.UnixMilli(), Untrusted: true}
	if run := m.run; run != nil {
		caller.Lease, caller.Writable, caller.Busy, caller.Untrusted = m.stored.Get().Settings.Lease(), run.writable, run.busy, !run.gate.Trusted
		caller.Fence = m.stored.Get().Fence
	}
	return caller
}

// nextRound is nil for a replica, and for a primary whose server hangs. That gets no lease, so that its replicas can be promoted.
func (m *Member) nextRound() *round {
	m.mu.Lock()
	defer m.mu.Unlock()
	run, self := m.run, m.standing()
	r := &round{at: m.clock(), self: self, caller: m.caller(), replicas: m.view.Followers(self.ID)}
	switch alive := run != nil && (run.silence == nil || run.busy); {
	case self.ID == "" || self.Follows != "":
		return nil
	case !alive && r.caller.Untrusted:
		return r
	case !alive:
		return nil
	}
	r.run = run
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
		case r.run == nil: // This ends their pledges, so that a successor has no lease to wait out.
			m.poll(ctx, r.caller, r.replicas)
			waiting = r.self.HasSlots
		case r.sentinels > 0:
			waiting = !m.renewAmongSentinels(ctx, r) && !r.caller.Writable
		default:
			answers, renewed := m.renewAmongReplicas(ctx, r)
			waiting = !renewed && !r.caller.Writable && (r.self.HasSlots || len(r.replicas) > 0)
			if heir := r.fresherReplica(answers); waiting && heir != nil && r.at-yieldedAt >= yieldInterval {
				yieldedAt = r.at
				m.topology.yieldTo(ctx, heir)
			}
		}
		interval := pollInterval
		if waiting {
			interval = eagerInterval
		}
		m.pollDue.Pause(ctx, began+interval-m.clock())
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
	var alone bool
	if m.update(func() { alone = r.run.gate.Alone }); alone && !m.outvotable(ctx) {
		renewed = m.hear(r, nil, func() bool {
			r.run.gate.Grant(r.at + r.caller.Lease)
			return true
		})
	}
	answers = m.poll(ctx, r.caller, r.replicas)
	onlySomeAnswer := len(answers) > 0 && len(answers) < len(r.replicas)
	if onlySomeAnswer && m.outvotable(ctx) {
		answers = nil // These replicas may be cut off with it, while a silent one is being elected.
	}
	confirmed := m.hear(r, answers, func() bool {
		return r.run.gate.Hear(r.at+node.Pledged(r.caller.Lease, answers), m.standing(), len(r.replicas), answers)
	})

	var news bool
	m.update(func() {
		news = alone && !r.run.gate.Alone || !confirmed && !r.run.unconfirmed && len(r.replicas) > 0
		r.run.unconfirmed = !confirmed
	})
	if news { // Only the operator can let it go on alone, or record that it no longer does.
		m.host.Process.Alert()
	}
	return answers, renewed || confirmed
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
		r.at, r.caller.Opening = m.clock(), true
		heard = ask()
	}
	return m.hear(r, heard.Replicas, func() bool {
		renews := heard.Renews(roster, r.sentinels)
		if renews {
			r.run.gate.Alone = false
			r.run.gate.Grant(r.at + node.Pledged(r.caller.Lease, slices.Concat(heard.Replicas, heard.Sentinels)))
		} else if heard.Deposes() {
			r.run.gate.LeaseEnd = 0
			m.wake.Ring()
		}
		return renews
	})
}

// outvotable asks the other shards' primaries whether they are there, and still take this one for alive.
func (m *Member) outvotable(ctx context.Context) bool {
	m.mu.Lock()
	self := m.view.Self()
	others := slices.DeleteFunc(slices.Clone(m.view), func(entry node.Entry) bool { return entry.Myself || entry.Slots.Empty() })
	m.mu.Unlock()
	unheard := len(others)
	if self.Slots.Empty() || !node.Outvotable(len(others)+1, unheard) {
		return false
	}
	for answer := range m.answers(ctx, node.Caller{Suspect: self.ID}, others) {
		if !answer.Suspects {
			unheard--
		}
		if !node.Outvotable(len(others)+1, unheard) {
			return false
		}
	}
	return true
}

// poll returns the standing of those nodes that answer.
func (m *Member) poll(ctx context.Context, caller node.Caller, nodes []node.Entry) []node.Standing {
	return slices.SortedFunc(m.answers(ctx, caller, nodes), func(a, b node.Standing) int { return strings.Compare(a.ID, b.ID) })
}

// answers yields them as they come. A call that is no longer waited for goes on, since ending it would cost its connection.
func (m *Member) answers(ctx context.Context, caller node.Caller, nodes []node.Entry) iter.Seq[node.Standing] {
	return func(yield func(node.Standing) bool) {
		arrived := make(chan *node.Standing, len(nodes))
		for _, asked := range nodes {
			go func() {
				ctx, cancel := context.WithTimeout(ctx, pollTimeout)
				defer cancel()
				if standing, err := channel.Call(ctx, m.host.Peers, asked.IP, node.Poll, caller); err == nil && standing.ID == asked.ID {
					arrived <- &standing
				} else {
					arrived <- nil
				}
			}()
		}
		for range nodes {
			if answer := <-arrived; answer != nil && !yield(*answer) {
				return
			}
		}
	}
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
	if m.armBackstop(); !r.run.writable {
		m.wake.Ring()
	}
	return true
}

// grant takes the operator's word. The lease comes with the next round.
func (m *Member) grant(_ context.Context, word node.Confirmation) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch run := m.run; {
	case run == nil || run.id != word.Run || word.Clock < run.closedAt:
		return channel.NotDone("the server has restarted or closed since it was observed")
	case word.Clock != m.reportedAt:
		return nil // The later report tells the operator whether it is still needed.
	}
	m.run.gate.Trusted, m.run.gate.Alone = true, m.run.gate.Alone || word.Alone
	m.pollDue.Ring()
	m.wake.Ring()
	return nil
}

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

// keepLease has a primary ask its replicas, again and again, whether they still follow it.
func (m *Member) keepLease(ctx context.Context) {
	yieldedAt := -yieldInterval
	for ctx.Err() == nil {
		m.mu.Lock()
		run, self, at := m.run, m.standing(), m.clock()
		// A server that does not answer gets no lease, so that its replicas notice and can be promoted.
		polls := run != nil && run.silence == nil && self.ID != "" && self.Follows == ""
		replicas, writable := m.view.Followers(self.ID), polls && run.writable
		caller := node.Caller{ID: self.ID, Writable: writable, Untrusted: polls && !run.gate.Trusted}
		var sentinels int
		if polls && run.gate.Trusted && self.HasSlots && !m.stored.Settings.Lone {
			sentinels = m.stored.Settings.Sentinels
		}
		m.mu.Unlock()

		interval := pollInterval
		switch {
		case sentinels > 0:
			if !m.renewAmongSentinels(ctx, run, at, caller, replicas, sentinels) && !writable {
				interval = eagerInterval
			}
		case polls && len(replicas) > 0:
			answers := m.poll(ctx, caller, replicas)
			if len(answers) > 0 && len(answers) < len(replicas) && m.outvotable(ctx) {
				answers = nil // These replicas may be cut off with it, while a silent one is being elected.
			}
			if renewed := m.hear(run, at, caller, answers, func() bool { return run.gate.Hear(at, m.standing(), len(replicas), answers) }); !renewed && !writable {
				interval = eagerInterval
				heir := node.Heir(self, answers)
				if heir != nil && heir.Copy.Supersedes(self.Copy) && !self.Barred && at-yieldedAt >= yieldInterval {
					yieldedAt = at
					m.topology.yieldTo(ctx, node.View(replicas).Find(heir.ID))
				}
			}
		case self.Follows == "" && self.HasSlots && !writable:
			interval = eagerInterval
		}
		agent.Pause(ctx, at+interval-m.clock())
	}
}

// renewAmongSentinels takes the word of most Sentinels, or of all replicas. One replica's is not enough, since Sentinel could elect another.
func (m *Member) renewAmongSentinels(ctx context.Context, run *run, at time.Duration, caller node.Caller, replicas []node.Entry, sentinels int) bool {
	roster := m.topology.roster()
	var voters []node.Entry
	for _, card := range roster.Sentinels(sentinels) {
		voters = append(voters, node.Entry{ID: card.ID, IP: card.IP})
	}
	ask := func() (heard node.Endorsement) {
		var asking sync.WaitGroup
		asking.Go(func() { heard.Sentinels = m.poll(ctx, caller, voters) })
		heard.Replicas = m.poll(ctx, caller, replicas)
		asking.Wait()
		return heard
	}
	heard := ask()
	// A failover that began while this server was away goes on although it is back, so the replicas must refuse that first.
	if !caller.Writable && heard.Renews(roster, sentinels) {
		caller.Opening = true
		heard = ask()
	}
	return m.hear(run, at, caller, heard.Replicas, func() bool {
		renews := heard.Renews(roster, sentinels)
		if renews {
			run.gate.Grant(at)
		} else if heard.Deposes() {
			run.gate.LeaseEnd = 0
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
func (m *Member) poll(ctx context.Context, caller node.Caller, replicas []node.Entry) []node.Standing {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	var (
		asking  sync.WaitGroup
		mu      sync.Mutex
		answers []node.Standing
	)
	for _, replica := range replicas {
		asking.Go(func() {
			if standing, err := channel.Call(ctx, m.peers, replica.IP, node.Poll, caller); err == nil && standing.ID == replica.ID {
				mu.Lock()
				defer mu.Unlock()
				answers = append(answers, standing)
			}
		})
	}
	asking.Wait()
	return answers
}

func (m *Member) hear(run *run, at time.Duration, caller node.Caller, answers []node.Standing, renews func() bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Answers from before a hand-over that went wrong must not open the gate again.
	// Nor may those that came with no pledge extend what the operator has granted meanwhile.
	if m.run != run || at < run.closedAt || caller.Untrusted && run.gate.Trusted {
		return false
	}
	m.pledge.Hear(answers)
	if !renews() {
		return false
	}
	m.confirmedAt = at
	m.armBackstop()
	if !run.writable {
		m.wake.Ring()
	}
	return true
}

func (m *Member) answerPoll(ctx context.Context, caller node.Caller) (node.Standing, error) {
	var electable bool
	m.update(func() {
		if (caller.Writable || caller.Opening) && caller.ID == m.standing().Follows && !m.succeeding {
			electable = m.run != nil && m.stored.Settings.Sentinels > 0 && (m.run.electable || m.clock()-m.heardAt >= lately)
			m.heardAt = m.clock()
		}
	})
	if electable { // The first round takes the right away from Sentinel, and the second sees whether it was used.
		m.enforceNow(ctx)
		_, _ = m.look(ctx, false)
		m.enforceNow(ctx)
	}
	view, err := m.topology.saved() // A promotion a moment ago must not be answered with the old role.
	m.mu.Lock()
	defer m.mu.Unlock()
	standing := m.standing()
	standing.Promoted = m.run != nil && m.run.promoted
	// A roster can have it follow before its server is closed.
	open := m.run != nil && m.run.writable && !m.run.info.Replica
	if err != nil || m.succeeding || standing.Promoted || open || view.Self().Follows != standing.Follows {
		standing.Follows = ""
	}
	return m.pledge.Answer(m.clock(), caller, standing), nil
}

// grant opens the gate on the operator's word.
func (m *Member) grant(ctx context.Context, token node.Token) error {
	m.mu.Lock()
	run := m.run
	valid := run != nil && run.id == token.Run && run.closedAt <= token.Clock && token.Clock <= m.clock()
	if valid && m.stored.Settings.Sentinels > 0 {
		run.gate.Trusted = true // The operator cannot know that Sentinel is electing nobody.
	} else if valid {
		run.gate.Grant(token.Clock)
		m.armBackstop()
	}
	opens := valid && !run.writable
	m.mu.Unlock()
	if !valid {
		return channel.NotDone("the server has restarted or closed since it was observed")
	}
	if opens {
		m.enforceNow(ctx)
	}
	return nil
}

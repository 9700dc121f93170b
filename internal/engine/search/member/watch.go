package member

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
)

const (
	steadyInterval = time.Second
	eagerInterval  = 250 * time.Millisecond
	// answerTimeout is shorter than the operator's own deadline, so that it learns the cause of a silence.
	answerTimeout = time.Second
	// probeTimeout is longer, so that a pause to collect garbage does not take a node out of the Service.
	probeTimeout = 10 * time.Second
)

// watch keeps the answer to the readiness probe fresh.
func (m *Member) watch(ctx context.Context) {
	for ctx.Err() == nil {
		interval := eagerInterval
		if run := m.currentRun(); run != nil && m.probe(ctx, run) == nil {
			interval = steadyInterval
		}
		agent.Pause(ctx, interval)
	}
}

func (m *Member) probe(ctx context.Context, run *run) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	state, err := m.look(ctx, run)
	if err == nil && state.master() == "" {
		err = errors.New("it has no master")
	}
	if err == nil {
		err = m.checkSecurity(ctx, run)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	run.unready = err
	return err
}

// checkSecurity asks until the server has loaded its users, which it then keeps.
func (m *Member) checkSecurity(ctx context.Context, run *run) error {
	if !run.awaitsSecurity { // Only this goroutine changes it.
		return nil
	}
	if waits, err := run.api.awaitsSecurity(ctx); err != nil || waits {
		return cmp.Or(err, errors.New("it has not loaded the security index"))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	run.awaitsSecurity = false
	return nil
}

// sight is one look at the server.
type sight struct {
	localState
	leads bool
}

// look asks the server how it is, and takes in the answer.
func (m *Member) look(ctx context.Context, run *run) (sight, error) {
	if run == nil {
		return sight{}, agent.ErrNotRunning
	}
	m.mu.Lock()
	self := localNode{m.identity.NodeID, run.version}
	m.mu.Unlock()
	var err error
	if self.version == "" {
		self, err = run.api.localNode(ctx)
	}
	var state localState
	if err == nil {
		state, err = run.api.localState(ctx)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	var refusal *statusError
	switch {
	case m.run != run:
		return sight{}, agent.ErrNotRunning
	case errors.As(err, &refusal) && refusal.status == http.StatusServiceUnavailable:
		// That is all that a secured Elasticsearch says from its start until it has a master.
		self.id, state = cmp.Or(self.id, m.identity.NodeID), localState{}
	case errors.As(err, &refusal):
		run.answered = true
		m.host.Process.Answered()
		return sight{}, fmt.Errorf("the server answers %w", err)
	case err != nil && !m.host.Process.Unanswered():
		return sight{}, agent.ErrStarting
	case err != nil:
		return sight{}, fmt.Errorf("the server does not answer: %w", channel.RootCause(err))
	}
	run.version, run.answered, run.leads = self.version, true, state.master() != "" && state.master() == self.id
	m.host.Process.Answered()
	m.trial.Answered()
	return sight{state, run.leads}, m.takeIn(run, self.id, state)
}

// takeIn notes who the node is, and what a node that has joined has proven. It needs mu.
func (m *Member) takeIn(run *run, id string, state localState) error {
	next, joined := m.identity, state.master() != "" && state.ClusterUUID != unknownUUID
	if next.NodeID = id; joined {
		next.ClusterUUID = state.ClusterUUID
	}
	if next != m.identity {
		if err := m.noteIdentity(next); err != nil {
			return err
		}
	}
	if !joined {
		return nil
	}
	if state.Version > m.identity.Version {
		m.identity.Version = state.Version
		_ = m.versionOn.Jot(state.Version) // It only breaks a tie after a disaster.
	}
	run.served = true
	m.host.Process.Recovered()
	if maps.Equal(m.stored.Proven, run.launch.Config) {
		return nil
	}
	return m.store(func(next *stored) { next.Proven = run.launch.Config })
}

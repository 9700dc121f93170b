package controller

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/lifecycle"
)

const (
	answerTimeout = 1200 * time.Millisecond
	// stoppingTimeout is for a pod whose address is about to drop packets.
	stoppingTimeout = 600 * time.Millisecond
	// silentTimeout keeps a member that stays silent from slowing every pass, and with that its own failover.
	silentTimeout = 100 * time.Millisecond
)

func (o *observer) observe(ctx context.Context, found *objects, snapshot *lifecycle.Snapshot) error {
	snapshot.Name, snapshot.Now, snapshot.Desired, snapshot.Record = o.site.Name, time.Now(), o.desired, o.record.Record
	// Jobs are read before the members, so that one that has ended is judged by what it left.
	snapshot.Findings, snapshot.Jobs, snapshot.Failures = o.findings, o.jobs.states(), o.failures
	snapshot.Members, snapshot.SetRevisions = found.members(o.site.Name, &o.record.Record), map[string]string{}
	for _, set := range found.sets {
		if set.Status.ObservedGeneration >= set.Generation {
			snapshot.SetRevisions[set.Labels[v1.LabelGroup]] = set.Spec.Template.Labels[v1.LabelRevision]
		}
	}
	o.tracker.Stamp(snapshot)
	o.compareAgents(snapshot, found)
	for _, m := range snapshot.Members {
		if err := o.locate(ctx, m, found); err != nil {
			return err
		}
		if !snapshot.Retired(m) && !snapshot.Record.Stopped {
			o.explainDelay(ctx, m, found)
		}
	}
	o.askAgents(ctx, snapshot.Members)
	snapshot.Source = o.sourceWish()
	o.catchUp(snapshot)
	snapshot.MirrorSource()
	snapshot.AddSpares()
	o.inspectVolumes(ctx, snapshot)
	snapshot.Restore, snapshot.Rewind = o.restoreWish(ctx, snapshot.Members), o.rewindWish(ctx, snapshot)
	followStreams(snapshot)
	return nil
}

func (o *observer) locate(ctx context.Context, m *lifecycle.Member, found *objects) (err error) {
	switch {
	case m.Pod == nil || len(o.Watched) > 0:
	case m.Pod.Node.Name != "":
		m.Pod.Node, err = o.lookUpNode(ctx, m.Pod.Node.Name, found)
	case m.Obstacle != nil && m.Claim != nil && m.Claim.Bound:
		m.Claim.Stranded, err = o.stranded(ctx, found.claims[m.Name], found)
	}
	return err
}

// askAgents asks all members at once. Each yields a report, or the cause of its silence.
func (o *observer) askAgents(ctx context.Context, members []*lifecycle.Member) {
	var asking sync.WaitGroup
	var memo protocol.Memo
	if o.patience == 0 { // Only the operator speaks for the record.
		memo = o.record.Memo()
	}
	calls := map[string]*reportCall{}
	for _, m := range members {
		if m.Pod == nil || m.Pod.IP == "" || m.Pod.Node.Gone {
			m.Silence = "its pod has no address"
			continue
		}
		call, timeout := o.callFor(ctx, m, memo)
		calls[m.Name] = call
		asking.Go(func() {
			select {
			case <-call.ended:
				m.Agent, m.Silence = call.report, call.silence
			case <-time.After(max(timeout, o.patience)):
				m.Silence = timedOut
			}
		})
	}
	asking.Wait()
	o.unanswered = calls
	for _, m := range members {
		if m.Agent != nil {
			delete(o.unanswered, m.Name)
		}
	}
}

const timedOut = "timed out"

// reportCall goes on when its pass has stopped waiting. So a member that is only slow is found to be so, and is waited for in the next.
type reportCall struct {
	// ended closes once report or silence is set.
	ended   chan struct{}
	report  *protocol.Report
	silence string
	// answered is shared by all calls since the member fell silent.
	answered *atomic.Bool
}

// callFor begins a call, and says how long to wait for it.
func (o *observer) callFor(ctx context.Context, m *lifecycle.Member, memo protocol.Memo) (call *reportCall, timeout time.Duration) {
	call, timeout = &reportCall{ended: make(chan struct{}), answered: new(atomic.Bool)}, answerTimeout
	if last := o.unanswered[m.Name]; last != nil && !last.answered.Load() {
		call.answered, timeout = last.answered, silentTimeout
	} else if m.Pod.Terminating {
		timeout = stoppingTimeout
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(answerTimeout, o.patience))
	agents, name, ip := o.agents, m.Name, m.Pod.IP
	go func() {
		defer close(call.ended)
		defer cancel()
		switch report, err := channel.Call(ctx, agents, ip, protocol.GetReport, memo); {
		case errors.Is(err, context.DeadlineExceeded):
			call.silence = timedOut
		case err != nil:
			call.silence = channel.RootCause(err).Error()
		case report.Member != name:
			call.silence = report.Member + " answers at its address"
		default:
			call.report = &report
			call.answered.Store(true)
		}
	}()
	return call, timeout
}

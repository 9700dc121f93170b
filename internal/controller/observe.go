package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/lifecycle"
)

const (
	answerTimeout = 1200 * time.Millisecond
	// silentTimeout keeps a member that stays silent from slowing every pass.
	silentTimeout = 600 * time.Millisecond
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
		if !snapshot.Retired(m) {
			o.explainDelay(ctx, m, found)
		}
	}
	o.askAgents(ctx, snapshot.Members)
	o.catchUp(snapshot)
	snapshot.Restore = o.restoreWish(ctx, snapshot.Members)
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
	for _, m := range members {
		if m.Pod == nil || m.Pod.IP == "" || m.Pod.Node.Gone {
			m.Silence = "its pod has no address"
			continue
		}
		timeout := answerTimeout
		if o.silent[m.Name] || m.Pod.Terminating {
			timeout = silentTimeout
		}
		asking.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, max(timeout, o.patience))
			defer cancel()
			switch report, err := channel.Call(ctx, o.agents, m.Pod.IP, protocol.GetReport, memo); {
			case errors.Is(err, context.DeadlineExceeded):
				m.Silence = "timed out"
			case err != nil:
				m.Silence = channel.RootCause(err).Error()
			case report.Member != m.Name:
				m.Silence = report.Member + " answers at its address"
			default:
				m.Agent = &report
			}
		})
	}
	asking.Wait()
	o.silent = map[string]bool{}
	for _, m := range members {
		if m.Agent == nil {
			o.silent[m.Name] = true
		}
	}
}

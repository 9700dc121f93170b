package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

const (
	answerTimeout = 1200 * time.Millisecond
	// silentTimeout keeps a member that stays silent from slowing every pass.
	silentTimeout = 600 * time.Millisecond
)

func (p *pass) observe(ctx context.Context, found *objects) (*lifecycle.Snapshot, error) {
	snapshot := &lifecycle.Snapshot{
		Name: p.site.Name, Now: time.Now(), Desired: p.desired, Record: p.record.Record, Findings: p.findings,
		Members: found.members(p.site.Name, &p.record.Record), SetRevisions: map[string]string{},
		// Jobs are read before the members, so that one that has ended is judged by what it left.
		Jobs: p.jobs.states(), Failures: p.failures, BackingUp: p.backups.running(),
	}
	for _, set := range found.sets {
		if set.Status.ObservedGeneration >= set.Generation {
			snapshot.SetRevisions[set.Labels[v1.LabelGroup]] = set.Spec.Template.Labels[v1.LabelRevision]
		}
	}
	p.tracker.Stamp(snapshot)
	p.compareAgents(snapshot, found)
	for _, m := range snapshot.Members {
		if err := p.locate(ctx, m, found); err != nil {
			return nil, err
		}
		if !snapshot.Retired(m) {
			p.explainDelay(ctx, m, found)
		}
	}
	p.askAgents(ctx, snapshot.Members)
	if err := p.catchUp(ctx, snapshot); err != nil {
		return nil, err
	}
	snapshot.Restore = p.restoreWish(ctx, snapshot.Members)

	operations, err := p.operationsOn(ctx, p.site.Owner)
	p.operations = map[string]*v1.Operation{}
	for _, operation := range operations {
		if copied(operation) {
			outcome := lifecycle.Outcome{Reason: v1.ReasonRefused, Message: "this is a copy of an Operation that has run before, so nothing was done"}
			logUnwritten(ctx, p.reportOutcome(ctx, operation, &outcome))
			continue
		}
		p.operations[string(operation.UID)] = operation
		snapshot.Operations = append(snapshot.Operations, lifecycle.Operation{
			OperationSpec: operation.Spec, UID: string(operation.UID), Name: operation.Name, Created: operation.CreationTimestamp.Time,
		})
	}
	return snapshot, err
}

func (p *pass) locate(ctx context.Context, m *lifecycle.Member, found *objects) (err error) {
	switch {
	case m.Pod == nil || len(p.Watched) > 0:
	case m.Pod.Node.Name != "":
		m.Pod.Node, err = p.lookUpNode(ctx, m.Pod.Node.Name, found)
	case m.Obstacle != nil && m.Claim != nil && m.Claim.Bound:
		m.Claim.Stranded, err = p.stranded(ctx, found.claims[m.Name], found)
	}
	return err
}

// askAgents asks all members at once. Each yields a report, or the cause of its silence.
func (p *pass) askAgents(ctx context.Context, members []*lifecycle.Member) {
	var asking sync.WaitGroup
	var memo protocol.Memo
	if p.patience == 0 { // Only the operator speaks for the record.
		memo = p.record.Memo()
	}
	for _, m := range members {
		if m.Pod == nil || m.Pod.IP == "" || m.Pod.Node.Gone {
			m.Silence = "its pod has no address"
			continue
		}
		timeout := answerTimeout
		if p.silent[m.Name] || m.Pod.Terminating {
			timeout = silentTimeout
		}
		asking.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, max(timeout, p.patience))
			defer cancel()
			switch report, err := channel.Call(ctx, p.agents, m.Pod.IP, protocol.GetReport, memo); {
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
	p.silent = map[string]bool{}
	for _, m := range members {
		if m.Agent == nil {
			p.silent[m.Name] = true
		}
	}
}

// operationsOn lists the unfinished Operations on a cluster, oldest first.
func (r *reconciler) operationsOn(ctx context.Context, owner workload.Owner) (unfinished []*v1.Operation, err error) {
	var all v1.OperationList
	target := client.MatchingFields{byTarget: targetKey(v1.Target{Kind: owner.Kind, Name: owner.Name})}
	if err := r.cache.List(ctx, &all, client.InNamespace(owner.Namespace), target); err != nil {
		return nil, err
	}
	for i := range all.Items {
		logUnwritten(ctx, r.markOriginal(ctx, &all.Items[i]))
		if !all.Items[i].Finished() {
			unfinished = append(unfinished, &all.Items[i])
		}
	}
	slices.SortFunc(unfinished, func(a, b *v1.Operation) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return unfinished, nil
}

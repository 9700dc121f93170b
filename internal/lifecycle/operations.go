package lifecycle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
)

// switchoverDeadline keeps a Switchover from firing long after anyone expects it.
const switchoverDeadline = 5 * time.Minute

// Outcome is how an Operation stands: Running, Succeeded, or the reason for which it ended otherwise.
type Outcome struct {
	Operation       Operation
	Reason, Message string
}

// subjects is what an Operation acts on, by member's name. It is fixed when the Operation begins,
// which is what makes it run once.
type subjects = map[string]string

type procedure struct {
	begin   func(*planner, *Operation) (subjects, error)
	proceed func(*planner, *Operation, subjects) (reason, message string)
}

func procedureOf(kind v1.OperationType) procedure {
	switch kind {
	case v1.OperationRestart:
		return procedure{(*planner).beginRestart, (*planner).restart}
	case v1.OperationSwitchover:
		return procedure{(*planner).beginSwitchover, (*planner).switchover}
	case v1.OperationReplaceMember:
		return procedure{(*planner).beginReplace, (*planner).replaceMember}
	case v1.OperationAcceptDataLoss:
		return procedure{(*planner).beginAcceptLoss, (*planner).acceptLoss}
	case v1.OperationRestore:
		return procedure{(*planner).beginRewind, (*planner).rewind}
	case v1.OperationCutOver:
		return procedure{(*planner).beginCutOver, (*planner).cutOver}
	}
	return procedure{begin: func(*planner, *Operation) (subjects, error) {
		return nil, fmt.Errorf("this version of Drover does not know the type %s", kind)
	}}
}

// operate advances all Operations side by side, since one may be the repair that another waits for.
func (p *planner) operate() {
	p.next.Operations = map[string]subjects{}
	for _, operation := range p.Operations {
		procedure := procedureOf(operation.Type)
		acted, begun := p.was.Operations[operation.UID]
		if !begun {
			var err error
			if operation.Member != "" && p.Member(operation.Member) == nil {
				err = fmt.Errorf("%s has no member %s", p.Name, operation.Member)
			} else {
				acted, err = procedure.begin(p, &operation)
			}
			if err != nil {
				p.Outcomes = append(p.Outcomes, Outcome{operation, v1.ReasonRefused, err.Error()})
				continue
			}
			p.Do(Notef(string(operation.Type), "beginning Operation %s", operation.Name))
		}
		p.next.Operations[operation.UID] = acted
		reason, message := procedure.proceed(p, &operation, acted)
		p.Outcomes = append(p.Outcomes, Outcome{operation, reason, message})
	}
	p.dropUnwantedFence()
}

func (p *planner) holdOperations(why string) {
	for _, operation := range p.Operations {
		p.Outcomes = append(p.Outcomes, Outcome{operation, v1.ReasonRunning, "waiting, because " + why})
	}
}

func (p *planner) beginRestart(operation *Operation) (subjects, error) {
	pods := subjects{}
	for _, m := range p.Members {
		if m.Pod != nil && (operation.Member == "" || operation.Member == m.Name) {
			pods[m.Name] = m.Pod.UID
		}
	}
	return pods, nil
}

func (p *planner) restart(_ *Operation, pods subjects) (reason, message string) {
	done := 0
	for name, uid := range pods {
		p.restarts[uid] = true
		if m := p.Member(name); m == nil || p.Leaving(m) || p.ready(m) && m.Pod.UID != uid {
			done++
		}
	}
	if message = fmt.Sprintf("%d of %d pods have restarted", done, len(pods)); done < len(pods) {
		return v1.ReasonRunning, message
	}
	return v1.ReasonSucceeded, message
}

// beginSwitchover fixes the leader that steps down, and its successor if one was named.
func (p *planner) beginSwitchover(operation *Operation) (subjects, error) {
	named := p.Member(operation.Member)
	leaders := slices.DeleteFunc(slices.Clone(p.Members), func(m *Member) bool {
		return !p.leads(m) || named != nil && m.Group != named.Group
	})
	switch {
	case len(leaders) == 0:
		return nil, fmt.Errorf("no member of %s leads now, so none can step down", p.Name)
	case len(leaders) > 1:
		return nil, fmt.Errorf("%d members of %s lead; name one in member", len(leaders), p.Name)
	}
	from := leaders[0]
	if never := p.engine.HandOver(from, func(*Member) bool { return true }).Never; never != "" {
		return nil, fmt.Errorf("%s cannot hand over: %s", from.Name, never)
	}
	if named == nil || named == from {
		return subjects{from.Name: ""}, nil
	}
	return subjects{from.Name: named.Name}, nil
}

func (p *planner) switchover(operation *Operation, move subjects) (reason, message string) {
	name := slices.Collect(maps.Keys(move))[0]
	from, to := p.Member(name), move[name]
	if from == nil {
		return v1.ReasonRefused, name + " has been removed"
	}
	members := p.inGroup(from.Group)
	wait := "no member of " + from.Group + " leads now"
	if at := slices.IndexFunc(members, p.leads); at >= 0 {
		leader := members[at]
		if leader.Name == to || to == "" && leader != from {
			return v1.ReasonSucceeded, leader.Name + " has taken over"
		}
		if p.Now.Sub(operation.Created) < switchoverDeadline {
			verdict := p.handOver(leader, func(m *Member) bool { return to == "" || m.Name == to })
			wait = cmp.Or(verdict.Wait, verdict.Never, "handing over")
		}
	}
	if p.Now.Sub(operation.Created) >= switchoverDeadline {
		return v1.ReasonRefused, fmt.Sprintf("no hand-over was safe within %s", switchoverDeadline)
	}
	return v1.ReasonRunning, wait
}

func (p *planner) beginAcceptLoss(operation *Operation) (subjects, error) {
	switch loss := p.health.Loss; {
	case loss == nil:
		return nil, fmt.Errorf("%s has lost no data, so nothing was done", p.Name)
	case loss.Token != operation.Confirm:
		return nil, fmt.Errorf("confirm is not the dataLossToken that status shows now, so nothing was done")
	}
	p.next.AcceptedLoss = operation.Confirm
	return subjects{}, nil
}

func (p *planner) acceptLoss(operation *Operation, _ subjects) (reason, message string) {
	switch loss := p.health.Loss; {
	case loss != nil && loss.Token != operation.Confirm:
		return v1.ReasonRefused, "more has been lost than was accepted: " + loss.What
	case loss != nil || p.health.Outage != nil:
		return v1.ReasonRunning, "rebuilding without the lost data"
	}
	return v1.ReasonSucceeded, p.Name + " serves again"
}

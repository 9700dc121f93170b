package lifecycle

import (
	"fmt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/proof"
)

// seenWorking marks, among the subjects, that the member has worked since the person asked.
// They did not then agree to lose what only it holds.
const seenWorking = "seen working"

func (p *planner) beginReplace(operation *Operation) (subjects, error) {
	m := p.Member(operation.Member)
	if m == nil || operation.Confirm == "" || operation.Confirm != p.ReplaceToken(m) {
		return nil, fmt.Errorf("confirm is not the replaceToken that status shows for %s now, so nothing was done", operation.Member)
	}
	if p.health.Members[m.Name].Sole && p.ready(m) && !p.expendable(m) {
		return nil, fmt.Errorf("%s serves the only copy of its data; add a member first", m.Name)
	}
	return subjects{m.Name: p.Volume(m)}, nil
}

// replaceMember gives up a member that works only in the careful way, and one that has failed on the person's word.
func (p *planner) replaceMember(operation *Operation, volumes subjects) (reason, message string) {
	m := p.Member(operation.Member)
	if m == nil || p.Volume(m) != volumes[m.Name] {
		if m == nil || p.ready(m) || p.health.Loss != nil {
			return v1.ReasonSucceeded, "the old volume of " + operation.Member + " is gone"
		}
		return v1.ReasonRunning, "waiting for the new " + m.Name + ": " + p.members[m.Name].Message
	}
	if p.irreplaceable(m) && !p.expendable(m) && m.Agent != nil && p.health.Members[m.Name].Unready == nil {
		p.Report(v1.ReasonOnlyCopy, "Operation %s asks to replace %s, and no member can take its place; add a member, or delete the Operation", operation.Name, m.Name)
	} else {
		p.Report(v1.ReasonReplacing, "replacing %s, as Operation %s asks", m.Name, operation.Name)
	}
	works := p.health.Members[m.Name].Unready == nil || p.health.Members[m.Name].Contributes
	switch silent := m.Pod != nil && m.Pod.Node.Silent; {
	case m.Agent != nil && works && m.Staying():
		p.next.Operations[operation.UID] = subjects{m.Name: volumes[m.Name], seenWorking: "yes"}
		if wait := p.clearToDiscard(m); wait != "" {
			return v1.ReasonRunning, wait
		}
	case p.expendable(m) || !keepsVolume(m):
	case m.UnreadyFor <= Patience && !silent:
		return v1.ReasonRunning, "waiting a moment for " + m.Name + " to return, since it may hold the only current copy"
	case volumes[seenWorking] != "":
		return v1.ReasonRefused, m.Name + " has failed since this Operation began, and may hold the only current copy; to discard it all the same, create a new Operation"
	}
	if !p.BeingReplaced(m) { // Until the record says so, the engine may move data or votes to it.
		return v1.ReasonRunning, "preparing to discard the volume of " + m.Name
	}
	p.disturbByDiscard(m)
	p.Discard(m, proof.Confirmed(m.Name, p.ReplaceToken(m), operation.Confirm), m.Pod != nil && m.Pod.Node.Silent, "Operation "+operation.Name+" asks for it")
	return v1.ReasonRunning, "discarding the volume of " + m.Name
}

func (p *planner) clearToDiscard(m *Member) (wait string) {
	if p.leads(m) {
		if verdict := p.handOver(m, keepsVolume); verdict.Never == "" {
			return m.Name + " hands over first" + because(verdict.Wait)
		}
	}
	if p.disturbed[m.Group] || !p.expendable(m) {
		return "waiting until other members serve the data of " + m.Name
	}
	return p.engine.MayStop(m, nil).Wait
}

// ReplaceToken is what a person confirms ReplaceMember with. It is empty when the member has no volume.
func (s *Snapshot) ReplaceToken(m *Member) string {
	if volume := s.Volume(m); volume != "" {
		return Token(s.Record.ClusterID, volume)
	}
	return ""
}

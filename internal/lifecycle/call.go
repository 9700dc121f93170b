package lifecycle

import (
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/pki"
)

// Target is a member as it was observed.
type Target struct{ Name, IP string }

// Target says where a step finds the member, which must have a pod.
func (m *Member) Target() Target { return Target{Name: m.Name, IP: m.Pod.IP} }

// Call is the step that sends one verb to one agent.
type Call struct {
	about    About
	IP, Verb string
	Request  any
}

// Tell returns a Call. It is queued with the target's other steps, unless about names another member.
func Tell[Request any](to Target, verb protocol.Verb[Request, protocol.Nothing], request Request, about About) Call {
	if about.Member == "" {
		about.Member = to.Name
	}
	return Call{about, to.IP, string(verb), request}
}

// About describes the step.
func (c Call) About() About { return c.about }

// AboutConfigure describes the step that gives an agent its settings. What names the part that changes.
func AboutConfigure(member, what string) About {
	return About{Reason: "Configure", Message: "giving " + member + " " + what, Member: member}
}

// Certify gives an agent a certificate. That is issued when the step runs, so no plan holds a key.
type Certify struct {
	Target
	Verb protocol.Verb[pki.Identity, protocol.Nothing]
	// Unit is the OU of the subject.
	Unit   string
	Wanted pki.Issued
}

// About describes the step.
func (c Certify) About() About {
	return About{Reason: "IssueCertificate", Message: "giving " + c.Name + " a certificate", Member: c.Name}
}

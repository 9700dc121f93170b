package lifecycle

import "context"

// Target is a member as it was observed.
type Target struct{ Name, IP string }

// Target says where a step finds the member, which must have a pod.
func (m *Member) Target() Target { return Target{Name: m.Name, IP: m.Pod.IP} }

// Call is an EngineStep that nothing needs to look into.
type Call[Fleet any] struct {
	about About
	run   func(context.Context, Fleet) error
}

// NewCall returns the step that run does.
func NewCall[Fleet any](about About, run func(context.Context, Fleet) error) Call[Fleet] {
	return Call[Fleet]{about, run}
}

// About describes the step.
func (c Call[Fleet]) About() About { return c.about }

// Run does the step.
func (c Call[Fleet]) Run(ctx context.Context, fleet Fleet) error { return c.run(ctx, fleet) }

// AboutConfigure describes the step that gives an agent its settings. What names the part that changes.
func AboutConfigure(member, what string) About {
	return About{Reason: "Configure", Message: "giving " + member + " " + what, Member: member}
}

package lifecycle

import (
	"context"
	"fmt"
	"slices"

	v1 "drover.dev/drover/api/v1"
)

// Plan is all that one pass decides.
type Plan struct {
	// Record is saved before any step runs.
	Record Record
	// Steps for different members may run side by side.
	Steps []Step
	// Jobs run beside the loop for as long as each plan lists them, by ID.
	Jobs map[string]Step
	// Holds are the ways in which the cluster differs from Ready, most important first.
	Holds  []Hold
	Advice []v1.Advice
	// AwaitsAgents means that some pods would restart for a new agent, given a turn.
	AwaitsAgents bool
	// Outcomes say how each Operation stands.
	Outcomes []Outcome
	// Fragile names the groups that cannot spare a member.
	Fragile map[string]bool
	// Doubts name states that mostly pass by themselves, and call for a step only if they last.
	Doubts []string

	health  *Health
	members map[string]*Hold
}

// Step is one action. It is safe to repeat and to interrupt.
type Step interface{ About() About }

// EngineStep is a step that reaches members through a Fleet of the engine's own, real or modelled.
type EngineStep[Fleet any] interface {
	Step
	Run(ctx context.Context, fleet Fleet) error
}

// RunStep runs one of an engine's own steps.
func RunStep[Fleet any](ctx context.Context, step Step, fleet Fleet) error {
	own, isOwn := step.(EngineStep[Fleet])
	if !isOwn {
		return fmt.Errorf("%T is not a step of this engine", step)
	}
	return own.Run(ctx, fleet)
}

// About describes a step.
type About struct {
	// Reason and Message make its Event.
	Reason, Message string
	// Member is whom it acts on. Steps for one member run in order.
	Member string
	// Routine steps make no Event, and do not keep a cluster from being Ready.
	Routine bool
	// Destructive steps run only from a plan that was made from live reads.
	Destructive bool
	Moves       Moves
}

// Moves is the data that a step takes from some members to others: a count of parts such as slots, and an estimate in bytes.
type Moves struct {
	Count int
	Of    string
	Bytes int64
}

// Hold is one way in which a cluster differs from Ready.
type Hold struct{ Reason, Message string }

// Holdf returns a Hold.
func Holdf(reason, format string, args ...any) *Hold {
	return &Hold{reason, fmt.Sprintf(format, args...)}
}

// ObstacleError is a failure that has a reason of its own in status.
type ObstacleError struct{ *Hold }

func (e ObstacleError) Error() string { return e.Message }

// Obstaclef returns an ObstacleError.
func Obstaclef(reason, format string, args ...any) error {
	return ObstacleError{Holdf(reason, format, args...)}
}

// Do adds a step.
func (p *Plan) Do(step Step) { p.Steps = append(p.Steps, step) }

// Run adds a job.
func (p *Plan) Run(id string, step Step) {
	if p.Jobs == nil {
		p.Jobs = map[string]Step{}
	}
	p.Jobs[id] = step
}

// Hold adds a hold.
func (p *Plan) Hold(reason, format string, args ...any) {
	if hold := *Holdf(reason, format, args...); !slices.Contains(p.Holds, hold) {
		p.Holds = append(p.Holds, hold)
	}
}

// RejectConfig holds for a config that a server does not take.
func (p *Plan) RejectConfig(complaint string) {
	p.Hold(v1.ReasonConfigRejected, "the server rejects the config, and goes on with the last good one: %s", complaint)
}

// Configured reports whether the cluster serves, and every member that answers runs with its settings.
func (p *Plan) Configured() bool {
	return p.health.Outage == nil && !slices.ContainsFunc(p.Holds, func(hold Hold) bool { return hold.Reason == v1.ReasonConfiguring })
}

// Destructive reports whether any step is.
func (p *Plan) Destructive() bool {
	return slices.ContainsFunc(p.Steps, func(step Step) bool { return step.About().Destructive })
}

package lifecycle

import (
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
)

// Plan is all that one pass decides.
type Plan struct {
	// Record is saved before any step runs.
	Record Record
	// Steps for different members may run side by side.
	Steps []Step
	// Jobs run beside the loop for as long as each plan lists them, by ID.
	Jobs map[string]Step
	// Findings are the ways in which the cluster differs from Ready, most important first.
	Findings []Finding
	Advice   []v1.Advice
	// AwaitsAgents means that some pods would restart for a new agent, given a turn.
	AwaitsAgents bool
	// Outcomes say how each Operation stands.
	Outcomes []Outcome
	Backups  BackupPlan
	// Windows can be restored from the continuous backup. WindowOpen means that the last goes on to a few seconds ago.
	Windows    []backup.Window
	WindowOpen bool
	// Fragile names the groups that cannot spare a member.
	Fragile map[string]bool
	// Doubts name states that mostly pass by themselves, and call for a step only if they last.
	Doubts []string

	health  *Health
	members map[string]*Finding
}

// Step is one action. It is safe to repeat and to interrupt.
type Step interface{ About() About }

// About describes a step.
type About struct {
	// Reason and Message make its Event.
	Reason, Message string
	// Member is whom it acts on. Steps for one member run in order.
	Member string
	// Subject tells it from other steps of the same reason for the same member.
	Subject string
	// Routine steps make no Event, and do not keep a cluster from being Ready.
	Routine bool
	// Destructive steps run only from a plan that was made from live reads.
	Destructive bool
	Moves       Moves
}

// StepID is the same in every pass that plans the same step, however that is worded.
type StepID struct{ Reason, Member, Subject string }

// ID identifies the step.
func (a About) ID() StepID { return StepID{a.Reason, a.Member, a.Subject} }

// Moves is the data that a step takes from some members to others: a count of parts such as slots, and an estimate in bytes.
type Moves struct {
	Count int
	Of    string
	Bytes int64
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

// Report adds a finding.
func (p *Plan) Report(reason, format string, args ...any) { p.Add(Findingf(reason, format, args...)) }

// Add adds a finding, unless it would only be shown twice.
func (p *Plan) Add(finding *Finding) {
	same := func(known Finding) bool { return known.Reason == finding.Reason && known.Message == finding.Message }
	if !slices.ContainsFunc(p.Findings, same) {
		p.Findings = append(p.Findings, *finding)
	}
}

// RejectConfig reports a config that a server does not take.
func (p *Plan) RejectConfig(complaint string) {
	p.Report(v1.ReasonConfigRejected, "the server rejects the config, and goes on with the last good one: %s", complaint)
}

// Configured reports whether the cluster serves, and every member that answers runs with its settings.
func (p *Plan) Configured() bool {
	return p.health.Outage == nil && !slices.ContainsFunc(p.Findings, func(f Finding) bool { return f.Reason == v1.ReasonConfiguring })
}

// Destructive reports whether any step is.
func (p *Plan) Destructive() bool {
	return slices.ContainsFunc(p.Steps, func(step Step) bool { return step.About().Destructive })
}

// Doubt notes a state that mostly passes by itself, and returns how long every plan has noted it.
func (p *Plan) Doubt(s *Snapshot, state string) time.Duration {
	p.Doubts = append(p.Doubts, state)
	return s.DoubtedFor[state]
}

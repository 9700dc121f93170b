package lifecycle

import (
	"cmp"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/tlsstage"
)

// TLSRecord is how far a cluster has turned TLS on. Every member is in Stage or in Previous, so it is always safe to turn back.
type TLSRecord struct {
	// Stage is what members are told. It is unknown in a record that was rebuilt, or written by the first release.
	Stage tlsstage.Stage `json:"stage,omitempty"`
	// Previous is the neighbour of Stage that members come from, until all have arrived.
	Previous tlsstage.Stage `json:"previous,omitempty"`
}

// TLSHealth is what an engine says about a change of stage.
type TLSHealth struct {
	// Restarts means that a server must restart in order to take other clients.
	Restarts bool
	// Hold is why the cluster must not move on now.
	Hold string
}

// MemberTLS is where one member stands. It is zero until its agent has settings.
type MemberTLS struct {
	Told tlsstage.Stage
	// Reached means that the server runs as it was told, with a current certificate.
	Reached bool
	// OldAgent knows only the first stage and the last.
	OldAgent bool
	// Failure is why the server has not taken the stage, if it has said so.
	Failure string
}

// TLSStage is the one that members are to be in now.
func (s *Snapshot) TLSStage() tlsstage.Stage { return cmp.Or(s.Record.TLS.Stage, s.Desired.TLS) }

// learnTLS takes the stage from the members if the record lacks it, or if they and the spec agree against it, as against an old copy.
// It reports whether the engine has read the snapshot by the right stage.
func (p *planner) learnTLS() (known bool) {
	recorded, goal := p.was.TLS, p.Desired.TLS
	if goal == "" {
		return true
	}
	var told []tlsstage.Stage
	for _, m := range p.Members {
		if stage := p.health.Members[m.Name].TLS.Told; stage != "" && !p.Retired(m) && !slices.Contains(told, stage) {
			told = append(told, stage)
		}
	}
	outdated := slices.Equal(told, []tlsstage.Stage{goal}) && recorded.Stage != goal && recorded.Previous != goal
	switch {
	case len(told) > 0 && (recorded.Stage == "" || outdated):
		p.next.TLS = TLSRecord{Stage: told[0]}
	case recorded.Stage == "" && !p.was.Bootstrapped:
		p.next.TLS.Stage = goal
	}
	if p.next.TLS.Stage == "" || p.next.TLS.Stage == p.TLSStage() {
		return true
	}
	p.Report(v1.ReasonSwitchingTLS, "noting how members use TLS")
	return false
}

// switchTLS moves the record one stage toward the spec. The next pass renders that, and the engine then tells the members.
func (p *planner) switchTLS() {
	now, goal := p.was.TLS, p.Desired.TLS
	if now.Stage == "" || now != p.next.TLS {
		return
	}
	if now.Stage == tlsstage.Preferred && goal == now.Stage {
		p.Advise(v1.AdviceNoTLS, "clients can still connect without TLS; once all have moved, remove tls.allowPlaintext")
	}
	if now.Stage == goal && now.Previous == "" {
		return
	}
	next := now.Stage.Toward(goal)
	var wait string
	if next != now.Previous {
		wait = p.awaitStage(now.Stage)
	}
	if next != now.Previous && next != now.Stage {
		wait = cmp.Or(wait, p.health.TLS.Hold)
	}
	switch {
	case wait != "":
		p.Report(v1.ReasonSwitchingTLS, "%s: %s", tlsGoals[goal], wait)
	case next == now.Stage:
		p.next.TLS.Previous = ""
	default:
		p.next.TLS = TLSRecord{Stage: next, Previous: now.Stage}
		p.Do(Notef("SwitchTLS", "%s", tlsMoves[[2]tlsstage.Stage{now.Stage, next}]))
		p.Report(v1.ReasonSwitchingTLS, "%s", tlsGoals[goal])
	}
}

// awaitStage names a member that may not be in the stage. One that has no settings yet will start in it.
func (p *planner) awaitStage(stage tlsstage.Stage) (wait string) {
	for _, m := range p.Members {
		switch tls := p.health.Members[m.Name].TLS; {
		case p.Retired(m):
		case m.Agent == nil || !m.Staying():
			return "waiting for " + m.Name + " to be back"
		case tls.OldAgent:
			return m.Name + " must first restart, for an agent that can do that"
		case tls.Told != "" && (tls.Told != stage || !tls.Reached):
			return "waiting for " + m.Name + because(tls.Failure)
		}
	}
	return ""
}

// needsAgentForTLS reports whether the member's agent holds up a change that the spec asks for.
func (p *planner) needsAgentForTLS(m *Member) bool {
	return p.health.Members[m.Name].TLS.OldAgent && p.TLSStage() != p.Desired.TLS
}

var tlsGoals = map[tlsstage.Stage]string{
	tlsstage.Off: "turning TLS off", tlsstage.Preferred: "taking clients with and without TLS", tlsstage.Required: "requiring TLS",
}

// tlsMoves words each move from one stage to another.
var tlsMoves = map[[2]tlsstage.Stage]string{
	{tlsstage.Off, tlsstage.Prepared}:       "giving members certificates",
	{tlsstage.Prepared, tlsstage.Offered}:   "having members take TLS beside plaintext",
	{tlsstage.Offered, tlsstage.Preferred}:  "moving the binding Secret to TLS",
	{tlsstage.Preferred, tlsstage.Required}: "having members refuse plaintext",
	{tlsstage.Required, tlsstage.Preferred}: "having members take plaintext beside TLS",
	{tlsstage.Preferred, tlsstage.Offered}:  "moving the binding Secret to plaintext",
	{tlsstage.Offered, tlsstage.Prepared}:   "having members refuse TLS",
	{tlsstage.Prepared, tlsstage.Off}:       "removing the certificates for clients",
}

// followTLS has the members of a forecast take the record's stage, by a restart where the engine needs one.
func (f *future) followTLS() {
	stage := f.Record.TLS.Stage
	if stage == "" {
		return
	}
	for _, m := range f.Members {
		health := f.health.Members[m.Name]
		otherClients := health.TLS.Told != "" && !health.TLS.Told.TakesSame(stage)
		newAgent := health.TLS.OldAgent && stage != f.Desired.TLS
		health.NeedsRestart = health.NeedsRestart || newAgent || otherClients && f.engine.Health().TLS.Restarts
		health.TLS = MemberTLS{Told: stage, Reached: !health.NeedsRestart}
		f.health.Members[m.Name] = health
	}
}

// tlsDowntime names the clients that the spec shuts out.
func (s *Snapshot) tlsDowntime() []string {
	switch now, goal := s.TLSStage(), s.Desired.TLS; {
	case now.TakesPlaintext() && !goal.TakesPlaintext():
		return []string{"clients that do not use TLS are cut off; with tls.allowPlaintext they keep working"}
	case now.TakesTLS() && !goal.TakesTLS():
		return []string{"clients that use TLS are cut off; with tls.enabled and tls.allowPlaintext they can move first"}
	}
	return nil
}

// Package tlsstage names the stages by which a running cluster turns TLS for clients on or off. The operator and the agents share it.
//
// The stages form a row. Members in two neighbouring stages work together, and clients that follow the binding Secret
// reach both. So a cluster moves by one stage at a time, in either direction, and each time waits for all members.
package tlsstage

import "slices"

// Stage is stored in records and on volumes. The empty one is unknown.
type Stage string

// The stages, in their order.
const (
	// Off has no certificates.
	Off Stage = "off"
	// Prepared serves like Off, but members hold their certificates and trust each other's.
	Prepared Stage = "prepared"
	// Offered takes clients with and without TLS. Members and the binding do not use it yet.
	Offered Stage = "offered"
	// Preferred takes both too, and members and the binding use TLS.
	Preferred Stage = "preferred"
	// Required takes only TLS.
	Required Stage = "required"
)

var row = []Stage{Off, Prepared, Offered, Preferred, Required}

// Wanted is the stage that a spec asks for.
func Wanted(enabled, allowPlaintext bool) Stage {
	switch {
	case !enabled:
		return Off
	case allowPlaintext:
		return Preferred
	}
	return Required
}

// Before reports whether s has less TLS than other.
func (s Stage) Before(other Stage) bool { return slices.Index(row, s) < slices.Index(row, other) }

// Toward returns the next stage on the way to goal.
func (s Stage) Toward(goal Stage) Stage {
	switch at := slices.Index(row, s); {
	case s.Before(goal):
		return row[at+1]
	case goal.Before(s):
		return row[max(at-1, 0)]
	}
	return s
}

// HasCertificates reports whether members hold any for clients.
func (s Stage) HasCertificates() bool { return Off.Before(s) }

// TakesPlaintext reports whether clients may connect without TLS.
func (s Stage) TakesPlaintext() bool { return s != Required }

// TakesTLS reports whether clients may connect with it.
func (s Stage) TakesTLS() bool { return Prepared.Before(s) }

// TakesBoth reports whether clients have the choice.
func (s Stage) TakesBoth() bool { return s.TakesPlaintext() && s.TakesTLS() }

// TakesSame reports whether both stages admit the same clients.
func (s Stage) TakesSame(other Stage) bool {
	return s.TakesPlaintext() == other.TakesPlaintext() && s.TakesTLS() == other.TakesTLS()
}

// UsesTLS reports whether the binding names TLS, and the operator and the members call the port for clients with it.
func (s Stage) UsesTLS() bool { return Offered.Before(s) }

// Setting is a stage in an agent's settings. Off and Required are written as the first release's agents read them.
type Setting struct {
	TLS     bool  `json:"tls,omitempty"`
	Between Stage `json:"tlsStage,omitempty"`
}

// Setting returns the form in which agents are told the stage.
func (s Stage) Setting() Setting {
	if s == Off || s == Required {
		return Setting{TLS: s == Required}
	}
	return Setting{Between: s}
}

// Stage is never unknown.
func (s Setting) Stage() Stage {
	if s.Between != "" {
		return s.Between
	}
	return Wanted(s.TLS, false)
}

package agent

import "maps"

// Trial judges a config that only a start of the engine can test. A start can fail for other causes too,
// so the config is blamed only once the engine has come up without it. The zero value blames nothing.
type Trial struct {
	complaint string
	confirmed bool
}

// Pick returns the config for the next start. Proven is the last one with which the engine has served.
func (t *Trial) Pick(wanted, proven map[string]string) map[string]string {
	if t.complaint != "" {
		return proven
	}
	return wanted
}

// Answered takes in that the engine has come up.
func (t *Trial) Answered() { t.confirmed = t.complaint != "" }

// Failed takes in the end of a run that never served, and had the config ran.
func (t *Trial) Failed(exit Exit, ran, wanted, proven map[string]string) {
	switch {
	case t.confirmed || !exit.GaveUp:
	case t.complaint != "":
		*t = Trial{}
	case maps.Equal(ran, wanted) && !maps.Equal(ran, proven):
		t.complaint = exit.Cause
	}
}

// Rejected says why the engine does not start with the wanted config. It is empty while that is not known.
func (t *Trial) Rejected() string {
	if t.confirmed {
		return t.complaint
	}
	return ""
}

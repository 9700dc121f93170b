package lifecycle

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/follow"
)

// SourceWish is spec.follow. It is empty while its Secrets cannot be read, and agents then keep what they have.
type SourceWish struct {
	Source      *follow.Source
	Fingerprint string
}

// SeesSource reports whether an agent's look was at the source that the spec names now.
func (s *Snapshot) SeesSource(sight follow.Sight) bool {
	return s.Source == nil || s.Source.Source == nil || sight.Given == s.Source.Fingerprint
}

// GiveSource tells an agent how to reach the source, or that it no longer should.
func (p *Plan) GiveSource(s *Snapshot, m *Member, sight follow.Sight, needed bool) {
	switch {
	case needed && !s.SeesSource(sight):
		p.Do(Tell(m.Target(), follow.SetSource, *s.Source.Source, About{Reason: "SetSource", Message: "telling " + m.Name + " how to reach the source"}))
	case !needed && sight.Given != "":
		p.Do(Tell(m.Target(), follow.SetSource, follow.Source{}, About{Reason: "SetSource", Message: "having " + m.Name + " forget the source"}))
	}
}

// SourceFault is why a member does not follow, or nil. Unfit is the planner's own objection to the source, if it has one.
func SourceFault(sight follow.Sight, unfit string) *Finding {
	switch {
	case sight.Stopped != "":
		return Findingf(v1.ReasonFollowingStopped, "it follows no more, and keeps its data, since %s", sight.Stopped)
	case unfit != "":
		return Findingf(v1.ReasonSourceUnfit, "%s", unfit)
	case sight.Lasting:
		return Findingf(v1.ReasonSourceUnfit, "%s", sight.Fault)
	case sight.Fault != "":
		return Findingf(v1.ReasonSourceUnreachable, "the source cannot be followed: %s", sight.Fault)
	}
	return nil
}

package lifecycle

import (
	"fmt"
	"path"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/proof"
)

// Damaged reports whether the member's engine is held back from damaged files.
func (m *Member) Damaged() bool { return m.Agent != nil && m.Agent.Damage != nil }

// Mend is the step that takes a member's damaged files out of use. They stay on its volume.
type Mend struct {
	Target
	Repair protocol.Repair
	Proof  proof.Proof
}

// About describes the step.
func (m Mend) About() About {
	about := About{Reason: "SetAside", Message: "setting the damaged files of " + m.Name + " aside, since " + m.Proof.String(), Member: m.Name, Destructive: true}
	if m.Repair.Salvage {
		about.Reason, about.Message = "Salvage", "salvaging what can be read of the damaged files of "+m.Name
	}
	return about
}

// SetAside has a damaged member start empty, if the proof holds.
func (p *Plan) SetAside(m *Member, needless proof.Proof) { p.mend(m, needless, false) }

// Salvage has a damaged member start with what can be read of its files, if the proof holds.
func (p *Plan) Salvage(m *Member, consent proof.Proof) { p.mend(m, consent, true) }

func (p *Plan) mend(m *Member, allowed proof.Proof, salvage bool) {
	if m.Damaged() && m.Staying() && allowed.Holds() {
		p.Do(Mend{m.Target(), protocol.Repair{Of: *m.Agent.Damage, Salvage: salvage}, allowed})
	}
}

// asideNote tells of the files that a member has set aside, if there are any.
func (m *Member) asideNote() string {
	if m.Agent == nil || m.Agent.Aside.Why == "" {
		return ""
	}
	return fmt.Sprintf("it keeps %s of files in %s, which you may delete: %s",
		Size(m.Agent.Aside.Bytes), path.Join(protocol.DataDir, protocol.AsideDir), m.Agent.Aside.Why)
}

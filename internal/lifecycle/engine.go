package lifecycle

import (
	"encoding/json"
	"fmt"

	"drover.dev/drover/internal/proof"
)

// Engine is one engine's reading of one Snapshot. Decide calls its methods in the order below.
type Engine interface {
	// Health says how the cluster and each member is.
	Health() *Health
	// Sustain plans what a serving cluster needs in order to go on serving. It runs even while paused.
	Sustain(plan *Plan)
	// Converge plans repairs and changes of membership.
	Converge(plan *Plan)

	// MayRetire says whether a member that the spec has no place for can be removed with its volume.
	MayRetire(m *Member) Verdict
	// MayStop says whether a member can restart now, beside those that this plan stops. Those that an earlier one stopped are not Staying.
	MayStop(m *Member, stopping []*Member) Verdict
	// HandOver says how a leader passes its role to one of the members for which fit is true.
	HandOver(from *Member, fit func(*Member) bool) Verdict
	// Expendable proves, if it can, that the member's volume holds nothing that other members do not serve now.
	Expendable(m *Member) proof.Proof
}

// Verdict is an engine's answer. The zero value is yes.
type Verdict struct {
	// Wait is why not now.
	Wait string
	// Blocker, beside Wait, is set when the wait may not end by itself.
	Blocker *Finding
	// Never is why the engine cannot do it at all.
	Never string
	// Cost is what clients will notice of a stop that cannot be made safe.
	Cost string
	// Step does it, for HandOver.
	Step Step
}

// Waitf returns a Verdict that says why not now.
func Waitf(format string, args ...any) Verdict { return Verdict{Wait: fmt.Sprintf(format, args...)} }

// Health is an engine's account of a cluster.
type Health struct {
	// Outage is why clients cannot read and write all the data. It is nil when they can.
	Outage *Finding
	// Members is keyed by name.
	Members map[string]MemberHealth
	// Loss is set when data is gone for good.
	Loss *Loss
	// Follow is set while the cluster follows a source.
	Follow *FollowHealth
	// Epoch is the highest that clients may have seen, for an engine whose clients refuse a server with a lower one.
	Epoch int64
	// InUse is why the cluster must not be stopped now.
	InUse *Finding
	// Delicate names the groups that should not be disturbed although all their members are ready.
	Delicate map[string]bool
	// Bereft names the groups that must go on from their freshest copy, which may be a removed member's.
	Bereft map[string]bool
	// KeepsRelease names the groups whose turn for a new release has not come. Even a pod that fails returns on the old one.
	KeepsRelease map[string]bool
	TLS          TLSHealth
	// Keeps is the engine's part of the record once a restore in place has emptied the cluster. It is nil if nothing of that lasts.
	Keeps json.RawMessage
}

// MemberHealth is an engine's account of one member.
type MemberHealth struct {
	Role    string
	Release Release
	// Leader means that stopping it interrupts clients.
	Leader bool
	// Tier orders restarts: lower ones go first.
	Tier int
	// Sole means that no other member could take its place.
	Sole bool
	// Auxiliary means that the spec gives it a role in which it never takes a leader's place.
	Auxiliary bool
	// Unready is why it does not do its job. It is nil when it does.
	Unready *Finding
	// Down means that the agent answers and says that the engine is not running.
	Down bool
	// Contributes means that it is Unready, and yet takes writes that count towards a quorum.
	Contributes bool
	// Volatile means that it keeps data that does not outlast its pod.
	Volatile bool
	// MemoryNeeded is the least limit under which it could load what it holds now, or 0.
	MemoryNeeded int64
	// Unweighed means that MemoryNeeded is not known until it has started.
	Unweighed bool
	// DiskNeeded is the least volume that it could work on, where the size of its files does not tell.
	DiskNeeded int64
	// NeedsRestart means that a setting takes effect only after one.
	NeedsRestart bool
	TLS          MemberTLS
}

// Loss is an incident that only AcceptDataLoss ends.
type Loss struct {
	// Token is tied to this incident.
	Token string
	// What says which data is gone.
	What string
	// Consented means that all who held it were ephemeral.
	Consented bool
	// Groups are those whose data it was.
	Groups []string
}

// Accepts reports whether the cluster may go on without what is lost.
func (s *Snapshot) Accepts(loss *Loss) bool { return s.Consent(loss, s.Name).Holds() }

// Consent proves, if it can, that what the subject has left of a loss may be given up.
func (s *Snapshot) Consent(loss *Loss, subject string) proof.Proof {
	return proof.Confirmed(subject, loss.Token, s.Record.AcceptedLoss).Or(proof.Ordered(subject, "its storage is ephemeral", s.Desired.Ephemeral || loss.Consented))
}

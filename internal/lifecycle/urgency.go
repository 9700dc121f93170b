package lifecycle

import v1 "drover.dev/drover/api/v1"

// Urgency ranks holds: causes come before the work and the waiting that they explain.
type Urgency int

// The ranks, most important first.
const (
	NeedsPerson Urgency = iota
	InTrouble
	AtWork
	Waiting
)

// Urgency follows from the reason alone, so that no reason is Stalled in one place and not in another.
func (h Hold) Urgency() Urgency {
	switch h.Reason {
	case v1.ReasonSpecRefused, v1.ReasonConfigRejected, v1.ReasonVersionMismatch, v1.ReasonNameTaken,
		v1.ReasonForeignData, v1.ReasonVolumeStranded, v1.ReasonDataLost, v1.ReasonRecordUnusable, v1.ReasonSlotsUnassigned,
		v1.ReasonSecurityMissing, v1.ReasonCertificateRejected, v1.ReasonSplitBrain, v1.ReasonVolumesRemain, v1.ReasonRestoreFailed,
		v1.ReasonReshardRefused, v1.ReasonClaimsInUse, v1.ReasonIPv6Unsupported:
		return NeedsPerson
	case v1.ReasonUnschedulable, v1.ReasonImagePullFailed, v1.ReasonMemberCrashing, v1.ReasonCannotStart, v1.ReasonNodeSilent,
		v1.ReasonNoQuorum, v1.ReasonDiskFull, v1.ReasonMemoryFull, v1.ReasonDataWouldNotFit, v1.ReasonSecretMissing, v1.ReasonStepFailed, v1.ReasonPaused,
		v1.ReasonDrainBlocked, v1.ReasonDamaged:
		return InTrouble
	case v1.ReasonStarting, v1.ReasonMemberNotReady, v1.ReasonNotServing, v1.ReasonJoining, v1.ReasonRecovering:
		return Waiting
	}
	return AtWork
}

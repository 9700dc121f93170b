package v1

// Reasons of a cluster that is well, or on its way.
const (
	ReasonReady         = "Ready"
	ReasonServing       = "Serving"
	ReasonForming       = "Forming"
	ReasonStarting      = "Starting"
	ReasonJoining       = "Joining"
	ReasonScaling       = "Scaling"
	ReasonMovingSlots   = "MovingSlots"
	ReasonConfiguring   = "Configuring"
	ReasonRollingOut    = "RollingOut"
	ReasonSwitchingTLS  = "SwitchingTLS"
	ReasonFailingOver   = "FailingOver"
	ReasonReplacing     = "Replacing"
	ReasonGrowing       = "GrowingVolumes"
	ReasonMovingVolumes = "MovingVolumes"
	ReasonResizing      = "Resizing"
	ReasonStopping      = "Stopping"
	ReasonStopped       = "Stopped"
	ReasonRecovering    = "Recovering"
	ReasonHealing       = "Healing"
	ReasonRebalancing   = "Rebalancing"
	ReasonRestoring     = "Restoring"
	ReasonPaused        = "Paused"
	ReasonFollowing     = "Following"
	ReasonCopying       = "Copying"
	ReasonCuttingOver   = "CuttingOver"
)

// Reasons for trouble that may pass. They set Stalled only if they last.
const (
	ReasonNotServing        = "NotServing"
	ReasonNoQuorum          = "NoQuorum"
	ReasonMountDegraded     = "MountDegraded"
	ReasonMemberNotReady    = "MemberNotReady"
	ReasonUnschedulable     = "Unschedulable"
	ReasonImagePullFailed   = "ImagePullFailed"
	ReasonMemberCrashing    = "MemberCrashing"
	ReasonCannotStart       = "CannotStart"
	ReasonNodeSilent        = "NodeSilent"
	ReasonDiskFull          = "DiskFull"
	ReasonDamaged           = "FilesDamaged"
	ReasonMemoryFull        = "MemoryFull"
	ReasonDataWouldNotFit   = "DataWouldNotFit"
	ReasonSecretMissing     = "SecretMissing"
	ReasonAwaitingAddress   = "AwaitingAddress"
	ReasonAwaitingUpload    = "AwaitingUpload"
	ReasonDrainBlocked      = "DrainBlocked"
	ReasonStepFailed        = "StepFailed"
	ReasonSourceUnreachable = "SourceUnreachable"
)

// Reasons for which a cluster is Stalled.
const (
	ReasonSpecRefused         = "SpecRefused"
	ReasonConfigRejected      = "ConfigRejected"
	ReasonCertificateRejected = "CertificateRejected"
	ReasonVersionMismatch     = "VersionMismatch"
	ReasonIPv6Unsupported     = "IPv6Unsupported"
	ReasonNameTaken           = "NameTaken"
	ReasonForeignData         = "ForeignData"
	ReasonVolumeStranded      = "VolumeStranded"
	ReasonOnlyCopy            = "OnlyCopy"
	ReasonMemoryTooSmall      = "MemoryTooSmall"
	ReasonDataLost            = "DataLost"
	ReasonSlotsUnassigned     = "SlotsUnassigned"
	ReasonReshardRefused      = "ReshardRefused"
	ReasonSecurityMissing     = "SecurityMissing"
	ReasonSplitBrain          = "SplitBrain"
	ReasonClaimsInUse         = "ClaimsInUse"
	ReasonVolumesRemain       = "VolumesRemain"
	ReasonRecordUnusable      = "RecordUnusable"
	ReasonRestoreFailed       = "RestoreFailed"
	ReasonSourceUnfit         = "SourceUnfit"
	ReasonFollowingStopped    = "FollowingStopped"
	ReasonFenced              = "Fenced"
)

// Reasons of an Operation or a DataBackup.
const (
	ReasonRunning        = "Running"
	ReasonSucceeded      = "Succeeded"
	ReasonRefused        = "Refused"
	ReasonTargetNotFound = "TargetNotFound"
	ReasonFailed         = "Failed"
	ReasonExpired        = "Expired"
)

package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The condition types.
const (
	// Available is true when clients can read and write all the data now, or read it in a cluster that follows a source.
	Available = "Available"
	// Ready is true when the cluster is Available, equal to its spec and as redundant as that allows.
	Ready = "Ready"
	// Reconciling is true while work is under way.
	Reconciling = "Reconciling"
	// Stalled is true when only a person can go on.
	Stalled = "Stalled"
)

// ClusterStatus holds the status that all cluster kinds share. All of it comes from one observation.
type ClusterStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Available, Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Remedies are what a person can do about the findings in the condition Ready, the most pressing first.
	// +listType=atomic
	// +optional
	Remedies []Remedy `json:"remedies,omitempty"`

	// TroubleSince is when trouble that may pass began. Ten minutes later the cluster is Stalled.
	// +optional
	TroubleSince *metav1.Time `json:"troubleSince,omitempty"`

	// Advice lists the risks that do not keep the cluster from being Ready, each with what ends it.
	// +listType=atomic
	// +optional
	Advice []Advice `json:"advice,omitempty"`

	// Formed is true once the cluster may have held data. From then on it never starts empty unless you accept that loss.
	// +optional
	Formed bool `json:"formed,omitempty"`

	// Version is the lowest version that a running member reports.
	// +optional
	Version string `json:"version,omitempty"`

	// ReadyMembers counts the entries of members that are ready.
	// +optional
	ReadyMembers int32 `json:"readyMembers"`

	// Members lists every pod of the cluster.
	// +listType=atomic
	// +optional
	Members []MemberStatus `json:"members,omitempty"`

	// Replicas is the present value of the field that kubectl scale sets.
	// +optional
	Replicas int32 `json:"replicas"`

	// Selector matches one pod for each of replicas, as a HorizontalPodAutoscaler needs: in a RedisCluster, the primaries.
	// +optional
	Selector string `json:"selector,omitempty"`

	// Binding names the Secret that tells clients how to connect.
	// +optional
	Binding *Binding `json:"binding,omitempty"`

	// DataLoss says what is lost, while something is.
	// +optional
	DataLoss string `json:"dataLoss,omitempty"`

	// DataLossToken is set while data is lost. It is the confirm value for AcceptDataLoss.
	// +optional
	DataLossToken string `json:"dataLossToken,omitempty"`

	// Backup gives the last good backup, and the failure of a later one.
	// +optional
	Backup *BackupSummary `json:"backup,omitempty"`

	// Restore says from which backup the cluster was restored, or that spec.restore is ignored.
	// +optional
	Restore string `json:"restore,omitempty"`

	// RestoreToken is the confirm value for the Operation Restore. It is tied to the present volumes.
	// +optional
	RestoreToken string `json:"restoreToken,omitempty"`

	// Follow is set for a cluster that follows a source, or has taken over from one.
	// +optional
	Follow *FollowStatus `json:"follow,omitempty"`
}

// MemberStatus describes one pod.
type MemberStatus struct {
	// Name of the pod.
	Name string `json:"name"`

	// Group is the member's shard or node set.
	Group string `json:"group"`

	// Role as the engine reports it, such as primary or replica. Absent when unknown.
	// +optional
	Role string `json:"role,omitempty"`

	// Ready is true when the member does its job.
	Ready bool `json:"ready"`

	// Node that the pod is on.
	// +optional
	Node string `json:"node,omitempty"`

	// Message says why the member is not ready, or what else is worth knowing.
	// +optional
	Message string `json:"message,omitempty"`

	// ReplaceToken is the confirm value for ReplaceMember. It is tied to the member's present volume.
	// +optional
	ReplaceToken string `json:"replaceToken,omitempty"`
}

// Binding refers to a Secret in the Service Binding layout.
type Binding struct {
	// Name of the Secret.
	Name string `json:"name"`
}

// Advice is one risk.
type Advice struct {
	// Reason names its kind.
	Reason string `json:"reason"`

	// Message says what ends it.
	Message string `json:"message"`
}

// The reasons of advice.
const (
	AdviceAgentOutdated     = "AgentOutdated"
	AdviceLogInterrupted    = "LogInterrupted"
	AdviceMembersOverridden = "MembersOverridden"
	AdviceNoRoomForReplica  = "NoRoomForReplica"
	AdviceNoLogin           = "NoLogin"
	AdviceNoMemoryLimit     = "NoMemoryLimit"
	AdviceNoNetworkPolicy   = "NoNetworkPolicy"
	AdviceNoTLS             = "NoTLS"
	AdviceOOMKilled         = "OOMKilled"
	AdviceSharedNode        = "SharedNode"
	AdviceSuperuser         = "Superuser"
	AdviceVolumeAtLimit     = "VolumeAtLimit"
	AdviceVolumeTooSmall    = "VolumeTooSmall"
)

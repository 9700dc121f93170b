package v1

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OperationType is what an Operation does.
// +kubebuilder:validation:Enum=Restart;Switchover;ReplaceMember;AcceptDataLoss;CutOver;Restore
type OperationType string

// The types of Operation.
const (
	OperationRestart        OperationType = "Restart"
	OperationSwitchover     OperationType = "Switchover"
	OperationReplaceMember  OperationType = "ReplaceMember"
	OperationAcceptDataLoss OperationType = "AcceptDataLoss"
	OperationCutOver        OperationType = "CutOver"
	OperationRestore        OperationType = "Restore"
)

// Target names a cluster in the same namespace.
type Target struct {
	// Kind of the cluster.
	// +kubebuilder:validation:Enum=FilledInByGenerate
	Kind string `json:"kind"`

	// Name of the cluster.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=40
	Name string `json:"name"`
}

// OperationSpec describes one action on a cluster.
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="an Operation cannot change; create a new one"
// +kubebuilder:validation:XValidation:rule="self.type != 'ReplaceMember' || has(self.member) && has(self.confirm)",message="ReplaceMember needs member, and confirm set to that member's replaceToken from the target's status"
// +kubebuilder:validation:XValidation:rule="self.type != 'AcceptDataLoss' || has(self.confirm) && !has(self.member)",message="AcceptDataLoss takes no member, and needs confirm set to dataLossToken from the target's status"
// +kubebuilder:validation:XValidation:rule="self.type != 'CutOver' || !has(self.member)",message="CutOver takes no member"
// +kubebuilder:validation:XValidation:rule="self.type != 'Restore' || has(self.confirm) && !has(self.member) && has(self.backupName) != has(self.time)",message="Restore takes no member, and needs either backupName or time, and confirm set to restoreToken from the target's status"
// +kubebuilder:validation:XValidation:rule="self.type == 'Restore' || !has(self.backupName) && !has(self.time)",message="backupName and time go with the type Restore"
type OperationSpec struct {
	// Target is the cluster to act on.
	Target Target `json:"target"`

	// Type is the action.
	Type OperationType `json:"type"`

	// Member is a pod's name. Restart: the only pod to restart; all when absent. Switchover: the primary
	// to step down or the replica to promote. ReplaceMember: the pod whose volume is discarded.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Member string `json:"member,omitempty"`

	// BackupName, for Restore, is a backup in the store of the target's spec.backup.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	BackupName string `json:"backupName,omitempty"`

	// Time, for Restore, is a second of the target's continuous backup, in RFC 3339.
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+(Z|[-+][0-9:]{5})$')",message="must be a time such as 2030-01-31T23:59:00Z"
	// +optional
	Time string `json:"time,omitempty"`

	// Confirm is a token from the target's status, needed by ReplaceMember, AcceptDataLoss and Restore, and by CutOver when the source is gone.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Confirm string `json:"confirm,omitempty"`
}

// OperationStatus says how far an Operation has come.
type OperationStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling and Stalled. Ready and Stalled are final.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Operation is an action on a cluster. It is immutable and runs once.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=operations,shortName=dop,categories=drover
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.spec.target.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Operation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the action.
	Spec OperationSpec `json:"spec"`

	// Status says how far the action has come.
	// +kubebuilder:default={}
	// +optional
	Status OperationStatus `json:"status,omitzero"`
}

// Finished reports whether the Operation has ended, well or not.
func (o *Operation) Finished() bool { return o.Status.Ended() }

// Ended reports whether Ready or Stalled is true.
func (s *OperationStatus) Ended() bool {
	return meta.IsStatusConditionTrue(s.Conditions, Ready) || meta.IsStatusConditionTrue(s.Conditions, Stalled)
}

// OperationList is a list of Operations.
//
// +kubebuilder:object:root=true
type OperationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Operation `json:"items"`
}

func init() { Register(&Operation{}, &OperationList{}) }

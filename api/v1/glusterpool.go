package v1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// GlusterPoolSpec describes a pool of GlusterFS servers.
// +kubebuilder:validation:XValidation:rule=`self.version.matches('^[0-9]+[.][0-9]+$')`,message="version must have two parts, such as \"10.3\""
// +kubebuilder:validation:XValidation:rule="!has(self.storage) || !has(self.storage.ephemeral) || !self.storage.ephemeral",message="storage.ephemeral is not offered for a pool, whose claims are meant to last"
// +kubebuilder:validation:XValidation:rule="!has(self.backup) || has(self.backup.s3) && has(self.backup.s3.secretName)",message="a pool's backup needs s3 with secretName, since its mounters take no claim and no ServiceAccount"
type GlusterPoolSpec struct {
	ClusterSpec `json:",inline"`

	// Members is the number of servers. Each three hold three copies of their share of the files. It cannot shrink.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=3
	// +kubebuilder:validation:Maximum=48
	// +kubebuilder:validation:MultipleOf=3
	// +optional
	Members int32 `json:"members,omitempty"`

	// TLS keeps all but the pool's own pods from the files.
	// +optional
	TLS PoolTLS `json:"tls,omitzero"`

	// StorageClass describes the class by which claims ask for a volume from this pool.
	// +kubebuilder:default={}
	// +optional
	StorageClass PoolClass `json:"storageClass,omitzero"`

	// Backup says where backups of the pool's claims go, when they are made and how many are kept. New claims are restored from there too.
	// +optional
	Backup *Backup `json:"backup,omitempty"`
}

// AnnotationSourceClaim, on a claim that is restored, names the one in the backup if that had another name.
const AnnotationSourceClaim = "drover.dev/source-claim"

// BackupNamedBy returns the backup that a claim's dataSourceRef names, or "".
func BackupNamedBy(claim *corev1.PersistentVolumeClaimSpec) string {
	source := claim.DataSourceRef
	if source == nil || source.APIGroup == nil || *source.APIGroup != GroupVersion.Group || source.Kind != "DataBackup" {
		return ""
	}
	return source.Name
}

// PoolTLS says whether members and mounters use mutual TLS.
type PoolTLS struct {
	// Disabled lets in any pod that the network does. It is false when absent, but for a pool from the first release of Drover.
	// A change to false waits until no pod uses the claims, and cannot be undone after that.
	// +optional
	Disabled *bool `json:"disabled,omitempty"`
}

// PoolClass describes a pool's StorageClass.
type PoolClass struct {
	// Name of the class; NAMESPACE-NAME when absent.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +optional
	Name string `json:"name,omitempty"`

	// Default makes it the class of claims that name none.
	// +optional
	Default bool `json:"default,omitempty"`

	// ReclaimPolicy says what happens to a new volume's files when its claim is deleted.
	// +kubebuilder:default=Delete
	// +kubebuilder:validation:Enum=Retain;Delete
	// +optional
	ReclaimPolicy corev1.PersistentVolumeReclaimPolicy `json:"reclaimPolicy,omitempty"`
}

// GlusterPoolStatus is what Drover last saw of a pool. A figure that is absent is unknown.
type GlusterPoolStatus struct {
	ClusterStatus `json:",inline"`

	// StorageClass is the name of the pool's class, once that exists.
	// +optional
	StorageClass string `json:"storageClass,omitempty"`

	// Capacity is what all claims together may ask for.
	// +optional
	Capacity *resource.Quantity `json:"capacity,omitempty"`

	// Used is what the claims' files take, counting one copy.
	// +optional
	Used *resource.Quantity `json:"used,omitempty"`

	// Free is the largest claim that would be granted now.
	// +optional
	Free *resource.Quantity `json:"free,omitempty"`

	// Claims counts the PersistentVolumes that the pool serves.
	// +optional
	Claims int32 `json:"claims"`

	// PendingHeals counts the files and directories of which some copy is behind.
	// +optional
	PendingHeals *int32 `json:"pendingHeals,omitempty"`

	// SplitBrain counts those whose copies disagree, so that a person must choose one.
	// +optional
	SplitBrain *int32 `json:"splitBrain,omitempty"`
}

// GlusterPool is a pool of GlusterFS servers that serves shared volumes.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=glusterpools,shortName=dgluster,categories=drover
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 40",message="the name may have at most 40 characters"
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z][-a-z0-9]*$')",message="the name must start with a letter and hold only lower-case letters, digits and hyphens"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Members",type=integer,JSONPath=`.status.readyMembers`,description="Members that are ready"
// +kubebuilder:printcolumn:name="Class",type=string,JSONPath=`.status.storageClass`
// +kubebuilder:printcolumn:name="Claims",type=integer,JSONPath=`.status.claims`
// +kubebuilder:printcolumn:name="Used",type=string,JSONPath=`.status.used`
// +kubebuilder:printcolumn:name="Capacity",type=string,JSONPath=`.status.capacity`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Version",type=string,priority=1,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type GlusterPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the pool that you want.
	Spec GlusterPoolSpec `json:"spec"`

	// Status is what Drover last saw.
	// +kubebuilder:default={}
	// +optional
	Status GlusterPoolStatus `json:"status,omitzero"`
}

// CommonSpec returns the part of the spec that all cluster kinds share.
func (g *GlusterPool) CommonSpec() *ClusterSpec { return &g.Spec.ClusterSpec }

// CommonStatus returns the part of the status that all cluster kinds share.
func (g *GlusterPool) CommonStatus() *ClusterStatus { return &g.Status.ClusterStatus }

// DatabaseSpec has no Restore, since a pool is restored claim by claim.
func (g *GlusterPool) DatabaseSpec() *DatabaseSpec { return &DatabaseSpec{Backup: g.Spec.Backup} }

// GlusterPoolList is a list of GlusterPools.
//
// +kubebuilder:object:root=true
type GlusterPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GlusterPool `json:"items"`
}

// +kubebuilder:rbac:groups=drover.dev,resources=glusterpools,verbs=get;list;watch
// +kubebuilder:rbac:groups=drover.dev,resources=glusterpools/status,verbs=patch

func init() { Register(&GlusterPool{}, &GlusterPoolList{}) }

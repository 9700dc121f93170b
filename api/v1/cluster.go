package v1

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Cluster is what every cluster kind has in common.
//
// +kubebuilder:object:generate=false
type Cluster interface {
	metav1.Object
	runtime.Object
	CommonSpec() *ClusterSpec
	CommonStatus() *ClusterStatus
}

// ClusterSpec holds the fields that all cluster kinds share.
type ClusterSpec struct {
	// Version of the engine, as x.y.z. It picks the image tag and the upgrade rules.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[0-9]{1,4}([.][0-9]{1,4}){1,2}$')`,message="must be a version number such as 7.2.11"
	Version string `json:"version"`

	// Image is a whole image reference, used in place of the chart's repository and version.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^\S*$`
	// +optional
	Image string `json:"image,omitempty"`

	// Resources of the engine's container. Memory settings follow its memory limit. A cluster that names no memory gets the engine's default.
	// +optional
	Resources Resources `json:"resources,omitzero"`

	// Storage describes each member's volume.
	// +kubebuilder:default={}
	// +optional
	Storage Storage `json:"storage,omitzero"`

	// Config holds engine settings: strings, numbers, booleans or lists of them.
	// Settings that Drover owns are refused by name.
	// +kubebuilder:validation:MaxProperties=256
	// +optional
	Config Config `json:"config,omitempty"`

	// PodTemplate is merged over Drover's own. The engine's container is named "engine".
	// Unknown fields, and changes to Drover's labels, command and mounts, are refused.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	PodTemplate *runtime.RawExtension `json:"podTemplate,omitempty"`

	// Paused makes Drover observe and report, but change nothing.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// Stopped has the members save their data, and removes all pods. Volumes, passwords and addresses stay.
	// +optional
	Stopped bool `json:"stopped,omitempty"`

	// DeletionPolicy says what happens to volumes and passwords when the cluster is deleted.
	// After Retain, applying the manifest again revives the cluster with its data.
	// +kubebuilder:default=Retain
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// Config maps the names of engine settings to their values.
type Config map[string]apiextensionsv1.JSON

// DeletionPolicy is Retain or Delete.
// +kubebuilder:validation:Enum=Retain;Delete
type DeletionPolicy string

// The deletion policies.
const (
	DeletionRetain DeletionPolicy = "Retain"
	DeletionDelete DeletionPolicy = "Delete"
)

// Storage describes a member's volume.
// +kubebuilder:validation:XValidation:rule="!has(self.autoGrow) || !has(self.ephemeral) || !self.ephemeral",message="autoGrow has no effect with ephemeral"
// +kubebuilder:validation:XValidation:rule="(has(self.ephemeral) && self.ephemeral) == (has(oldSelf.ephemeral) && oldSelf.ephemeral)",message="ephemeral cannot change"
type Storage struct {
	// Size of each volume. Volumes grow in place where their class allows. Otherwise, and to shrink, they are replaced one at a time.
	// +kubebuilder:default="1Gi"
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self > 0 : isQuantity(self) && quantity(self).isGreaterThan(quantity('0'))",message="must be a positive quantity such as 10Gi"
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`

	// AutoGrow raises the size by half whenever a volume is two thirds full.
	// +optional
	AutoGrow *AutoGrow `json:"autoGrow,omitempty"`

	// ClassName is the StorageClass; the default class when absent. Volumes of another class are replaced one at a time.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClassName string `json:"className,omitempty"`

	// Ephemeral keeps data only as long as the pod, and is standing consent to start empty
	// when no copy survives. It cannot change.
	// +optional
	Ephemeral bool `json:"ephemeral,omitempty"`
}

// AutoGrow lets volumes grow before they fill.
type AutoGrow struct {
	// Limit is the most that they grow to.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self > 0 : isQuantity(self) && quantity(self).isGreaterThan(quantity('0'))",message="must be a positive quantity such as 100Gi"
	Limit resource.Quantity `json:"limit"`
}

// Expose makes a cluster reachable from outside Kubernetes.
type Expose struct {
	// Type of the Services.
	// +kubebuilder:validation:Enum=NodePort;LoadBalancer
	Type corev1.ServiceType `json:"type"`

	// Annotations go on every exposed Service.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

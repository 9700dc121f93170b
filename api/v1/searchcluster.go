package v1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// SearchDistribution is Elasticsearch or OpenSearch.
// +kubebuilder:validation:Enum=Elasticsearch;OpenSearch
type SearchDistribution string

// SearchClusterSpec describes an Elasticsearch or OpenSearch cluster.
// +kubebuilder:validation:XValidation:rule=`self.version.matches('^[0-9]+[.][0-9]+[.][0-9]+$')`,message="version must have three parts, such as 2.19.1"
// +kubebuilder:validation:XValidation:rule="!has(self.members) || size(self.nodeSets) == 1",message="members, which kubectl scale sets, is for a cluster of one node set; remove it, and give each set its members"
// +kubebuilder:validation:XValidation:rule="!(has(self.auth) && has(self.auth.disabled) && self.auth.disabled) || !has(self.users) && !has(self.roles) && !has(self.tls)",message="users, roles and tls have no effect with auth.disabled"
// +kubebuilder:validation:XValidation:rule="!has(self.backup) || !has(self.backup.compression) && !(has(self.backup.s3) && has(self.backup.s3.encryption))",message="the engine writes its own snapshots, so backup takes no compression and no encryption; give the bucket a default encryption"
// +kubebuilder:validation:XValidation:rule="!(has(self.backup) && has(self.backup.s3) && !has(self.backup.s3.secretName)) && !(has(self.restore) && has(self.restore.s3) && !has(self.restore.s3.secretName))",message="s3 needs secretName, since the engine takes no workload identity"
type SearchClusterSpec struct {
	ClusterSpec  `json:",inline"`
	DatabaseSpec `json:",inline"`

	// Distribution picks the server: Elasticsearch from 7.17, or OpenSearch from 2.7, and with auth.disabled from 2.0.
	// It cannot change once a node has run.
	Distribution SearchDistribution `json:"distribution"`

	// NodeSets are groups of like nodes. A set that is removed or renamed is drained first.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	NodeSets []NodeSet `json:"nodeSets"`

	// Members takes the place of the members of the only node set. It is what kubectl scale sets.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=256
	// +optional
	Members int32 `json:"members,omitempty"`

	// Auth says how clients log in. Disabled also turns off TLS, and cannot change once the cluster has formed.
	// +optional
	Auth SearchAuth `json:"auth,omitzero"`

	// Users are further logins, each with a binding Secret. They change with no restart.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	Users []SearchUser `json:"users,omitempty"`

	// Roles are for users to have, beside those that the server knows.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	Roles []SearchRole `json:"roles,omitempty"`

	// TLS says which certificate clients see.
	// +optional
	TLS SearchTLS `json:"tls,omitzero"`

	// NetworkPolicy closes the cluster's inner ports to other pods.
	// +optional
	NetworkPolicy NetworkPolicy `json:"networkPolicy,omitzero"`

	// Plugins are names, Maven coordinates or URLs. Each member fetches them once for each version, and keeps them on its volume.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=1024
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9][!-~]*$`
	// +listType=set
	// +optional
	Plugins []string `json:"plugins,omitempty"`

	// Keystore names Secrets whose keys become the secure settings of those names.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=secretName
	// +optional
	Keystore []KeystoreSource `json:"keystore,omitempty"`

	// Expose gives the client Service an outside address.
	// +optional
	Expose *Expose `json:"expose,omitempty"`
}

// KeystoreSource is a Secret with secure settings.
type KeystoreSource struct {
	// SecretName is a Secret in this namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	SecretName string `json:"secretName"`
}

// NodeSet is a group of like nodes.
type NodeSet struct {
	// Name of the set. Together with the cluster's it may have 44 characters.
	// +kubebuilder:validation:MaxLength=43
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Members is the number of pods.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=256
	Members int32 `json:"members"`

	// Roles of the nodes: the server's defaults when absent, and none but coordinating when empty. Write master for both distributions.
	// A set cannot gain or lose the master role, or its last data role; rename it instead.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=32
	// +listType=set
	// +optional
	Roles []string `json:"roles,omitzero"`

	// Resources replace the cluster's.
	// +optional
	Resources *Resources `json:"resources,omitempty"`

	// Storage overrides the cluster's, field by field.
	// +optional
	Storage NodeSetStorage `json:"storage,omitzero"`

	// Config overrides the cluster's, setting by setting.
	// +kubebuilder:validation:MaxProperties=256
	// +optional
	Config Config `json:"config,omitempty"`

	// PodTemplate is merged after the cluster's.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	PodTemplate *runtime.RawExtension `json:"podTemplate,omitempty"`
}

// NodeSetStorage describes the volumes of one node set.
type NodeSetStorage struct {
	// Size of each volume. It changes as the cluster's does.
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`

	// ClassName is the StorageClass. It changes as the cluster's does.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClassName string `json:"className,omitempty"`

	// Ephemeral keeps data only as long as the pod. Masters refuse it, and it cannot change.
	// +optional
	Ephemeral *bool `json:"ephemeral,omitempty"`
}

// SearchClusterStatus is what Drover last saw of a SearchCluster.
type SearchClusterStatus struct {
	ClusterStatus `json:",inline"`

	// Health is green, yellow or red as the elected master says, and unknown when none answers.
	// +kubebuilder:default=unknown
	// +optional
	Health string `json:"health,omitempty"`

	// Master is the pod of the elected master.
	// +optional
	Master string `json:"master,omitempty"`

	// DrainingShards counts the copies of shards that are still on nodes which are being emptied.
	// +optional
	DrainingShards int32 `json:"drainingShards,omitempty"`
}

// SearchCluster is an Elasticsearch or OpenSearch cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=searchclusters,shortName=dsearch,categories=drover
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.members,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 40",message="the name may have at most 40 characters"
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z][-a-z0-9]*$')",message="the name must start with a letter and hold only lower-case letters, digits and hyphens"
// +kubebuilder:validation:XValidation:rule="self.spec.nodeSets.all(set, size(set.name) + size(self.metadata.name) <= 44)",message="the names of the cluster and of a node set may have at most 44 characters together"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Health",type=string,JSONPath=`.status.health`
// +kubebuilder:printcolumn:name="Members",type=integer,JSONPath=`.status.readyMembers`,description="Members that are ready"
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Master",type=string,priority=1,JSONPath=`.status.master`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type SearchCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the cluster that you want.
	Spec SearchClusterSpec `json:"spec"`

	// Status is what Drover last saw.
	// +kubebuilder:default={}
	// +optional
	Status SearchClusterStatus `json:"status,omitzero"`
}

// CommonSpec returns the part of the spec that all cluster kinds share.
func (c *SearchCluster) CommonSpec() *ClusterSpec { return &c.Spec.ClusterSpec }

// CommonStatus returns the part of the status that all cluster kinds share.
func (c *SearchCluster) CommonStatus() *ClusterStatus { return &c.Status.ClusterStatus }

// DatabaseSpec returns the part of the spec that is about backups.
func (c *SearchCluster) DatabaseSpec() *DatabaseSpec { return &c.Spec.DatabaseSpec }

// SearchClusterList is a list of SearchClusters.
//
// +kubebuilder:object:root=true
type SearchClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SearchCluster `json:"items"`
}

// +kubebuilder:rbac:groups=drover.dev,resources=searchclusters,verbs=get;list;watch
// +kubebuilder:rbac:groups=drover.dev,resources=searchclusters/status,verbs=patch

func init() { Register(&SearchCluster{}, &SearchClusterList{}) }

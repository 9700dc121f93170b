package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RedisClusterSpec describes a sharded Redis or Valkey cluster.
// +kubebuilder:validation:XValidation:rule=`self.version.matches('^[0-9]+[.][0-9]+[.][0-9]+$')`,message="version must have three parts, such as 7.2.11"
// +kubebuilder:validation:XValidation:rule="!has(self.announce) || !has(self.expose)",message="announce has no effect with expose, under which redirects lead to the outside addresses"
// +kubebuilder:validation:XValidation:rule="!has(self.follow) || !has(self.restore)",message="give at most one of follow and restore"
// +kubebuilder:validation:XValidation:rule="!has(self.follow) || !has(self.follow.sentinelMasterName)",message="a RedisCluster follows only a sharded source; use the kind Redis for one with Sentinels"
type RedisClusterSpec struct {
	ClusterSpec     `json:",inline"`
	RedisFamilySpec `json:",inline"`
	DatabaseSpec    `json:",inline"`

	// Shards is the number of primaries that share the 16384 slots.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=256
	// +optional
	Shards int32 `json:"shards,omitempty"`

	// MembersPerShard counts the pods of a shard: its primary and its replicas.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=6
	// +optional
	MembersPerShard int32 `json:"membersPerShard,omitempty"`

	// Expose gives every member an outside address, which redirects then use.
	// +optional
	Expose *Expose `json:"expose,omitempty"`

	// Announce is where redirects lead inside Kubernetes. ServiceIP, which holds when this is absent, is an address that a member
	// keeps for life. PodIP is for clients that can reach pods but no Services, and changes with each restart.
	// +kubebuilder:validation:Enum=ServiceIP;PodIP
	// +optional
	Announce string `json:"announce,omitempty"`
}

// AnnouncePodIP is the Announce under which members get no Services of their own.
const AnnouncePodIP = "PodIP"

// RedisClusterStatus is what Drover last saw of a RedisCluster.
type RedisClusterStatus struct {
	ClusterStatus `json:",inline"`

	// SlotMove is set while slots move between shards.
	// +optional
	SlotMove *SlotMove `json:"slotMove,omitempty"`
}

// SlotMove is the progress of a change in the number of shards.
type SlotMove struct {
	// Moved counts the slots that have reached their new shard.
	Moved int32 `json:"moved"`

	// Total counts the slots that this change moves.
	Total int32 `json:"total"`
}

// RedisCluster is a sharded Redis or Valkey cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=redisclusters,shortName=drc,categories=drover
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.shards,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 40",message="the name may have at most 40 characters"
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z][-a-z0-9]*$')",message="the name must start with a letter and hold only lower-case letters, digits and hyphens"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Shards",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Members",type=integer,JSONPath=`.status.readyMembers`,description="Members that are ready"
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type RedisCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the cluster that you want.
	Spec RedisClusterSpec `json:"spec"`

	// Status is what Drover last saw.
	// +kubebuilder:default={}
	// +optional
	Status RedisClusterStatus `json:"status,omitzero"`
}

// CommonSpec returns the part of the spec that all cluster kinds share.
func (c *RedisCluster) CommonSpec() *ClusterSpec { return &c.Spec.ClusterSpec }

// CommonStatus returns the part of the status that all cluster kinds share.
func (c *RedisCluster) CommonStatus() *ClusterStatus { return &c.Status.ClusterStatus }

// DatabaseSpec returns the part of the spec that is about backups.
func (c *RedisCluster) DatabaseSpec() *DatabaseSpec { return &c.Spec.DatabaseSpec }

// Follow returns spec.follow.
func (c *RedisCluster) Follow() *Follow { return c.Spec.Follow }

// RedisClusterList is a list of RedisClusters.
//
// +kubebuilder:object:root=true
type RedisClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RedisCluster `json:"items"`
}

// +kubebuilder:rbac:groups=drover.dev,resources=redisclusters,verbs=get;list;watch
// +kubebuilder:rbac:groups=drover.dev,resources=redisclusters/status,verbs=patch

func init() { Register(&RedisCluster{}, &RedisClusterList{}) }

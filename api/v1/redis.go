package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// RedisDistribution is Redis or Valkey.
// +kubebuilder:validation:Enum=Redis;Valkey
type RedisDistribution string

// The servers of the Redis family.
const (
	DistributionRedis  RedisDistribution = "Redis"
	DistributionValkey RedisDistribution = "Valkey"
)

// RedisFamilySpec holds the fields that Redis and RedisCluster share.
type RedisFamilySpec struct {
	// Distribution picks the server: Redis from 7.0.1, or Valkey from 7.2.
	// +kubebuilder:default=Redis
	// +optional
	Distribution RedisDistribution `json:"distribution,omitempty"`

	// Auth says how clients log in.
	// +optional
	Auth RedisAuth `json:"auth,omitzero"`

	// Users are further users, each with its own password and rules. Changes restart nothing.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	Users []RedisUser `json:"users,omitempty"`

	// TLS covers clients, replication, the cluster bus and Sentinel.
	// +optional
	TLS TLS `json:"tls,omitzero"`

	// NetworkPolicy closes the cluster's inner ports to other pods.
	// +optional
	NetworkPolicy NetworkPolicy `json:"networkPolicy,omitzero"`

	// Failover says when a primary is replaced.
	// +optional
	Failover Failover `json:"failover,omitzero"`

	// Follow makes a new cluster a read-only copy of a running one. After the cut-over it keeps that one fenced, until it is removed.
	// +optional
	Follow *Follow `json:"follow,omitempty"`
}

// Failover says when a primary is replaced.
type Failover struct {
	// Timeout is how long a primary may be silent before a replica takes over. A primary that is cut off takes writes
	// for as long, and those are lost. One whose server is seen to end is replaced at once. It is 2s when absent.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('2s') && duration(self) <= duration('5m')",message="must be a duration from 2s to 5m"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// RedisSpec describes one Redis or Valkey server, or a primary with replicas.
// +kubebuilder:validation:XValidation:rule=`self.version.matches('^[0-9]+[.][0-9]+[.][0-9]+$')`,message="version must have three parts, such as 7.2.11"
// +kubebuilder:validation:XValidation:rule="!has(self.follow) || !has(self.restore)",message="give at most one of follow and restore"
type RedisSpec struct {
	ClusterSpec     `json:",inline"`
	RedisFamilySpec `json:",inline"`
	DatabaseSpec    `json:",inline"`

	// Members counts the pods that hold the data: the primary and its replicas.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16
	// +optional
	Members int32 `json:"members,omitempty"`

	// Sentinel adds Sentinels, which then decide failovers. Without it, the operator does.
	// +optional
	Sentinel *Sentinel `json:"sentinel,omitempty"`

	// Expose gives the Services outside addresses. With Sentinel every pod gets one, which Sentinels then give to clients.
	// +optional
	Expose *Expose `json:"expose,omitempty"`
}

// Sentinel describes the Sentinels of a Redis.
type Sentinel struct {
	// Members counts the Sentinels. A failover takes a majority of them.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=3
	// +kubebuilder:validation:Maximum=9
	// +optional
	Members int32 `json:"members,omitempty"`

	// Resources of each Sentinel's container.
	// +optional
	Resources Resources `json:"resources,omitzero"`

	// PodTemplate is merged over the Redis's own podTemplate.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	PodTemplate *runtime.RawExtension `json:"podTemplate,omitempty"`
}

// RedisStatus is what Drover last saw of a Redis.
type RedisStatus struct {
	ClusterStatus `json:",inline"`

	// Primary is the pod that takes writes. Absent when none is known to.
	// +optional
	Primary string `json:"primary,omitempty"`
}

// Redis is one Redis or Valkey server, or a primary with replicas and perhaps Sentinels.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=redis,singular=redis,shortName=dredis,categories=drover
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.members,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 40",message="the name may have at most 40 characters"
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z][-a-z0-9]*$')",message="the name must start with a letter and hold only lower-case letters, digits and hyphens"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Members",type=integer,JSONPath=`.status.readyMembers`,description="Members and Sentinels that are ready"
// +kubebuilder:printcolumn:name="Primary",type=string,JSONPath=`.status.primary`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Redis struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the Redis that you want.
	Spec RedisSpec `json:"spec"`

	// Status is what Drover last saw.
	// +kubebuilder:default={}
	// +optional
	Status RedisStatus `json:"status,omitzero"`
}

// CommonSpec returns the part of the spec that all cluster kinds share.
func (r *Redis) CommonSpec() *ClusterSpec { return &r.Spec.ClusterSpec }

// CommonStatus returns the part of the status that all cluster kinds share.
func (r *Redis) CommonStatus() *ClusterStatus { return &r.Status.ClusterStatus }

// DatabaseSpec returns the part of the spec that is about backups.
func (r *Redis) DatabaseSpec() *DatabaseSpec { return &r.Spec.DatabaseSpec }

// Follow returns spec.follow.
func (r *Redis) Follow() *Follow { return r.Spec.Follow }

// RedisList is a list of Redis objects.
//
// +kubebuilder:object:root=true
type RedisList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Redis `json:"items"`
}

// +kubebuilder:rbac:groups=drover.dev,resources=redis,verbs=get;list;watch
// +kubebuilder:rbac:groups=drover.dev,resources=redis/status,verbs=patch

func init() { Register(&Redis{}, &RedisList{}) }

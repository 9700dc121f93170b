package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ZooKeeperSpec describes a ZooKeeper ensemble.
// +kubebuilder:validation:XValidation:rule=`self.version.matches('^[0-9]+[.][0-9]+[.][0-9]+$')`,message="version must have three parts, such as 3.9.4"
// +kubebuilder:validation:XValidation:rule="!has(self.auth) || !has(self.auth.clientAuthority) || has(self.tls) && has(self.tls.enabled) && self.tls.enabled",message="auth.clientAuthority needs tls.enabled"
// +kubebuilder:validation:XValidation:rule="!has(self.follow) || !has(self.restore)",message="give at most one of follow and restore"
// +kubebuilder:validation:XValidation:rule="!has(self.follow) || !has(self.follow.sentinelMasterName)",message="follow.sentinelMasterName is for the kind Redis"
type ZooKeeperSpec struct {
	ClusterSpec  `json:",inline"`
	DatabaseSpec `json:",inline"`

	// Members is the number of voters. An odd number tolerates as many failures as the next even one.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=9
	// +optional
	Members int32 `json:"members,omitempty"`

	// Observers is the number of further pods, which serve clients and do not vote.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=32
	// +optional
	Observers int32 `json:"observers,omitempty"`

	// Auth is how clients log in. An ensemble from the first release of Drover demands a login only once this is given.
	// +optional
	Auth *ZooKeeperAuth `json:"auth,omitempty"`

	// TLS is for clients, who then use port 2281. Members always use TLS among themselves.
	// +optional
	TLS TLS `json:"tls,omitzero"`

	// NetworkPolicy closes the cluster's inner ports to other pods.
	// +optional
	NetworkPolicy NetworkPolicy `json:"networkPolicy,omitzero"`

	// Expose gives the client Service an outside address.
	// +optional
	Expose *Expose `json:"expose,omitempty"`

	// Follow makes the members of a new ensemble observers of a running one, until the Operation CutOver.
	// +optional
	Follow *Follow `json:"follow,omitempty"`
}

// ZooKeeperStatus is what Drover last saw of a ZooKeeper ensemble.
type ZooKeeperStatus struct {
	ClusterStatus `json:",inline"`

	// Leader is the pod that leads. Absent when none is known to.
	// +optional
	Leader string `json:"leader,omitempty"`

	// Quorum is true when a leader is in touch with a majority of the voters.
	// +optional
	Quorum bool `json:"quorum"`
}

// ZooKeeper is an ensemble of ZooKeeper servers.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=zookeepers,shortName=dzk,categories=drover
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.members,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 40",message="the name may have at most 40 characters"
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z][-a-z0-9]*$')",message="the name must start with a letter and hold only lower-case letters, digits and hyphens"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Voters",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Members",type=integer,JSONPath=`.status.readyMembers`,description="Members that are ready"
// +kubebuilder:printcolumn:name="Leader",type=string,JSONPath=`.status.leader`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ZooKeeper struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the ensemble that you want.
	Spec ZooKeeperSpec `json:"spec"`

	// Status is what Drover last saw.
	// +kubebuilder:default={}
	// +optional
	Status ZooKeeperStatus `json:"status,omitzero"`
}

// CommonSpec returns the part of the spec that all cluster kinds share.
func (z *ZooKeeper) CommonSpec() *ClusterSpec { return &z.Spec.ClusterSpec }

// CommonStatus returns the part of the status that all cluster kinds share.
func (z *ZooKeeper) CommonStatus() *ClusterStatus { return &z.Status.ClusterStatus }

// DatabaseSpec returns the part of the spec that is about backups.
func (z *ZooKeeper) DatabaseSpec() *DatabaseSpec { return &z.Spec.DatabaseSpec }

// Follow returns spec.follow.
func (z *ZooKeeper) Follow() *Follow { return z.Spec.Follow }

// ZooKeeperList is a list of ZooKeepers.
//
// +kubebuilder:object:root=true
type ZooKeeperList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ZooKeeper `json:"items"`
}

// +kubebuilder:rbac:groups=drover.dev,resources=zookeepers,verbs=get;list;watch
// +kubebuilder:rbac:groups=drover.dev,resources=zookeepers/status,verbs=patch

func init() { Register(&ZooKeeper{}, &ZooKeeperList{}) }

// Package api holds the kind Memcached. That of an engine which ships would be in api/v1.
//
// +kubebuilder:object:generate=true
// +groupName=drover.dev
// +versionName=v1
package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

func init() { v1.Register(&Memcached{}, &MemcachedList{}) }

// +kubebuilder:rbac:groups=drover.dev,resources=memcacheds,verbs=get;list;watch
// +kubebuilder:rbac:groups=drover.dev,resources=memcacheds/status,verbs=patch

// Memcached is a set of independent caches.
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=dmc,categories=drover
// +kubebuilder:subresource:status
type Memcached struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MemcachedSpec `json:"spec"`
	// +optional
	Status v1.ClusterStatus `json:"status,omitzero"`
}

// MemcachedSpec is what a person asks for.
type MemcachedSpec struct {
	v1.ClusterSpec `json:",inline"`

	// Members is the number of servers.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Members int32 `json:"members"`
}

// MemcachedList is a list of Memcached.
// +kubebuilder:object:root=true
type MemcachedList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Memcached `json:"items"`
}

// CommonSpec implements v1.Cluster.
func (m *Memcached) CommonSpec() *v1.ClusterSpec { return &m.Spec.ClusterSpec }

// CommonStatus implements v1.Cluster.
func (m *Memcached) CommonStatus() *v1.ClusterStatus { return &m.Status }

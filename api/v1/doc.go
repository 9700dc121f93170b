// Package v1 holds the types of the drover.dev/v1 API.
//
// +kubebuilder:object:generate=true
// +groupName=drover.dev
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "drover.dev", Version: "v1"}

var kinds []runtime.Object

// Register adds a kind and its list to those of AddToScheme. Each kind's file calls it from init.
func Register(kind, list runtime.Object) { kinds = append(kinds, kind, list) }

// AddToScheme registers every kind of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, kinds...)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// Labels on the objects that Drover makes.
const (
	// LabelKind is the kind of the owning cluster, such as RedisCluster.
	LabelKind = "drover.dev/kind"
	// LabelCluster is the name of the owning cluster.
	LabelCluster = "drover.dev/cluster"
	// LabelClusterID ties an object to one set of data, across deletion and revival of the cluster.
	LabelClusterID = "drover.dev/cluster-id"
	// LabelGroup is the shard or node set of a member.
	LabelGroup = "drover.dev/group"
	// LabelResize is on a pod whose resources are being changed in place, or could not be.
	LabelResize = "drover.dev/resize"
	// LabelRole is primary or replica, on the pods of a Redis or a RedisCluster.
	LabelRole = "drover.dev/role"
	// LabelRevision identifies the user's inputs that a pod was made from.
	LabelRevision = "drover.dev/revision"
	// LabelAgent identifies the agent that a pod was made with.
	LabelAgent = "drover.dev/agent"
	// LabelSpread is on a pod that was made with Drover's rule to spread evenly over nodes.
	LabelSpread = "drover.dev/spread"
	// LabelDefaults is ProductionDefaults for the life of a cluster that began with them. One from the first release keeps its own.
	LabelDefaults = "drover.dev/defaults"
	// ProductionDefaults is the value of LabelDefaults.
	ProductionDefaults = "production"
	// LabelScheduled is "true" on a DataBackup that a schedule made. Such an object goes when its backup does.
	LabelScheduled = "drover.dev/scheduled"
)

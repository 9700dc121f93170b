package engine

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/internal/workload"
)

// VolumeServer is a Blueprint that renders what it takes to serve volumes.
type VolumeServer interface {
	Class(site *Site) *storagev1.StorageClass
	// Mounters keep the cluster mounted on every node.
	Mounters(site *Site, agent workload.Agent) (*appsv1.DaemonSet, error)
}

// Serving is what Kubernetes says of a cluster that serves volumes.
type Serving struct {
	// Class names its StorageClass, once that exists.
	Class string
	// Volumes counts its PersistentVolumes, and Promised is the sum of their sizes in bytes.
	Volumes  int
	Promised int64
	// Mounters are the IPs of those that run, the ready ones first.
	Mounters []string
	// ReadyMounters has the names of those that have the volume mounted, by IP.
	ReadyMounters map[string]string
	// OutdatedMounter is one that has an old agent, if any.
	OutdatedMounter *metav1.ObjectMeta
	// Users asks the API server which pods use its volumes.
	Users func(context.Context) ([]string, error)
}

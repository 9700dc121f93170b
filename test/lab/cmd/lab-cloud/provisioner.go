//go:build linux

package main

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	folderProvisioner = "lab.local/folder"
	tmpfsProvisioner  = "lab.local/tmpfs"

	wantedProvisionerAnnotation = "volume.kubernetes.io/storage-provisioner"
	selectedNodeAnnotation      = "volume.kubernetes.io/selected-node"
	provisionedByAnnotation     = "pv.kubernetes.io/provisioned-by"

	// filesFinalizer keeps a volume that is deleted by hand until its files are gone.
	filesFinalizer = "lab.local/files"
)

// provisioner creates, expands and deletes local volumes, each tied to the node that the scheduler chose.
type provisioner struct {
	client corev1client.CoreV1Interface
	disks  disks
}

func (p provisioner) serve(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	wanted := claim.Annotations[wantedProvisionerAnnotation]
	switch {
	case wanted != folderProvisioner && wanted != tmpfsProvisioner, claim.DeletionTimestamp != nil:
		return nil
	case claim.Spec.VolumeName == "" && claim.Annotations[selectedNodeAnnotation] != "":
		return p.provision(ctx, claim)
	case claim.Status.Phase == corev1.ClaimBound && claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
		return p.expand(ctx, claim)
	}
	return nil
}

func (p provisioner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	volume := p.volumeFor(claim)
	if err := p.disks.create(volume.Name); err != nil {
		return err
	}
	if err := p.enforceSize(volume); err != nil {
		return err
	}
	if _, err := p.client.PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

func (p provisioner) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	volume, err := p.client.PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	volume.Spec.Capacity = claim.Spec.Resources.Requests
	if err := p.enforceSize(volume); err != nil {
		return err
	}
	if _, err := p.client.PersistentVolumes().Update(ctx, volume, metav1.UpdateOptions{}); err != nil {
		return err
	}
	claim.Status.Capacity = volume.Spec.Capacity
	_, err = p.client.PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}

func (p provisioner) enforceSize(volume *corev1.PersistentVolume) error {
	if volume.Annotations[provisionedByAnnotation] != tmpfsProvisioner {
		return nil
	}
	return p.disks.bound(volume.Name, volume.Spec.Capacity.Storage().Value())
}

// reclaim deletes a volume and its files once its claim has gone.
func (p provisioner) reclaim(ctx context.Context, volume *corev1.PersistentVolume) error {
	finalizer := slices.Index(volume.Finalizers, filesFinalizer)
	if finalizer < 0 || volume.Status.Phase == corev1.VolumeBound {
		return nil
	}
	if volume.DeletionTimestamp == nil {
		if volume.Status.Phase != corev1.VolumeReleased || volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
			return nil
		}
		return p.client.PersistentVolumes().Delete(ctx, volume.Name, metav1.DeleteOptions{})
	}
	if err := p.disks.remove(volume.Name); err != nil {
		return err
	}
	volume.Finalizers = slices.Delete(volume.Finalizers, finalizer, finalizer+1)
	_, err := p.client.PersistentVolumes().Update(ctx, volume, metav1.UpdateOptions{})
	return err
}

func (p provisioner) volumeFor(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	name := "pvc-" + string(claim.UID)
	onSelectedNode := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{
		Key:      corev1.LabelHostname,
		Operator: corev1.NodeSelectorOpIn,
		Values:   []string{claim.Annotations[selectedNodeAnnotation]},
	}}}
	return &corev1.PersistentVolume{
		Name:        name,
		Annotations: map[string]string{provisionedByAnnotation: claim.Annotations[wantedProvisionerAnnotation]},
		Finalizers:  []string{filesFinalizer},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      claim.Spec.Resources.Requests,
			AccessModes:                   claim.Spec.AccessModes,
			StorageClassName:              *claim.Spec.StorageClassName,
			ClaimRef:                      &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			PersistentVolumeSource:        corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: p.disks.path(name)}},
			NodeAffinity: &corev1.VolumeNodeAffinity{
				Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{onSelectedNode}},
			},
		},
	}
}

package provisioner

import (
	"context"
	"fmt"
	"slices"

	"github.com/container-storage-interface/spec/lib/go/csi"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/internal/engine/gluster/share"
)

var resizeConditions = []corev1.PersistentVolumeClaimConditionType{
	corev1.PersistentVolumeClaimResizing, corev1.PersistentVolumeClaimFileSystemResizePending,
	corev1.PersistentVolumeClaimControllerResizeError, corev1.PersistentVolumeClaimNodeResizeError,
}

// expand changes the claim's status last, so the claim asks for the work until all of it is done.
func (p *provisioner) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	volume := &corev1.PersistentVolume{}
	if err := p.cache.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, volume); err != nil {
		return client.IgnoreNotFound(err) // The claim is looked at again when the volume appears.
	}
	handle, ours := handleOf(volume)
	if !ours || volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID != claim.UID {
		return nil
	}
	if bytesOf(volume.Spec.Capacity) < bytesOf(claim.Spec.Resources.Requests) {
		if err := p.growVolume(ctx, claim, volume, handle); err != nil {
			return err
		}
	}
	grown := claim.DeepCopy()
	grown.Status.Capacity = volume.Spec.Capacity
	grown.Status.Conditions = slices.DeleteFunc(grown.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
		return slices.Contains(resizeConditions, c.Type)
	})
	delete(grown.Status.AllocatedResourceStatuses, corev1.ResourceStorage)
	return client.IgnoreNotFound(p.cache.Status().Patch(ctx, grown, unlessChanged(claim)))
}

func (p *provisioner) growVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume, handle share.Handle) error {
	size := bytesOf(claim.Spec.Resources.Requests)
	if err := p.checkListed(handle.Pool); err != nil {
		return err
	}
	if err := p.reserve(ctx, reservation{pool: handle.Pool, claim: client.ObjectKeyFromObject(claim), volume: volume.Name, size: size}); err != nil {
		return err
	}
	raised, err := p.service.ControllerExpandVolume(ctx, &csi.ControllerExpandVolumeRequest{
		VolumeId: handle.String(), CapacityRange: &csi.CapacityRange{RequiredBytes: size},
	})
	if err != nil {
		return err
	}
	original := volume.DeepCopy()
	volume.Spec.Capacity = storage(raised.GetCapacityBytes())
	if err := p.cache.Patch(ctx, volume, unlessChanged(original)); err != nil {
		return fmt.Errorf("change the capacity of PersistentVolume %s: %w", volume.Name, err)
	}
	return nil
}

package provisioner

import (
	"context"

	"github.com/container-storage-interface/spec/lib/go/csi"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	volumes "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/gluster/share"
)

// filesFinalizer keeps a volume that is deleted before its claim until its files are gone.
const filesFinalizer = "drover.dev/delete-files"

func (p *provisioner) reconcileVolume(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	volume := &corev1.PersistentVolume{}
	err := p.cache.Get(ctx, request.NamespacedName, volume)
	switch {
	case apierrors.IsNotFound(err):
		p.space.release(request.Name)
	case err != nil:
		return reconcile.Result{}, err
	case spent(volume):
		p.space.settle(volume)
		err = p.reclaim(ctx, request.NamespacedName)
	default:
		p.space.settle(volume)
		err = p.alignFinalizer(ctx, volume)
	}
	err = client.IgnoreNotFound(err)
	p.notices.tell(request.NamespacedName, volume, reasonDeleteFailed, err)
	return retry(err)
}

// ownsFiles reports whether the files end with the volume. Those of a volume that a person wrote never do.
func ownsFiles(volume *corev1.PersistentVolume) bool {
	_, ours := handleOf(volume)
	return ours && volume.Annotations[volumes.AnnDynamicallyProvisioned] == share.Driver &&
		volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
}

// claimed is false once a person has freed the volume for another claim, which is a wish to keep its files.
func claimed(volume *corev1.PersistentVolume) bool {
	return volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID != ""
}

func spent(volume *corev1.PersistentVolume) bool {
	withdrawn := volume.DeletionTimestamp != nil && volume.Status.Phase != corev1.VolumeBound
	return ownsFiles(volume) && claimed(volume) && (volume.Status.Phase == corev1.VolumeReleased || withdrawn)
}

// alignFinalizer follows changes of the reclaim policy.
func (p *provisioner) alignFinalizer(ctx context.Context, volume *corev1.PersistentVolume) error {
	if !ownsFiles(volume) || !claimed(volume) {
		return p.dropFinalizer(ctx, volume)
	}
	original := volume.DeepCopy()
	if volume.DeletionTimestamp != nil || !controllerutil.AddFinalizer(volume, filesFinalizer) {
		return nil
	}
	return p.cache.Patch(ctx, volume, unlessChanged(original))
}

func (p *provisioner) dropFinalizer(ctx context.Context, volume *corev1.PersistentVolume) error {
	original := volume.DeepCopy()
	if !controllerutil.RemoveFinalizer(volume, filesFinalizer) {
		return nil
	}
	return p.cache.Patch(ctx, volume, unlessChanged(original))
}

// reclaim trusts no cache: the policy may just have become Retain.
func (p *provisioner) reclaim(ctx context.Context, name client.ObjectKey) error {
	volume := &corev1.PersistentVolume{}
	if err := p.live.Get(ctx, name, volume); err != nil || !spent(volume) {
		return err
	}
	reference, claim := volume.Spec.ClaimRef, &corev1.PersistentVolumeClaim{}
	if err := p.live.Get(ctx, client.ObjectKey{Namespace: reference.Namespace, Name: reference.Name}, claim); client.IgnoreNotFound(err) != nil {
		return err
	}
	if claim.UID == reference.UID && claim.Spec.VolumeName == volume.Name {
		return nil // The phase is behind, and its change brings the volume back here.
	}
	handle, _ := handleOf(volume)
	if err := p.removeFiles(ctx, handle); err != nil {
		return err
	}
	if err := p.dropFinalizer(ctx, volume); err != nil || volume.DeletionTimestamp != nil {
		return err
	}
	return p.cache.Delete(ctx, volume, client.Preconditions{UID: &volume.UID})
}

// removeFiles gives up on a pool that will never answer again, whose deletion would otherwise wait for this volume.
func (p *provisioner) removeFiles(ctx context.Context, handle share.Handle) error {
	if err := p.live.Get(ctx, client.ObjectKey(handle.Pool), &v1.GlusterPool{}); err != nil {
		return client.IgnoreNotFound(err)
	}
	_, err := p.service.DeleteVolume(ctx, &csi.DeleteVolumeRequest{VolumeId: handle.String()})
	if err != nil && !p.terminating(ctx, handle.Pool.Namespace) {
		return err
	}
	return nil
}

func (p *provisioner) terminating(ctx context.Context, name string) bool {
	var namespace corev1.Namespace
	return p.live.Get(ctx, client.ObjectKey{Name: name}, &namespace) == nil && namespace.DeletionTimestamp != nil
}

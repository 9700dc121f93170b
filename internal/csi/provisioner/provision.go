package provisioner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/container-storage-interface/spec/lib/go/csi"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	volumes "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/csi/controller"
	"drover.dev/drover/internal/csi/driver"
	"drover.dev/drover/internal/engine/gluster/share"
)

// sharedMount is the widest use of a volume, and so stands for any claim's access modes.
var sharedMount = &csi.VolumeCapability{
	AccessType: &csi.VolumeCapability_Mount{Mount: &csi.VolumeCapability_MountVolume{}},
	AccessMode: &csi.VolumeCapability_AccessMode{Mode: csi.VolumeCapability_AccessMode_MULTI_NODE_MULTI_WRITER},
}

func (p *provisioner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	name, existing := volumeNameFor(claim.UID), &corev1.PersistentVolume{}
	switch err := p.cache.Get(ctx, client.ObjectKey{Name: name}, existing); {
	case err == nil:
		return p.confirm(ctx, existing)
	case !apierrors.IsNotFound(err):
		return err
	}
	if err := checkClaim(&claim.Spec); err != nil {
		return hindered(reasonRefused, "%v", err)
	}
	class, pool, err := p.classOf(ctx, claim)
	if err != nil {
		return err
	}
	size := bytesOf(claim.Spec.Resources.Requests)
	wanted := reservation{pool: pool, claim: client.ObjectKeyFromObject(claim), volume: name, size: size}
	if v1.BackupNamedBy(&claim.Spec) == "" {
		err = p.reserve(ctx, wanted)
	} else {
		err = p.restore(ctx, claim, wanted)
	}
	if err != nil {
		return err
	}
	made, err := p.service.CreateVolume(ctx, &csi.CreateVolumeRequest{
		Name: name, Parameters: class.Parameters,
		CapacityRange: &csi.CapacityRange{RequiredBytes: size}, VolumeCapabilities: []*csi.VolumeCapability{sharedMount},
	})
	if err != nil {
		return err
	}
	volume := newVolume(claim, class, made.GetVolume())
	if err := p.cache.Create(ctx, volume); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("create PersistentVolume %s: %w", name, err)
	}
	return p.confirm(ctx, volume)
}

// confirm deletes a new volume whose pool's deletion has begun, and may have found no volume to wait for.
// A deletion that begins after this live read finds the volume. No files are at risk: Kubernetes keeps a volume that is bound.
func (p *provisioner) confirm(ctx context.Context, volume *corev1.PersistentVolume) error {
	handle, ours := handleOf(volume)
	if !ours {
		return hindered(reasonRefused, "PersistentVolume %s exists and is not from a pool", volume.Name)
	}
	if volume.DeletionTimestamp != nil {
		return nil // The claim is looked at again when the volume has gone.
	}
	_, err := lastingPool(ctx, p.live, handle.Pool)
	if errors.As(err, &obstacle{}) {
		if err := p.cache.Delete(ctx, volume); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete PersistentVolume %s: %w", volume.Name, err)
		}
	}
	return err
}

func checkClaim(spec *corev1.PersistentVolumeClaimSpec) error {
	switch {
	case spec.VolumeMode != nil && *spec.VolumeMode == corev1.PersistentVolumeBlock:
		return driver.ErrBlock
	case (spec.DataSource != nil || spec.DataSourceRef != nil) && v1.BackupNamedBy(spec) == "":
		return errors.New("the only data source is a dataSourceRef to a DataBackup of drover.dev")
	case spec.DataSourceRef != nil && spec.DataSourceRef.Namespace != nil:
		return errors.New("dataSourceRef takes no namespace; a claim is restored only in the one that it was in")
	case spec.DataSourceRef != nil && len(validation.IsDNS1123Subdomain(spec.DataSourceRef.Name)) > 0:
		return errors.New("dataSourceRef.name is not the name of a backup")
	case spec.Selector != nil:
		return errors.New("a claim with a selector gets no new volume; remove the selector")
	case spec.VolumeAttributesClassName != nil && *spec.VolumeAttributesClassName != "":
		return errors.New("volumeAttributesClassName is not offered")
	}
	return nil
}

func (p *provisioner) classOf(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*storagev1.StorageClass, share.Pool, error) {
	name, class := volumes.GetPersistentVolumeClaimClass(claim), &storagev1.StorageClass{}
	switch err := p.cache.Get(ctx, client.ObjectKey{Name: name}, class); {
	case apierrors.IsNotFound(err):
		return nil, share.Pool{}, hindered(reasonWaitingForPool, "StorageClass %s does not exist", name)
	case err != nil:
		return nil, share.Pool{}, err
	case class.Provisioner != share.Driver:
		return nil, share.Pool{}, hindered(reasonRefused, "StorageClass %s belongs to the provisioner %s", name, class.Provisioner)
	}
	pool, err := controller.PoolOf(class.Parameters)
	if err == nil {
		err = driver.CheckMountOptions(class.MountOptions)
	}
	if err != nil {
		return nil, pool, hindered(reasonRefused, "StorageClass %s: %v", name, err)
	}
	return class, pool, p.checkListed(pool)
}

func (p *provisioner) checkListed(pool share.Pool) error {
	if !slices.Contains(p.namespaces, pool.Namespace) {
		return hindered(reasonRefused, "pool %s is in a namespace that the chart's gluster.namespaces does not list", pool)
	}
	return nil
}

func newVolume(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, made *csi.Volume) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{
		Name: volumeNameFor(claim.UID), Annotations: map[string]string{volumes.AnnDynamicallyProvisioned: share.Driver},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: share.Driver, VolumeHandle: made.GetVolumeId()}},
			ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			Capacity:                      storage(made.GetCapacityBytes()),
			AccessModes:                   writersFirst(claim.Spec.AccessModes),
			StorageClassName:              class.Name,
			MountOptions:                  class.MountOptions,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
		},
	}
	if class.ReclaimPolicy != nil {
		volume.Spec.PersistentVolumeReclaimPolicy = *class.ReclaimPolicy
	}
	if ownsFiles(volume) {
		volume.Finalizers = []string{filesFinalizer}
	}
	return volume
}

// writersFirst matters because the kubelet passes on only the first mode, and ReadOnlyMany makes the mount read-only.
func writersFirst(modes []corev1.PersistentVolumeAccessMode) []corev1.PersistentVolumeAccessMode {
	writers := slices.DeleteFunc(slices.Clone(modes), func(mode corev1.PersistentVolumeAccessMode) bool { return mode == corev1.ReadOnlyMany })
	if len(writers) < len(modes) {
		return append(writers, corev1.ReadOnlyMany)
	}
	return writers
}

// Package provisioner makes, grows and deletes the PersistentVolumes of Gluster pools, in place of the CSI sidecars.
//
// A directory is made before its PersistentVolume and removed before it, so a volume that can be bound always has one.
// What an interruption leaves behind is an empty directory or the draft of a restore, which the sweep finds.
package provisioner

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	volumes "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"drover.dev/drover/internal/csi/controller"
	"drover.dev/drover/internal/engine/gluster/share"
)

const (
	volumePrefix = "pvc-"
	// lookAgain is how soon a waiting claim is tried again. That reads only caches.
	lookAgain = time.Second
)

type provisioner struct {
	// cache also writes. claims is the cache of all claims.
	cache        client.Client
	claims, live client.Reader
	service      csi.ControllerServer
	directories  controller.Directories
	restorer     restorer
	namespaces   []string
	sweepSoon    func(context.Context, share.Pool)
	notices      notices
	space        space
	restores     restores
}

func (p *provisioner) reconcileClaim(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	claim := &corev1.PersistentVolumeClaim{}
	if err := p.claims.Get(ctx, request.NamespacedName, claim); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	if err := p.dropAbandoned(ctx, request.NamespacedName, claim); err != nil {
		return reconcile.Result{}, err
	}
	if !awaitsVolume(claim) {
		p.restores.forget(request.NamespacedName)
	}
	var err error
	failure := reasonProvisioningFailed
	switch {
	case awaitsVolume(claim):
		err = p.provision(ctx, claim)
	case awaitsGrowth(claim):
		failure, err = reasonResizeFailed, p.expand(ctx, claim)
	}
	p.notices.tell(request.NamespacedName, claim, failure, err)
	if errors.As(err, &obstacle{}) {
		return reconcile.Result{RequeueAfter: lookAgain}, nil
	}
	return retry(err)
}

// retry keeps the usual races with Kubernetes' own controllers out of the log.
func retry(err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: 100 * time.Millisecond}, nil
	}
	return reconcile.Result{}, err
}

// dropAbandoned frees the space held for a claim of that name that will now get no volume, and has its directory swept.
func (p *provisioner) dropAbandoned(ctx context.Context, name types.NamespacedName, claim *corev1.PersistentVolumeClaim) error {
	for _, held := range p.space.heldFor(name) {
		if held.volume == claim.Spec.VolumeName || awaitsVolume(claim) && held.volume == volumeNameFor(claim.UID) {
			continue
		}
		switch err := p.live.Get(ctx, client.ObjectKey{Name: held.volume}, &corev1.PersistentVolume{}); {
		case apierrors.IsNotFound(err):
			p.space.release(held.volume)
			p.sweepSoon(ctx, held.pool)
		case err != nil:
			return err
		}
	}
	return nil
}

func volumeNameFor(claim types.UID) string { return volumePrefix + string(claim) }

func asksUs(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Annotations[volumes.AnnStorageProvisioner] == share.Driver
}

func awaitsVolume(claim *corev1.PersistentVolumeClaim) bool {
	return asksUs(claim) && claim.Spec.VolumeName == "" && claim.DeletionTimestamp == nil
}

// awaitsGrowth does not ask for our annotation, which a claim that was bound to a retained volume lacks.
func awaitsGrowth(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimBound && bytesOf(claim.Spec.Resources.Requests) > bytesOf(claim.Status.Capacity)
}

func handleOf(volume *corev1.PersistentVolume) (handle share.Handle, ours bool) {
	if volume.Spec.CSI == nil || volume.Spec.CSI.Driver != share.Driver {
		return handle, false
	}
	handle, err := share.ParseHandle(volume.Spec.CSI.VolumeHandle)
	return handle, err == nil
}

func bytesOf(resources corev1.ResourceList) int64 {
	if resources.Storage().CmpInt64(math.MaxInt64) > 0 {
		return math.MaxInt64 // Value would wrap around.
	}
	return resources.Storage().Value()
}

func quantity(bytes int64) *resource.Quantity { return resource.NewQuantity(bytes, resource.BinarySI) }

func storage(bytes int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: *quantity(bytes)}
}

func unlessChanged(original client.Object) client.Patch {
	return client.MergeFromWithOptions(original, client.MergeFromWithOptimisticLock{})
}

package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/lifecycle"
)

// errUnread marks a check that could not be made, which says nothing against the spec.
var errUnread = errors.New("cannot read")

// checkVolumes holds a new spec against the volumes that exist.
func (o *observer) checkVolumes(ctx context.Context, spec *checkedSpec, found *objects) error {
	for _, m := range found.members(o.site.Name, &o.record.Record) {
		if m.Claim == nil || !m.Claim.Bound {
			continue
		}
		storage := spec.Storage(m.Group)
		if storage.Ephemeral { // The schema cannot see this change when a cluster is deleted and applied again.
			return errors.New("storage.ephemeral: this cluster has volumes; to start anew without them, delete the cluster and its claims")
		}
		if storage.ClassName == "" || storage.ClassName == m.Claim.Class || len(o.Watched) > 0 {
			continue
		}
		switch err := o.live.Get(ctx, types.NamespacedName{Name: storage.ClassName}, &storagev1.StorageClass{}); {
		case apierrors.IsNotFound(err):
			return fmt.Errorf("storage.className: there is no StorageClass %s to move the volumes to", storage.ClassName)
		case err != nil && !apierrors.IsForbidden(err):
			return fmt.Errorf("%w StorageClass %s: %w", errUnread, storage.ClassName, err)
		}
	}
	return nil
}

// inspectVolumes looks closer at those that are to change their size.
func (o *observer) inspectVolumes(ctx context.Context, snapshot *lifecycle.Snapshot) {
	ctx, cancel := context.WithTimeout(ctx, max(time.Second, o.patience)) // A slow answer must not delay a failover.
	defer cancel()
	var measuring sync.WaitGroup
	fixed := map[string]bool{}
	for _, m := range snapshot.Members {
		if m.Agent != nil && snapshot.AwaitsMeasure(m) {
			measuring.Go(func() { m.Used = o.measure(ctx, m) })
		}
		if m.Claim == nil || m.Claim.Capacity >= max(snapshot.Desired.Group(m.Group).VolumeSize, snapshot.Record.Group(m.Group).Volumes.Size) {
			continue
		}
		if _, known := fixed[m.Claim.Class]; !known {
			fixed[m.Claim.Class] = o.forbidsExpansion(ctx, m.Claim.Class)
		}
		m.Claim.Fixed = fixed[m.Claim.Class]
	}
	measuring.Wait()
}

// forbidsExpansion is false where the class cannot be read. Asking for more then does no harm, and its refusal shows in status.
func (o *observer) forbidsExpansion(ctx context.Context, class string) bool {
	if class == "" || len(o.Watched) > 0 {
		return class == ""
	}
	var offer storagev1.StorageClass
	err := o.live.Get(ctx, types.NamespacedName{Name: class}, &offer)
	return apierrors.IsNotFound(err) || err == nil && (offer.AllowVolumeExpansion == nil || !*offer.AllowVolumeExpansion)
}

// measure falls back on all that the file system holds, which is never less.
func (o *observer) measure(ctx context.Context, m *lifecycle.Member) *int64 {
	if used, err := channel.Call(ctx, o.agents, m.Pod.IP, protocol.Measure, protocol.Nothing{}); err == nil {
		return &used
	}
	return new(m.Agent.Disk.Total - m.Agent.Disk.Free)
}

package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// errUnread marks a check that could not be made, which says nothing against the spec.
var errUnread = errors.New("cannot read")

// judge holds a spec against what really ran and exists, never against the previous spec, so that a typo can be taken back.
func (o *observer) judge(ctx context.Context, spec *checkedSpec, found *objects) error {
	err := spec.refusal
	if err == nil {
		err = spec.CheckRelease(o.record.Ran)
	}
	if err == nil && spec != o.specs.accepted {
		err = cmp.Or(checkSizes(spec), spec.CheckRecord(&o.record.Record), o.refuseOtherRestore(spec), o.refuseChangeOfFollow(spec), o.refuseUnsafeConfig(spec))
	}
	if err == nil && spec != o.specs.accepted {
		if err = o.checkVolumes(ctx, spec, found); errors.Is(err, errUnread) {
			return err
		}
	}
	if err != nil {
		return blocked(v1.ReasonSpecRefused, "%v", err)
	}
	return o.loadSecrets(ctx, spec)
}

func (o *observer) checkVolumes(ctx context.Context, spec *checkedSpec, found *objects) error {
	desired := spec.Desired()
	members := found.members(o.site.Name, &o.record.Record)
	if err := lifecycle.CheckVolumes(&desired, members); err != nil {
		return err
	}
	for _, m := range members {
		if m.Claim == nil || !m.Claim.Bound {
			continue
		}
		// The schema cannot see these two change when a cluster is deleted and applied again.
		storage, class := spec.Storage(m.Group), found.claims[m.Name].Spec.StorageClassName
		if storage.Ephemeral {
			return errors.New("storage.ephemeral: this cluster has volumes; to start anew without them, delete the cluster and its claims")
		}
		if has := *cmp.Or(class, new("")); storage.ClassName != "" && storage.ClassName != has {
			return fmt.Errorf("storage.className: the volume of %s has the class %s, which cannot change", m.Name, cmp.Or(has, `""`))
		}
		if m.Claim.Capacity >= desired.Group(m.Group).VolumeSize || len(o.Watched) > 0 {
			continue
		}
		var offer storagev1.StorageClass
		if class != nil && *class != "" {
			if err := o.live.Get(ctx, types.NamespacedName{Name: *class}, &offer); err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("%w StorageClass %s: %w", errUnread, *class, err)
			}
		}
		if offer.AllowVolumeExpansion == nil || !*offer.AllowVolumeExpansion {
			return fmt.Errorf("storage.size: the volume of %s cannot grow, since its StorageClass does not allow expansion", m.Name)
		}
	}
	return nil
}

// refuseUnsafeConfig holds a new config against the one that the data was stored under. After a lost record that is unknown.
func (o *observer) refuseUnsafeConfig(spec *checkedSpec) error {
	switch accepted := o.specs.accepted; {
	case !o.record.Bootstrapped:
		return spec.Config().RefuseChange(nil)
	case accepted != nil && accepted.refusal == nil:
		return spec.Config().RefuseChange(accepted.Config().ByGroup)
	}
	return nil
}

package controller

import (
	"cmp"
	"context"
	"errors"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// judge holds a spec against what really ran and exists, never against the previous spec, so that a typo can be taken back.
func (o *observer) judge(ctx context.Context, spec *checkedSpec, found *objects) error {
	err := spec.refusal
	if err == nil {
		err = spec.CheckRelease(o.record.Ran)
	}
	if err == nil && spec != o.specs.accepted {
		err = cmp.Or(checkSizes(spec), spec.CheckRecord(&o.record.Record), o.refuseOtherRestore(spec), o.refuseChangeOfFollow(spec), o.refuseUnsafeConfig(spec), o.refuseTLSChange(spec))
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

// refuseTLSChange keeps TLS as it is while a source is followed.
func (o *observer) refuseTLSChange(spec *checkedSpec) error {
	following, accepted := o.record.Following, o.specs.accepted
	follows := following != nil && following.Stage != lifecycle.StageOpen
	if follows && accepted != nil && accepted.refusal == nil && accepted.Desired().TLS != spec.Desired().TLS {
		return errors.New("tls: enabled and allowPlaintext cannot change while the cluster follows a source; change them after the CutOver, or create the cluster anew")
	}
	return nil
}

// refuseUnsafeConfig holds a new config against the one that the data was stored under. After a lost record that is unknown.
func (o *observer) refuseUnsafeConfig(spec *checkedSpec) error {
	switch accepted := o.specs.accepted; {
	case !o.record.Bootstrapped && o.inPlace() == nil:
		return spec.Config().RefuseChange(nil)
	case accepted != nil && accepted.refusal == nil:
		return spec.Config().RefuseChange(accepted.Config().ByGroup)
	}
	return nil
}

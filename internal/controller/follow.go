package controller

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/follow"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
)

// refuseChangeOfFollow keeps an edit from overwriting a cluster's own data, or from opening a copy beside a source that takes writes.
func (o *observer) refuseChangeOfFollow(spec *checkedSpec) error {
	following, accepted := o.record.Following, o.specs.accepted
	switch {
	case spec.follow == nil && following != nil && following.Stage != lifecycle.StageOpen:
		return errors.New("follow: it cannot be removed before the cut-over; create an Operation of type CutOver, or delete the cluster")
	case spec.follow != nil && following == nil && (o.record.Bootstrapped || o.inPlace() != nil) && accepted != nil && accepted.follow == nil:
		return errors.New("follow: only a new cluster can follow, since its data would be replaced; create another, or delete this one with its volumes")
	case spec.follow != nil && following != nil && following.Stage != lifecycle.StageFollowing && accepted != nil && !sameSource(spec.follow, accepted.follow):
		return errors.New("follow: this cluster has fenced its source, and would fence any other that is named here; only a new cluster can follow")
	}
	return nil
}

func sameSource(wanted, accepted *v1.Follow) bool {
	return accepted != nil && wanted.Address == accepted.Address && wanted.SentinelMasterName == accepted.SentinelMasterName
}

// ReadSource completes spec.follow from its Secrets.
func ReadSource(ctx context.Context, kube client.Reader, namespace string, wanted *v1.Follow) (*follow.Source, error) {
	source := &follow.Source{Address: wanted.Address, User: wanted.User, MasterName: wanted.SentinelMasterName}
	if wanted.SecretName != "" {
		key := cmp.Or(wanted.Key, passwordKey)
		data, err := readSecret(ctx, kube, client.ObjectKey{Namespace: namespace, Name: wanted.SecretName}, "follow.secretName", key)
		if err != nil {
			return nil, err
		}
		source.Password = string(typed(data[key]))
	}
	if wanted.TLS == nil {
		return source, nil
	}
	source.TLS = &follow.TLS{ServerName: wanted.TLS.ServerName}
	if name := wanted.TLS.SecretName; name != "" {
		data, err := readSecret(ctx, kube, client.ObjectKey{Namespace: namespace, Name: name}, "follow.tls.secretName", authorityCertificate)
		if err != nil {
			return nil, err
		}
		if source.TLS.Authority = pki.Valid(string(data[authorityCertificate]), time.Now()); source.TLS.Authority == "" {
			return nil, badSecret(name, v1.ReasonCertificateRejected, "follow.tls.secretName: ca.crt of Secret %s holds no certificate in PEM that is valid now", name)
		}
		source.TLS.Client = pki.Pair{Certificate: string(data[corev1.TLSCertKey]), Key: string(data[corev1.TLSPrivateKeyKey])}
	}
	return source, nil
}

// hasOpened reports whether the cluster no longer needs its source. That one's Secrets may then go with it.
func (o *observer) hasOpened() bool {
	return o.record.Following != nil && o.record.Following.Stage == lifecycle.StageOpen
}

func (o *observer) sourceWish() *lifecycle.SourceWish {
	switch source := o.spec.given.source; {
	case o.spec.follow == nil:
		return nil
	case source == nil:
		return &lifecycle.SourceWish{}
	default:
		return &lifecycle.SourceWish{Source: source, Fingerprint: source.Fingerprint(o.site.Key.Password)}
	}
}

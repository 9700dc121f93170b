package controller

import (
	"bytes"
	"context"
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
)

// loadKeys reads the cluster's key, passwords and certificates, and stages what is to be made or renewed.
func (o *observer) loadKeys(ctx context.Context, found *objects) error {
	keys, err := o.readKeys(ctx, found)
	if err != nil {
		return err
	}
	wanted, access := maps.Clone(keys.Data), o.spec.Access(&o.site)
	if wanted == nil {
		wanted = map[string][]byte{}
	}
	if err := o.settleKey(ctx, keys, wanted, found); err != nil {
		return err
	}
	if err := errors.Join(o.settlePasswords(ctx, &access, wanted), o.settleCertificates(access.TLS, wanted)); err != nil {
		return err
	}
	if access.OwnAuthority {
		var err error
		if o.site.OwnCertificates, err = o.renewAuthority(access.TLS, wanted); err != nil {
			return err
		}
	}
	o.settleClientAuthorities(access.ClientAuthority, wanted)
	o.keys, o.wantedKeys = keys, wanted
	if key := channel.Key(wanted[protocol.KeyEntry]); !bytes.Equal(key, o.key) {
		poke, name := o.poke, o.name(o.site.Name)
		agents, err := o.Network.Connect(key, func() { poke(name) })
		if err != nil {
			return err
		}
		o.key, o.agents = key, agents
	}
	o.site.Network = o.Network
	o.site.Key, o.site.Agents = o.key, o.agents
	return nil
}

// readKeys returns an empty Secret when there is none.
func (o *observer) readKeys(ctx context.Context, found *objects) (*corev1.Secret, error) {
	keys, name := &corev1.Secret{}, o.name(o.site.KeysName())
	if o.cache.Get(ctx, name, keys) == nil && keys.ResourceVersion == o.keysVersion {
		return keys, nil
	}
	keys = &corev1.Secret{}
	if err := o.live.Get(ctx, name, keys); err != nil {
		return keys, client.IgnoreNotFound(err)
	}
	if keys.Labels[v1.LabelClusterID] != o.site.ClusterID {
		if madeFor(o.site.Owner, keys) && len(found.claims) == 0 {
			return nil, recordUnusable(o.site.RecordName(), "is another cluster's; delete it to have it rebuilt from the volumes")
		}
		return nil, nameTaken("Secret", keys.Name)
	}
	o.keysVersion = keys.ResourceVersion
	return keys, nil
}

func (p *pass) writeKeys(ctx context.Context) error {
	keys, data := p.keys, p.wantedKeys
	if keys == nil || maps.EqualFunc(keys.Data, data, bytes.Equal) {
		return nil
	}
	p.keysVersion = ""
	if keys.UID == "" {
		return p.kube.Create(ctx, &corev1.Secret{ObjectMeta: p.site.Lasting(p.site.KeysName()), Data: data})
	}
	changed := keys.DeepCopy()
	changed.Data = data
	return p.kube.Patch(ctx, changed, client.MergeFromWithOptions(keys, client.MergeFromWithOptimisticLock{}))
}

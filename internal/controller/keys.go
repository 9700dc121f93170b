package controller

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
)

// loadKeys reads the cluster's key, passwords and certificates, and makes or renews what is due.
func (p *pass) loadKeys(ctx context.Context, found *objects) error {
	keys, err := p.readKeys(ctx, found)
	if err != nil {
		return err
	}
	wanted, access := maps.Clone(keys.Data), p.spec.Access(&p.site)
	if wanted == nil {
		wanted = map[string][]byte{}
	}
	if err := p.settleKey(ctx, keys, wanted, found); err != nil {
		return err
	}
	if err := errors.Join(p.settlePasswords(ctx, &access, wanted), p.settleCertificates(access.TLS, wanted)); err != nil {
		return err
	}
	p.settleClientAuthorities(access.ClientAuthority, wanted)
	if err := p.writeKeys(ctx, keys, wanted); err != nil {
		return fmt.Errorf("write Secret %s: %w", p.site.KeysName(), err)
	}

	if key := channel.Key(wanted[protocol.KeyEntry]); !bytes.Equal(key, p.key) {
		poke, name := p.poke, p.name(p.site.Name)
		agents, err := p.Network.Connect(key, func() { poke(name) })
		if err != nil {
			return err
		}
		p.key, p.agents = key, agents
	}
	p.site.Network = p.Network
	p.site.Key, p.site.Agents = p.key, p.agents
	return nil
}

// readKeys returns an empty Secret when there is none.
func (p *pass) readKeys(ctx context.Context, found *objects) (*corev1.Secret, error) {
	keys, name := &corev1.Secret{}, p.name(p.site.KeysName())
	if p.cache.Get(ctx, name, keys) == nil && keys.ResourceVersion == p.keysVersion {
		return keys, nil
	}
	keys = &corev1.Secret{}
	if err := p.live.Get(ctx, name, keys); err != nil {
		return keys, client.IgnoreNotFound(err)
	}
	if keys.Labels[v1.LabelClusterID] != p.site.ClusterID {
		if madeFor(p.site.Owner, keys) && len(found.claims) == 0 {
			return nil, recordUnusable(p.site.RecordName(), "is another cluster's; delete it to have it rebuilt from the volumes")
		}
		return nil, nameTaken("Secret", keys.Name)
	}
	p.keysVersion = keys.ResourceVersion
	return keys, nil
}

func (p *pass) writeKeys(ctx context.Context, keys *corev1.Secret, data map[string][]byte) error {
	if maps.EqualFunc(keys.Data, data, bytes.Equal) {
		return nil
	}
	p.keysVersion = ""
	if keys.UID == "" {
		return p.cache.Create(ctx, &corev1.Secret{ObjectMeta: p.site.Lasting(p.site.KeysName()), Data: data})
	}
	changed := keys.DeepCopy()
	changed.Data = data
	return p.cache.Patch(ctx, changed, client.MergeFromWithOptions(keys, client.MergeFromWithOptimisticLock{}))
}

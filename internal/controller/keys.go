package controller

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/pki"
)

const (
	passwordKey          = "password"
	authorityCertificate = "ca.crt"
	authorityKey         = "ca.key"
	// passwordAge is how soon an edit of the user's Secret is noticed. Watching it would mean caching every Secret.
	passwordAge = 5 * time.Second
)

// cachedPassword is the user's, as last read.
type cachedPassword struct {
	secretName string
	value      []byte
	readAt     time.Time
}

func (p *pass) loadPassword(ctx context.Context, auth *v1.Auth) error {
	if auth == nil || auth.SecretName == "" || p.password.secretName == auth.SecretName && time.Since(p.password.readAt) < passwordAge {
		return nil
	}
	var secret corev1.Secret
	switch err := p.live.Get(ctx, p.name(auth.SecretName), &secret); {
	case apierrors.IsNotFound(err):
		return blocked(v1.ReasonSecretMissing, "auth.secretName: there is no Secret %s in this namespace", auth.SecretName)
	case err != nil:
		return fmt.Errorf("read Secret %s: %w", auth.SecretName, err)
	case len(secret.Data[passwordKey]) == 0:
		return blocked(v1.ReasonSecretMissing, "auth.secretName: Secret %s has no key %q, or it is empty", auth.SecretName, passwordKey)
	}
	p.password = cachedPassword{auth.SecretName, secret.Data[passwordKey], time.Now()}
	return nil
}

// loadKeys reads the cluster's key and the password in force, and makes them if there are none.
// The user's password is copied, so that the cluster still heals when their Secret is gone.
func (p *pass) loadKeys(ctx context.Context) error {
	keys, err := p.readKeys(ctx)
	if err != nil {
		return err
	}
	wanted, auth := maps.Clone(keys.Data), p.spec.Auth()
	if wanted == nil {
		wanted = map[string][]byte{}
	}
	if len(wanted[protocol.KeyFile]) == 0 {
		wanted[protocol.KeyFile] = []byte(rand.Text() + rand.Text())
	}
	needsPassword := auth != nil && !auth.Disabled
	if needsPassword && auth.SecretName != "" && auth.SecretName == p.password.secretName && !p.desired.Paused {
		wanted[passwordKey] = p.password.value
	}
	if needsPassword && len(wanted[passwordKey]) == 0 {
		wanted[passwordKey] = p.knownOrNewPassword(ctx)
	}
	if p.spec.UsesTLS() && (len(wanted[authorityKey]) == 0 || len(wanted[authorityCertificate]) == 0) {
		pair, err := pki.NewAuthority(p.site.Namespace+"."+p.site.BaseName(), time.Now())
		if err != nil {
			return err
		}
		wanted[authorityCertificate], wanted[authorityKey] = []byte(pair.Certificate), []byte(pair.Key)
	}
	if err := p.writeKeys(ctx, keys, wanted); err != nil {
		return fmt.Errorf("write Secret %s: %w", p.site.KeysName(), err)
	}

	if key := channel.Key(wanted[protocol.KeyFile]); !bytes.Equal(key, p.key) {
		agents, err := channel.NewClient(key, protocol.Port)
		if err != nil {
			return err
		}
		p.key, p.agents = key, agents
	}
	p.site.Key, p.site.Agents = p.key, p.agents
	if needsPassword {
		p.site.Password = string(wanted[passwordKey])
	}
	return p.openAuthority(pki.Pair{Certificate: string(wanted[authorityCertificate]), Key: string(wanted[authorityKey])})
}

func (p *pass) openAuthority(pair pki.Pair) (err error) {
	if !p.spec.UsesTLS() {
		return nil
	}
	if p.authority == nil || p.authority.Pair != pair {
		if p.authority, err = pki.Open(pair); err != nil {
			return fmt.Errorf("the certificate authority in Secret %s is damaged: %w", p.site.KeysName(), err)
		}
	}
	p.site.Authority = p.authority
	return nil
}

// readKeys returns an empty Secret when there is none.
func (p *pass) readKeys(ctx context.Context) (*corev1.Secret, error) {
	keys, name := &corev1.Secret{}, p.name(p.site.KeysName())
	if p.cache.Get(ctx, name, keys) == nil && keys.ResourceVersion == p.keysVersion {
		return keys, nil
	}
	keys = &corev1.Secret{}
	if err := p.live.Get(ctx, name, keys); err != nil {
		return keys, client.IgnoreNotFound(err)
	}
	if keys.Labels[v1.LabelClusterID] != p.site.ClusterID {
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

// knownOrNewPassword keeps clients working when the keys were deleted, but the binding still has the password.
func (p *pass) knownOrNewPassword(ctx context.Context) []byte {
	var binding corev1.Secret
	err := p.cache.Get(ctx, p.name(p.site.BaseName()), &binding)
	if err == nil && binding.Labels[v1.LabelClusterID] == p.site.ClusterID && len(binding.Data[passwordKey]) > 0 {
		return binding.Data[passwordKey]
	}
	return []byte(rand.Text())
}

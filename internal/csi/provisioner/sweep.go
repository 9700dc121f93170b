package provisioner

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/gluster/share"
)

const sweepEvery = 10 * time.Minute

var provisionedName = regexp.MustCompile(`^` + volumePrefix + `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// sweep removes the empty directories that were made for claims which went before their volumes existed.
func (p *provisioner) sweep(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	name, pool := share.Pool(request.NamespacedName), &v1.GlusterPool{}
	if err := p.cache.Get(ctx, request.NamespacedName, pool); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if !available(pool) || !slices.Contains(p.namespaces, name.Namespace) {
		return reconcile.Result{}, nil // Becoming Available starts a sweep.
	}
	orphans, err := p.findOrphans(ctx, name)
	if err != nil {
		return reconcile.Result{}, err
	}
	for _, orphan := range orphans {
		if err := p.directories.Remove(ctx, name, share.Removal{Name: orphan, OnlyIfEmpty: true}); err != nil {
			return reconcile.Result{}, fmt.Errorf("remove directory %s: %w", orphan, err)
		}
	}
	return reconcile.Result{RequeueAfter: sweepEvery}, nil
}

func (p *provisioner) findOrphans(ctx context.Context, pool share.Pool) ([]string, error) {
	names, err := p.directories.List(ctx, pool)
	if err != nil {
		return nil, fmt.Errorf("list the directories: %w", err)
	}
	// A reservation means that a volume may still be made. If none is, another sweep is asked for.
	names = slices.DeleteFunc(names, func(name string) bool { return !provisionedName.MatchString(name) || p.space.holds(name) })
	// The caches can only spare a directory, and they save an idle pool the live lists.
	if names, err = unused(ctx, p.claims, p.cache, pool, names); err != nil {
		return nil, err
	}
	return unused(ctx, p.live, p.live, pool, names)
}

// unused reads claims before volumes. A claim precedes its directory and its volume, so no directory in use escapes both lists.
func unused(ctx context.Context, claimReader, volumeReader client.Reader, pool share.Pool, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	var claims corev1.PersistentVolumeClaimList
	if err := claimReader.List(ctx, &claims, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var volumes corev1.PersistentVolumeList
	if err := volumeReader.List(ctx, &volumes, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	used := map[string]bool{}
	for i := range claims.Items {
		used[volumeNameFor(claims.Items[i].UID)] = true
	}
	for i := range volumes.Items {
		if handle, ours := handleOf(&volumes.Items[i]); ours && handle.Pool == pool {
			used[handle.Directory] = true
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return used[name] }), nil
}
